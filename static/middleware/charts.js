// Draws each .plot: amounts as stacked bars, times as lines. A click opens that step's runs.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const FORMATS = {
  count: (value) => compact.format(value),
  dollars: (value) => `$${compact.format(value)}`,
  micros: (value) => {
    const [unit, size] = value >= 1e6 ? ["s", 1e6] : value >= 1e3 ? ["ms", 1e3] : ["µs", 1];
    return `${compact.format(value / size)} ${unit}`;
  },
};
const DAY = { month: "short", day: "numeric" };
const CLOCK = { hour: "numeric", minute: "2-digit" };
const figures = document.getElementById("figures");
let drawn = [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function stacked(series) {
  let below = [];
  return series.map(({ values }) => (below = values.map((value, at) => value + (below[at] ?? 0))));
}

function tick(seconds) {
  const time = new Date(seconds * 1000);
  return time.toLocaleString([], time.getHours() || time.getMinutes() ? CLOCK : DAY);
}

function fillTip(tip, plot, steps, series, format) {
  const { idx, left } = plot.cursor;
  const rows = series.flatMap(({ label, values }, place) => {
    if (!values[idx]) return [];
    const swatch = element("i", `series-${place + 1}`);
    return element("div", "", swatch, element("span", "clip", label), element("b", "", format(values[idx])));
  });
  tip.hidden = !rows.length;
  if (tip.hidden) return;
  const [since, until] = steps[idx].map((seconds) => new Date(seconds * 1000));
  const range = new Intl.DateTimeFormat([], { ...DAY, ...CLOCK }).formatRange(since, until);
  tip.replaceChildren(element("div", "muted", range), ...rows);
  const onRight = left > plot.over.clientWidth / 2;
  tip.style.left = `${onRight ? left - tip.offsetWidth - 12 : left + 12}px`;
}

function openRuns(step, agent) {
  const [since, until] = step.map((seconds) => new Date(seconds * 1000).toISOString());
  location.href = `/?${new URLSearchParams({ ...(agent && { agent }), since, until })}`;
}

function draw(box) {
  const { steps: stepsText, agent } = box.closest(".charts").dataset;
  const [steps, series] = [stepsText, box.dataset.series].map((text) => JSON.parse(text));
  const { unit } = box.dataset;
  const lines = unit === "micros";
  const { color, borderColor, fontFamily } = getComputedStyle(box);
  const colours = [...box.parentNode.querySelectorAll(".legend i")].map((i) => getComputedStyle(i).color);
  const axis = { stroke: color, font: `11px ${fontFamily}`, ticks: { show: false }, gap: 4 };
  const bars = { paths: uPlot.paths.bars({ size: [0.75, 28] }), width: 0, points: { show: false } };
  const looks = colours.map((stroke) =>
    lines ? { stroke, width: 1.5, spanGaps: true, points: { show: true, size: 4, fill: stroke } } : { ...bars, fill: stroke },
  );
  // The tallest stack is drawn first, and each lower one over it.
  const heights = (lines ? series.map(({ values }) => values) : stacked(series)).toReversed();
  // The first and last steps may be cut short by the range, but their bars keep the rhythm.
  const width = Math.max(...steps.map(([since, until]) => until - since));
  const middles = steps.map((_, at) => steps[0][1] + (at - 0.5) * width);
  const tip = Object.assign(element("div", "tip"), { hidden: true });
  const plot = new uPlot(
    {
      width: box.clientWidth,
      height: box.clientHeight,
      padding: [12, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false } },
      scales: {
        x: { range: () => [middles[0] - width / 2, middles.at(-1) + width / 2] },
        y: { range: (_, least, most) => [0, most * 1.1 || 1] },
      },
      axes: [
        { ...axis, size: 24, space: 64, grid: { show: false }, values: (_, ticks) => ticks.map(tick) },
        {
          ...axis,
          size: 56,
          grid: { stroke: borderColor, width: 1 },
          values: (_, ticks) => ticks.map((value) => (unit === "count" && value % 1 ? "" : value ? FORMATS[unit](value) : "0")),
        },
      ],
      series: [{}, ...looks.toReversed()],
      hooks: { setCursor: [(self) => fillTip(tip, self, steps, series, FORMATS[unit])] },
    },
    [middles, ...heights],
    box,
  );
  plot.over.append(tip);
  plot.over.addEventListener("click", () => steps[plot.cursor.idx] && openRuns(steps[plot.cursor.idx], agent));
  return plot;
}

function redraw() {
  drawn.forEach((plot) => plot.destroy());
  drawn = [...figures.querySelectorAll(".plot")].map(draw);
}

new ResizeObserver(redraw).observe(figures);
figures.addEventListener("htmx:afterSwap", redraw);
document.addEventListener("tracer:theme", redraw);
document.fonts.ready.then(redraw);

// A chart holds still while it is pointed at, so that its tip can be read.
figures.addEventListener("htmx:beforeSwap", (event) => {
  const pointed = figures.querySelector(".plot:hover");
  if (!pointed) return;
  event.preventDefault();
  pointed.onmouseleave = () => figures.dispatchEvent(new CustomEvent("tracer:changed"));
});
