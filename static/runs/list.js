// The run list: filters that apply as they are set, and ticks that outlast a new search.
import { element, on } from "../js/dom.js";

const TYPING_PAUSE_MS = 350;
const form = document.getElementById("filters");
const bar = document.getElementById("ticked");
const ticked = new Map();
let typing;

const query = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));

function applyFilters() {
  clearTimeout(typing);
  history.replaceState(null, "", query().size ? `/?${query()}` : "/");
  htmx.trigger("#results", "tracer:filtered");
}

/** A time is picked in the reader's zone, and filtered by in UTC. */
function setTime(picker) {
  const field = form.elements[picker.dataset.sets];
  const moment = picker.value && new Date(picker.value);
  const value = moment && moment.toISOString();
  if (value && field.options) field.add(new Option(`Since ${moment.toLocaleString()}`, value));
  field.value = value;
}

form.addEventListener("input", ({ target, isComposing }) => {
  clearTimeout(typing);
  if (target.dataset.sets) setTime(target);
  if (target.matches("select, [type=checkbox]")) applyFilters();
  else if (!isComposing) typing = setTimeout(applyFilters, TYPING_PAUSE_MS);
});
form.addEventListener("compositionend", applyFilters);
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
  event.preventDefault();
  applyFilters();
});
on("htmx:configRequest", "#results", (_, { detail }) => (detail.path = location.href));

function showTicks() {
  for (const box of document.querySelectorAll("[data-thread]")) box.checked = ticked.has(box.value);
  const ids = [...ticked.keys()].sort((a, b) => ticked.get(a).started.localeCompare(ticked.get(b).started));
  const compare = bar.querySelector("form");
  [compare.a.value, compare.b.value] = ids;
  compare.querySelector("button").disabled = ids.length !== 2;
  bar.querySelector("b").textContent = ids.length === 1 ? "Tick another to compare" : `${ids.length} runs`;
  bar.hidden = !ids.length;
}

on("change", "[data-thread]", (box) => {
  if (box.checked) ticked.set(box.value, { ...box.dataset });
  else ticked.delete(box.value);
  showTicks();
});
on("click", "#untick", () => {
  ticked.clear();
  showTicks();
});
on("htmx:afterSwap", "#results", showTicks);

on("click", "[data-dialog=save-set]", () => {
  const threads = new Set([...ticked.values()].map((each) => each.thread));
  const fields = threads.size ? [...threads].map((id) => ["thread", id]) : [["filters", query()]];
  const inputs = fields.map(([name, value]) => element("input", { type: "hidden", name, value }));
  document.getElementById("set-members").replaceChildren(...inputs);
  document.getElementById("set-size").textContent = threads.size
    ? `the ${threads.size === 1 ? "thread" : `${threads.size} threads`} that you ticked`
    : "every thread that the search and filters find";
});
