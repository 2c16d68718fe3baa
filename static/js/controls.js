// Menus, dialogs, the theme button, and small behaviours of links and forms.
import { on, toast } from "./dom.js";

const THEMES = { system: "monitor", light: "sun", dark: "moon" };
const root = document.documentElement;

function labelTheme(button) {
  const theme = root.dataset.theme;
  const use = button.querySelector("use");
  use.setAttribute("href", use.getAttribute("href").replace(/#.*/, `#${THEMES[theme]}`));
  button.querySelector("span").textContent = `${theme[0].toUpperCase()}${theme.slice(1)} theme`;
}

const announceTheme = () => document.dispatchEvent(new Event("tracer:theme"));

on("click", "#theme", (button) => {
  const names = Object.keys(THEMES);
  root.dataset.theme = names[(names.indexOf(root.dataset.theme) + 1) % names.length];
  localStorage.setItem("tracer.theme", root.dataset.theme);
  labelTheme(button);
  announceTheme();
});
document.querySelectorAll("#theme").forEach(labelTheme);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", announceTheme);

on("click", "[data-dialog]", (button) => document.getElementById(button.dataset.dialog).showModal());
on("click", "[data-close]", (button) => button.closest("dialog").close());
on("click", "dialog", (dialog, { target, clientX: x, clientY: y }) => {
  const box = dialog.getBoundingClientRect();
  const outside = x < box.left || x > box.right || y < box.top || y > box.bottom;
  if (target === dialog && outside) dialog.close();
});

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
});

on("click", ".message-views button", (pressed) => {
  for (const button of pressed.parentElement.children) button.ariaPressed = button === pressed;
});

on("click", "[data-back]", () => history.back());

on("click", "[data-copy]", async (button) => {
  const text = button.dataset.copy || button.parentElement.querySelector("pre").innerText;
  // Browsers offer the clipboard only over HTTPS and on loopback.
  if (!navigator.clipboard) return void prompt("Copy this:", text);
  await navigator.clipboard.writeText(text);
  toast("Copied");
});

on("click", "[data-row]", (row, event) => {
  const link = row.querySelector("[data-open]");
  if (!link || event.target.closest("a, button, input, label, summary, select, textarea")) return;
  if (getSelection().toString()) return;
  if (event.ctrlKey || event.metaKey) open(link.href);
  else link.click();
});

on("change", "[data-submit]", (control) => (control.form ?? control).requestSubmit());

on("submit", "form[data-confirm]", (form, event) => {
  if (!confirm(form.dataset.confirm)) event.preventDefault();
});

on("keydown", "textarea[data-enter-sends]", (box, event) => {
  // Enter also picks a candidate while Chinese or Japanese is being composed.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  box.form.requestSubmit();
});

for (const notice of document.querySelectorAll("#toasts > *")) setTimeout(() => notice.remove(), 6000);
