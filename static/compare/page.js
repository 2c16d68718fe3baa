// The selection lives in the address, so that a refresh, a reload and a shared link all keep it.
import { on } from "../js/dom.js";

function follow(link, event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return false;
  event.preventDefault();
  history.replaceState(null, "", link.href);
  return true;
}

on("click", "[data-move]", (link, event) => {
  if (follow(link, event)) htmx.trigger("#compare", "tracer:moved");
});

on("click", "[data-select]", async (link, event) => {
  if (!follow(link, event)) return;
  document.querySelector(".step[aria-current]")?.removeAttribute("aria-current");
  link.closest(".step").setAttribute("aria-current", "true");
  const detail = document.getElementById("detail");
  await htmx.ajax("GET", link.href, { source: detail, target: detail, swap: "innerHTML scroll:top" });
});

document.querySelector(".step[aria-current]")?.scrollIntoView({ block: "nearest" });
