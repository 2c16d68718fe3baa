// Ctrl+K: every element with `data-command` on this page, the agents, and a search of the runs.
import { element } from "./dom.js";

const dialog = document.getElementById("palette");
const input = dialog.querySelector("input");
const list = dialog.querySelector("[role=listbox]");
let chosen = 0;
let agents = null;

function commands(text) {
  const words = text.toLowerCase().split(/\s+/);
  const all = [...document.querySelectorAll("main [data-command]"), ...document.querySelectorAll(".sidebar [data-command]")];
  const matching = all
    .filter((each) => words.every((word) => each.dataset.command.toLowerCase().includes(word)))
    .map((each) => ({ label: each.dataset.command, icon: each.querySelector(".icon"), run: () => each.click() }));
  if (!text) return matching;
  const icon = document.querySelector("[data-dialog=palette] .icon");
  const go = (label, address) => ({ label, icon, run: () => location.assign(address) });
  for (const name of agents ?? []) {
    if (name.toLowerCase().includes(text.toLowerCase())) matching.push(go(`Agent ${name}`, `/agents/${encodeURIComponent(name)}`));
  }
  if (/^[0-9a-f]{8,32}$/i.test(text)) matching.push(go(`Open ${text}`, `/runs/${text.toLowerCase()}`));
  return [...matching, go(`Search the runs for “${text}”`, `/?${new URLSearchParams({ q: text })}`)];
}

function choose(place) {
  const options = [...list.children];
  if (!options.length) return;
  chosen = (place + options.length) % options.length;
  options.forEach((option, index) => option.setAttribute("aria-selected", index === chosen));
  input.setAttribute("aria-activedescendant", options[chosen].id);
  options[chosen].scrollIntoView({ block: "nearest" });
}

function fill() {
  const options = commands(input.value.trim()).map(({ label, icon, run }, place) => {
    const onclick = (event) => {
      event.stopPropagation();
      dialog.close();
      run();
    };
    const properties = { id: `command-${place}`, className: "menu-item", role: "option", onclick };
    return element("div", properties, icon?.cloneNode(true) ?? "", label);
  });
  list.replaceChildren(...options);
  choose(0);
}

input.addEventListener("focus", fill);
input.addEventListener("input", fill);
input.addEventListener("focus", async () => {
  const response = await fetch("/api/v1/agents");
  if (response.ok) agents = (await response.json()).items.map((each) => each.name);
  if (input.value) fill();
}, { once: true });
input.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Enter") list.children[chosen]?.click();
  else if (event.key === "ArrowDown") choose(chosen + 1);
  else if (event.key === "ArrowUp") choose(chosen - 1);
  else return;
  event.preventDefault();
});
dialog.addEventListener("close", () => (input.value = ""));

document.addEventListener("keydown", (event) => {
  if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (dialog.open) dialog.close();
  else dialog.showModal();
});
