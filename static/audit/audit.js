document.addEventListener("change", ({ target }) => {
  const queue = target.closest(".audit-queue");
  if (!queue) return;
  const ticks = [...queue.querySelectorAll('[name="item"]')];
  if (target.matches("[data-tick-all]")) ticks.forEach((tick) => (tick.checked = target.checked));
  queue.querySelector("[data-ticked]").textContent = `${ticks.filter((tick) => tick.checked).length} ticked`;
});

// A date changes with every digit of its year, so it is applied only once the year is whole.
document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-period]") && !target.value.startsWith("0")) target.form.requestSubmit();
});

// Enter would press the first button, and so accept what was only being commented on.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches(".audit-queue input")) event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) window.print();
  target.closest("[data-close-reveal]")?.closest("dialog").close();
});

// A raw value leaves the page with its dialog.
document.addEventListener("close", () => document.getElementById("revealed")?.replaceChildren(), true);
