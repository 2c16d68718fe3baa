// A run's page. The address says what is selected and folded; the server draws each part from it.
import { on } from "../js/dom.js";

const page = document.getElementById("run");
const part = (id) => document.getElementById(id);
const scroller = (id) => page.querySelector(`#${id}[data-follows], #${id} [data-follows]`);
const place = () => new URLSearchParams(location.search);
const stale = new Set();
let request = null;
let woken = false;
let draft = "";

/** Draw parts again. If the thread has changed, the tree comes first and the side, which is slower, next. */
async function redraw(...parts) {
  parts.forEach((each) => stale.add(each));
  request?.abort();
  const mine = (request = new AbortController());
  const query = place();
  query.set("parts", [...stale].join());
  const { version } = part("head").dataset;
  query.set("version", version);
  query.set("kept", [...page.querySelectorAll("[data-stamp]")].map((each) => each.dataset.stamp).join("."));
  query.set("chunks", nearChunks().map((chunk) => chunk.dataset.chunk).join());
  try {
    const options = { signal: mine.signal, headers: { "HX-Request": "true" } };
    const response = await fetch(`${location.pathname}/parts?${query}`, options);
    if ("leaving" in document.body.dataset) return;
    if (response.status === 401 || response.status === 404) return location.reload();
    if (response.ok) {
      draw(await response.text());
      const behind = !stale.has("side") && part("head").dataset.version !== version;
      stale.clear();
      if (behind) return redraw("side");
    }
  } catch {
    // Replaced by a newer request, or the server is away and the socket will wake this again.
  }
  if (request !== mine) return;
  request = null;
  if (woken) wake();
}

function wake() {
  woken = request !== null;
  if (!woken) redraw();
}

function draw(html) {
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  const parts = [...template.content.children];
  // Measured before anything changes, so that the browser lays the page out once.
  const following = parts.map(({ id }) => scroller(id)).filter(follows);
  for (const fresh of parts) {
    const old = part(fresh.id);
    if (old.dataset.shows === fresh.dataset.shows) {
      Idiomorph.morph(old, fresh);
    } else {
      replace(old, fresh);
      following.push(scroller(fresh.id));
    }
    htmx.process(part(fresh.id));
  }
  if (draft && part("next-message")?.value === "") part("next-message").value = draft;
  document.title = part("head").dataset.title;
  document.dispatchEvent(new Event("tracer:drawn"));
  following.forEach(scrollToEnd);
}

function replace(old, fresh) {
  const onTab = document.activeElement.closest(".side .tabs");
  for (const gap of fresh.querySelectorAll("[data-stamp]:empty")) gap.replaceWith(part(gap.id));
  old.replaceWith(fresh);
  if (onTab) fresh.querySelector(".tabs [aria-current]")?.focus();
}

/** A pane at its end stays there as it grows. The tree does once the reader has scrolled there. */
function follows(pane) {
  const atEnd = pane && pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40;
  return atEnd && (pane.id !== "tree" || (pane.scrollTop > 0 && !stale.has("tree") && !place().has("span")));
}

function scrollToEnd(pane) {
  pane?.scrollTo({ top: pane.scrollHeight });
}

/** The chunks of rows that are in view, or within a screen of it. */
function nearChunks() {
  return [...page.querySelectorAll("[data-chunk]")].filter((chunk) => {
    const box = chunk.getBoundingClientRect();
    return box.bottom > -innerHeight && box.top < 2 * innerHeight;
  });
}

const selectedRow = () => part(`span-${place().get("span")}`);

/** Change the address, and draw what that affects. An empty value takes a parameter out. */
async function go(changes) {
  const query = place();
  if ("span" in changes || "tab" in changes) query.delete("page");
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  if ("fold" in changes || "closed" in changes) return redraw("tree");

  part("tree").querySelector("[aria-current]")?.removeAttribute("aria-current");
  selectedRow()?.setAttribute("aria-current", "true");
  const hidden = query.has("span") && !selectedRow();
  await (hidden ? redraw("side", "tree") : redraw("side"));
  if (changes.span) selectedRow()?.scrollIntoView({ block: "nearest" });
}

function setOpen(row, open) {
  const closed = new Set(place().get("closed")?.split(".") ?? []);
  if (open) closed.delete(row.dataset.span);
  else closed.add(row.dataset.span);
  go({ closed: [...closed].join(".") });
}

on("click", "a[data-place]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.matches("[data-open]")) link.focus({ preventScroll: true });
  go(Object.fromEntries(new URL(link.href).searchParams));
});
on("click", "button.twisty", (twisty) => setOpen(twisty.parentElement, twisty.ariaExpanded === "false"));
on("keydown", ".span:has(button.twisty)", (row, event) => {
  if (event.altKey || event.metaKey) return;
  if (event.key === "ArrowLeft" || event.key === "ArrowRight") setOpen(row, event.key === "ArrowRight");
});

function loadNearChunks() {
  if (!stale.has("tree") && nearChunks().some((chunk) => "unloaded" in chunk.dataset)) redraw("tree");
}
document.addEventListener("scroll", loadNearChunks, { capture: true, passive: true });
document.addEventListener("tracer:drawn", () => setTimeout(loadNearChunks));

// What the reader has opened, such as the rest of a long value, outlasts live updates.
on("htmx:beforeSwap", ".side-body .code", (opened) => opened.setAttribute("data-keep", ""));
on("input", "#next-message", (box) => (draft = box.value));
on("htmx:afterRequest", "#head form", (form, { detail }) => detail.successful && redraw("head"));
page.addEventListener("tracer:changed", wake);

scrollToEnd(scroller("side"));
selectedRow()?.scrollIntoView({ block: "center" });
