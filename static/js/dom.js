/** Listen on the document for events inside `selector`, so that swapped-in parts work too. */
export function on(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handler(target, event);
  });
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const shown = (selector) =>
  [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());

export function toast(text, tone = "good") {
  const notice = element("div", { className: `notice ${tone}` }, element("span", {}, text));
  // A modal dialog covers the page, and would cover this too.
  (document.querySelector("dialog[open] > form") ?? document.getElementById("toasts")).append(notice);
  setTimeout(() => notice.remove(), tone === "bad" ? 9000 : 3000);
}
