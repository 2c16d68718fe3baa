// Single keys. `data-key="r"` presses or focuses its element; j and k walk the `data-row`s.
import { shown } from "./dom.js";

const TYPING = "input:not([type=checkbox]), textarea, select";
const STEPS = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };

/** Go to the next row that matches `wanted`. A `data-row="select"` opens as it is reached. */
function walk(step, wanted = "*") {
  const rows = shown("[data-row]");
  const current =
    document.activeElement.closest("[data-row]") ?? rows.find((row) => row.hasAttribute("aria-current"));
  const ahead = step > 0 ? rows : rows.reverse();
  const row = ahead.slice(ahead.indexOf(current) + 1).find((each) => each.matches(wanted));
  if (!row) return false;
  const link = row.querySelector("[data-open]") ?? row;
  link.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
  if (row.dataset.row === "select") link.click();
  return true;
}

function press(key) {
  const menu = document.querySelector(".menu[open]");
  if (key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
    return true;
  }
  const focused = document.activeElement;
  if (focused.matches(TYPING)) {
    if (key === "Escape") focused.blur();
    return false;
  }
  const [target] = shown(`[data-key="${CSS.escape(key)}"]`);
  if (target) {
    if (target.matches(TYPING)) target.focus();
    else target.click();
    return true;
  }
  const row = focused.closest("[data-row]");
  // Elsewhere, the arrows are for scrolling.
  if (key.startsWith("Arrow") && !row && !focused.matches("body, main")) return false;
  if (key in STEPS) return walk(STEPS[key]);
  if (key === "n" || key === "p") return walk(key === "n" ? 1 : -1, "[data-change]");
  if (key === "x") row?.querySelector("[type=checkbox]")?.click();
  if (key === "/") document.getElementById("palette").showModal();
  return key === "/";
}

document.addEventListener("keydown", (event) => {
  const modified = event.metaKey || event.ctrlKey !== event.altKey; // Both together are AltGr.
  if (modified || event.isComposing || event.defaultPrevented) return;
  if (!document.querySelector("dialog[open]") && press(event.key)) event.preventDefault();
});
