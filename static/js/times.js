// `<time>` in the reader's own zone, and timers (`data-since`) that count while something runs.
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const recent = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const old = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

function ago(date) {
  const minutes = Math.floor((Date.now() - date) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return (date.getFullYear() === new Date().getFullYear() ? recent : old).format(date);
}

function elapsed(date) {
  const seconds = Math.max(0, Math.floor((Date.now() - date) / 1000));
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function update() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    const date = new Date(time.dateTime);
    time.title ||= exact.format(date);
    write(time, time.hasAttribute("data-exact") ? exact.format(date) : ago(date));
  }
  for (const timer of document.querySelectorAll("[data-since]")) {
    write(timer, elapsed(new Date(timer.dataset.since)));
  }
}

update();
setInterval(update, 1000);
document.addEventListener("htmx:afterSwap", update);
document.addEventListener("tracer:drawn", update);
