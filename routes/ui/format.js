const whole = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} value */
export const formatCount = (value) => whole.format(value);

/** @param {number} perSecond */
export const formatRate = (perSecond) => `${rounded.format(perSecond)}/s`;

/** @param {number} seconds */
export const formatLatency = (seconds) =>
  seconds < 1 ? `${rounded.format(seconds * 1000)} ms` : `${rounded.format(seconds)} s`;

/** The two largest units, as in "4m 10s". @param {number} seconds */
export function formatDuration(seconds) {
  const total = Math.max(0, Math.round(seconds));
  const days = Math.floor(total / 86400);
  const hours = Math.floor(total / 3600) % 24;
  const minutes = Math.floor(total / 60) % 60;
  if (days) return `${days}d ${hours}h`;
  if (hours) return `${hours}h ${minutes}m`;
  return minutes ? `${minutes}m ${total % 60}s` : `${total}s`;
}
