// The plots and totals, worked out from the difference between two readings of /metrics.
import { byId, definitions, setText } from "./dom.js";
import { formatCount, formatLatency, formatRate } from "./format.js";
import { Plot } from "./plot.js";

/**
 * Each metric summed over its labels, and the time of the reading as "seconds".
 * @typedef {Map<string, number>} Reading
 */

// Looking is not traffic: an idle service shows no requests, however many dashboards are open.
const MONITORING_ROUTE = /route="(list(Locks|Semaphores)|inspect|dashboard|health|ready|metrics)/;

/** Each plot is the growth of one sum divided by the growth of another. */
const PLOTS = [
  { plot: new Plot("Requests", formatRate), of: "requests_total", per: "seconds" },
  { plot: new Plot("Grants", formatRate), of: "grants_total", per: "seconds" },
  {
    plot: new Plot("Mean wait in a queue", formatLatency),
    of: "wait_duration_seconds_sum",
    per: "wait_duration_seconds_count",
  },
  {
    plot: new Plot("Redis round trip", formatLatency),
    of: "redis_round_trip_seconds_sum",
    per: "redis_round_trip_seconds_count",
  },
];

const TOTALS = {
  Waiters: "waiters",
  "Watchdog streams": "streams",
  Connections: "connections",
  "Leases lost": "leases_lost_total",
  "Leases broken": "leases_broken_total",
  "Redis reconnects": "redis_reconnects_total",
};

/** @type {Reading | null} */
let previous = null;

byId("plots", HTMLElement).append(...PLOTS.map(({ plot }) => plot.node));

/** @param {string} text @returns {Reading} */
function parse(text) {
  const reading = new Map([["seconds", performance.now() / 1000]]);
  for (const [, name, labels, value] of text.matchAll(/^holdfast_(\w+)(\{.*\})? (\S+)$/gm)) {
    const counted = MONITORING_ROUTE.test(labels ?? "") ? 0 : Number(value);
    reading.set(name, (reading.get(name) ?? 0) + counted);
  }
  return reading;
}

/** NaN when unknown, as across a restart. @param {Reading | null} reading @param {string} name */
function growth(reading, name) {
  const difference = (reading?.get(name) ?? NaN) - (previous?.get(name) ?? NaN);
  return difference >= 0 ? difference : NaN;
}

/** @param {string | null} text the body of /metrics, or null if it could not be read */
export function showFigures(text) {
  const reading = text === null ? null : parse(text);
  for (const { plot, of, per } of PLOTS) plot.add(growth(reading, of) / growth(reading, per));
  previous = reading;

  /** @type {[string, string][]} */
  const totals = Object.entries(TOTALS).map(([title, name]) => {
    const value = reading?.get(name);
    return [title, value === undefined ? "–" : formatCount(value)];
  });
  byId("totals", HTMLElement).replaceChildren(...definitions(totals));
  const version = text?.match(/^holdfast_build_info\{.*version="([^"]*)"/m)?.[1];
  if (version) setText(byId("version", HTMLElement), version);
}
