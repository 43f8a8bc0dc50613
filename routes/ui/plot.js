import { element, setText } from "./dom.js";

const POINTS = 60;
const HEIGHT = 100;

/** @param {string} tag @param {Record<string, string>} attributes */
function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** A figure's latest value and its recent history, newest on the right. NaN leaves a gap. */
export class Plot {
  /** @type {number[]} */
  #values = Array(POINTS).fill(NaN);
  #latest = element("strong", {}, "–");
  #peak = element("small", { className: "muted" });
  #area = svg("path", { class: "area" });
  #line = svg("path", { class: "line" });
  #format;

  /** @param {string} title @param {(value: number) => string} format */
  constructor(title, format) {
    this.#format = format;
    const viewBox = `0 0 ${POINTS - 1} ${HEIGHT}`;
    const chart = svg("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": "true" });
    chart.append(this.#area, this.#line);
    const heading = element("span", { className: "muted" }, title);
    const caption = element("figcaption", {}, heading, this.#latest, this.#peak);
    this.node = element("figure", { className: "card" }, caption, chart);
  }

  /** @param {number} value */
  add(value) {
    this.#values = [...this.#values.slice(1), value];
    const peak = Math.max(0, ...this.#values.filter(Number.isFinite));
    setText(this.#latest, Number.isFinite(value) ? this.#format(value) : "–");
    setText(this.#peak, peak ? `peak ${this.#format(peak)}` : "");
    this.#draw(peak || 1);
  }

  /** @param {number} top */
  #draw(top) {
    let line = "";
    let area = "";
    this.#values.forEach((value, x, values) => {
      if (!Number.isFinite(value)) return;
      // The margin keeps the stroke inside the figure at zero and at the peak.
      const point = `${x},${(HEIGHT * (0.95 - (0.9 * value) / top)).toFixed(1)}`;
      const starts = !Number.isFinite(values[x - 1]);
      const ends = !Number.isFinite(values[x + 1]);
      line += `${starts ? `M${point}` : ""}L${point}`;
      area += `${starts ? `M${x},${HEIGHT}` : ""}L${point}${ends ? `V${HEIGHT}Z` : ""}`;
    });
    this.#line.setAttribute("d", line);
    this.#area.setAttribute("d", area);
  }
}
