// Resizing the two panes of a `.split`, by pointer or arrow keys. `data-split` names it to remember it.
import { on } from "./dom.js";

const storageKey = (splitter) => `tracer.split.${splitter.parentElement.dataset.split}`;

function resize(splitter, percent) {
  const share = Math.round(Math.min(splitter.ariaValueMax, Math.max(splitter.ariaValueMin, percent)) * 10) / 10;
  splitter.parentElement.style.setProperty("--split", `${share}%`);
  splitter.ariaValueNow = share;
  localStorage.setItem(storageKey(splitter), share);
}

on("pointerdown", ".splitter", (splitter, event) => {
  event.preventDefault();
  splitter.setPointerCapture(event.pointerId);
});
on("pointermove", ".splitter", (splitter, event) => {
  if (!splitter.hasPointerCapture(event.pointerId)) return;
  const box = splitter.parentElement.getBoundingClientRect();
  resize(splitter, ((event.clientX - box.left) / box.width) * 100);
});
on("keydown", ".splitter", (splitter, event) => {
  const step = { ArrowLeft: -2, ArrowRight: 2 }[event.key];
  if (step) resize(splitter, Number(splitter.ariaValueNow) + step);
});

for (const splitter of document.querySelectorAll(".splitter")) {
  const remembered = localStorage.getItem(storageKey(splitter));
  if (remembered) resize(splitter, Number(remembered));
  else splitter.ariaValueNow = parseFloat(getComputedStyle(splitter).getPropertyValue("--split")) || 50;
}
