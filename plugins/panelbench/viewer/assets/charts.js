// Score charts, and the scale, tick and legend helpers that figures.js also uses.

const SERIES_COLOUR_COUNT = 8;

/** Returns the linear map from the domain [low, high] to the range [from, to]. */
function createScale(low, high, from, to) {
  return (value) => from + ((value - low) / (high - low || 1)) * (to - from);
}

function computeExtent(values) {
  const finite = values.filter(Number.isFinite);
  return finite.length ? [finite.reduce((a, b) => Math.min(a, b)), finite.reduce((a, b) => Math.max(a, b))] : [0, 0];
}

/** Returns about `count` evenly spaced round numbers that span [low, high]. */
function computeTicks(low, high, count) {
  const minStep = (high - low || 1) / count;
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const step = [1, 2, 5, 10].find((factor) => factor * magnitude >= minStep) * magnitude;
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  return Array.from({ length: Math.max(last - first, 1) + 1 }, (_, index) => (first + index) * step);
}

function renderChart(selector, width, height, label, ...marks) {
  const attributes = { viewBox: `0 0 ${width} ${height}`, width, height, role: "img", "aria-label": label };
  return svg(selector, attributes, marks);
}

function getSeriesClass(index) {
  return `series-${index % SERIES_COLOUR_COUNT}`;
}

function renderLegend(names) {
  return html(
    "ul.legend",
    {},
    names.map((name, index) => html(`li.${getSeriesClass(index)}`, {}, name)),
  );
}

/** Draws `estimate`'s value and interval on the axis `limits`, or its `bounds` if it has no value yet. */
function renderIntervalChart(estimate, limits, { zero = false, width = 220 } = {}) {
  if (!limits || (estimate.value === null && !estimate.bounds)) return null;
  const x = createScale(limits[0], limits[1], 6, width - 6);
  const renderBar = (className, [from, to]) =>
    svg(`rect.${className}`, { x: x(from), width: Math.max(x(to) - x(from), 1), y: 5, height: 10, rx: 3 });
  const renderTick = (className, value, halfHeight) =>
    svg(`line.${className}`, { x1: x(value), x2: x(value), y1: 10 - halfHeight, y2: 10 + halfHeight });
  const tickValues = [0, 0.25, 0.5, 0.75, 1].map((fraction) => limits[0] + fraction * (limits[1] - limits[0]));
  return renderChart(
    "svg.interval",
    width,
    20,
    `${estimate.valueText}, ${estimate.intervalText}`,
    svg("line.rule", { x1: 6, x2: width - 6, y1: 10, y2: 10 }),
    zero ? renderTick("zero", 0, 10) : tickValues.map((value) => renderTick("rule", value, 3)),
    estimate.interval && renderBar("band", estimate.interval),
    estimate.value === null && renderBar("bounds", estimate.bounds),
    estimate.value !== null && svg("circle.point", { cx: x(estimate.value), cy: 10, r: 3.5 }),
  );
}

function renderHistogram(counts, limits) {
  if (!counts) return null;
  const toHeight = createScale(0, Math.max(...counts), 0, 24);
  const toScore = createScale(0, counts.length - 1, limits[0], limits[1]);
  const bars = counts.map((count, index) => {
    const barHeight = Math.max(toHeight(count), count ? 2 : 1);
    return svg(
      count ? "rect.count" : "rect.none",
      { x: index * 10, width: 8, y: 24 - barHeight, height: barHeight, rx: 1 },
      svg("title", {}, `${formatCount(count, "episode")} near ${formatNumber(toScore(index))}`),
    );
  });
  return renderChart(
    "svg.histogram",
    counts.length * 10,
    24,
    `Episodes by score, lowest first: ${counts.join(", ")}`,
    bars,
  );
}
