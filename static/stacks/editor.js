// Reordering happens in the page. Every other change is drawn again by the server.
import { on } from "../js/dom.js";

const slotOf = (node) => node.closest(".slot");
const changed = (node) => node.dispatchEvent(new Event("change", { bubbles: true }));

function move(control, step) {
  const slot = slotOf(control);
  const neighbour = step < 0 ? slot.previousElementSibling : slot.nextElementSibling;
  if (!neighbour) return;
  // Moving the neighbour leaves the focus where it is.
  if (step < 0) slot.after(neighbour);
  else slot.before(neighbour);
  const place = [...slot.parentElement.children].indexOf(slot) + 1;
  document.getElementById("moved").textContent = `${slot.dataset.name} is now number ${place}.`;
  changed(slot);
}

on("click", "[data-shift]", (button) => move(button, Number(button.dataset.shift)));

on("keydown", ".grip", (grip, event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  move(grip, step);
});

on("click", "[data-discard]", (button) => {
  const list = slotOf(button).parentElement;
  slotOf(button).remove();
  changed(list);
});

// A morph keeps ticks as they are, so the page takes this one off itself.
on("click", "[name=configure]", (button) => (slotOf(button).querySelector("[type=checkbox]").checked = false));

on("pointerdown", ".grip", (grip, down) => {
  const slot = slotOf(grip);
  const follow = ({ clientY }) => {
    const middle = (each) => each.getBoundingClientRect().top + each.offsetHeight / 2;
    let other;
    while ((other = slot.previousElementSibling) && clientY < middle(other)) slot.after(other);
    while ((other = slot.nextElementSibling) && clientY > middle(other)) slot.before(other);
  };
  const drop = () => {
    grip.removeEventListener("pointermove", follow);
    slot.classList.remove("lifted");
    changed(slot);
  };
  slot.classList.add("lifted");
  grip.setPointerCapture(down.pointerId);
  grip.addEventListener("pointermove", follow);
  grip.addEventListener("lostpointercapture", drop, { once: true });
});

on("input", "#find-offer", (box) => {
  const wanted = box.value.trim().toLowerCase();
  for (const offer of document.querySelectorAll(".offer")) {
    offer.hidden = !offer.textContent.toLowerCase().includes(wanted);
  }
});

on("keydown", "#find-offer", (box, event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  document.querySelector(".offer:not([hidden])")?.click();
});

on("click", ".offer", (offer) => offer.closest("dialog").close());

// A reply that was asked for before a later edit would undo that edit.
let edits = 0;
document.addEventListener("change", ({ target }) => (edits += target.closest("#editor") ? 1 : 0), true);
document.addEventListener("htmx:beforeSend", ({ detail }) => (detail.xhr.edits = edits));
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const isRedraw = detail.requestConfig.elt.id === "editor";
  if (isRedraw && detail.xhr.edits < edits) detail.shouldSwap = false;
});

document.addEventListener("htmx:afterSettle", () => {
  document.querySelector(".slot[data-new] :is(.field input, select, textarea)")?.focus();
});
