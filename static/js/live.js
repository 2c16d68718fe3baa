// A socket message is only a wake-up: each `data-live` element then reads the present state itself.
// So a reconnection loses nothing, provided that it wakes everything once.
const PAUSE_MS = { all: 1000, thread: 40 };
const LONGEST_RETRY_MS = 5000;

const banner = document.getElementById("connection");
const watchers = new Map();

class Watcher {
  constructor(topic) {
    this.topic = topic;
    this.failures = 0;
    this.connect();
  }

  connect() {
    this.socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/live/${this.topic}`);
    this.socket.onmessage = () => {
      this.failures = 0;
      showConnection();
      this.wake();
    };
    this.socket.onclose = () => {
      this.failures += 1;
      showConnection();
      // A request finds out whether the session has ended, and gets past a proxy that bars sockets.
      if (this.failures > 3) this.wake();
      this.retry = setTimeout(() => this.connect(), Math.min(LONGEST_RETRY_MS, 200 * 2 ** this.failures));
    };
  }

  /** Wake the elements at once, and once more after a pause if more messages came meanwhile. */
  wake() {
    this.due = true;
    if (this.resting || document.hidden || "leaving" in document.body.dataset) return;
    this.due = false;
    for (const each of document.querySelectorAll(`[data-live="${this.topic}"]`)) {
      each.dispatchEvent(new CustomEvent("tracer:changed"));
    }
    this.resting = setTimeout(() => {
      this.resting = null;
      if (this.due) this.wake();
    }, PAUSE_MS[this.topic] ?? PAUSE_MS.thread);
  }

  close() {
    clearTimeout(this.retry);
    this.socket.onclose = null;
    this.socket.close();
  }
}

function showConnection() {
  const all = [...watchers.values()];
  banner.hidden = !all.some((each) => each.failures > 1);
  document.body.dataset.connection = all.some((each) => each.failures) ? "lost" : "live";
}

function watch() {
  const topics = new Set([...document.querySelectorAll("[data-live]")].map((each) => each.dataset.live));
  for (const [topic, watcher] of watchers) {
    if (topics.has(topic)) continue;
    watcher.close();
    watchers.delete(topic);
  }
  for (const topic of topics) if (!watchers.has(topic)) watchers.set(topic, new Watcher(topic));
}

watch();
document.addEventListener("htmx:afterSettle", watch);
document.addEventListener("visibilitychange", () => watchers.forEach((each) => each.due && each.wake()));
