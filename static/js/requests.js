// How htmx talks to the server, and what a morph leaves as the reader set it.
import { toast } from "./dom.js";

const isRefresh = (detail) => detail.requestConfig?.triggeringEvent?.type === "tracer:changed";

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
});

document.addEventListener("htmx:responseError", ({ detail }) => {
  const { xhr } = detail;
  if (xhr.status === 401) return location.reload();
  if (isRefresh(detail)) return;
  const json = xhr.getResponseHeader("Content-Type")?.includes("json");
  const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
  const reason = json ? JSON.parse(xhr.responseText).detail : page.querySelector("main p")?.textContent;
  toast(reason || `The server answered ${xhr.status}.`, "bad");
});

document.addEventListener("htmx:sendError", ({ detail }) => {
  if (!isRefresh(detail)) toast("Tracer could not be reached. Try again.", "bad");
});

// A page that is about to be left, perhaps because its subject is erased, stops following changes.
document.addEventListener("htmx:beforeRequest", ({ target }) => {
  if (target.dataset.then) document.body.dataset.leaving = "";
});

document.addEventListener("htmx:afterRequest", ({ detail, target }) => {
  if (!detail.successful) return delete document.body.dataset.leaving;
  if (target.matches("form[data-reset]")) target.reset();
  if (target.dataset.then) location.assign(target.dataset.then);
  if (target.matches("[data-tells]")) toast(JSON.parse(detail.xhr.responseText).message);
});

const isKept = ({ dataset: old }, { dataset: fresh }) => old && ("keep" in old || (old.stamp && old.stamp === fresh.stamp));
const READERS_OWN = new Set(["open", "checked", "value", "style"]);
Object.assign(Idiomorph.defaults.callbacks, {
  beforeAttributeUpdated: (name, node) => !READERS_OWN.has(name) || node.matches("progress, button, [type=hidden]"),
  beforeNodeMorphed: (old, fresh) => !isKept(old, fresh),
});
