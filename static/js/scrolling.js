// `<main>` scrolls, not the window, so it needs what a browser does for the window by itself.
const main = document.querySelector("main");

if (!main.querySelector(":not(dialog *)[autofocus]")) main.focus({ preventScroll: true });

addEventListener("pagehide", () => sessionStorage.setItem(`tracer.scroll.${location.pathname}`, main.scrollTop));
if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") {
  main.scrollTop = sessionStorage.getItem(`tracer.scroll.${location.pathname}`);
}
