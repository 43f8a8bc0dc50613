// The table of leases: a <tbody> per name and a row per holder. A name whose holders and queue are
// unchanged keeps its nodes, so a refresh takes away neither the focus nor a selection.
import { byId, element, setText, userText } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";

/**
 * @import { Holder, Item } from "./api.js"
 * @typedef {{onBreak: (item: Item, holder: Holder) => void, onInspect?: (item: Item) => void}} Actions
 */

const HOLDER_COLUMNS = 5;
const table = byId("leases", HTMLTableElement);
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @type {Map<string, HTMLTableSectionElement>} */
let sections = new Map();

/** @param {Item} item */
function nameCell({ name, caller, limit, available = 0 }) {
  const cell = element("th", { scope: "rowgroup" }, userText(name));
  if (caller) {
    cell.append(
      element("small", { className: "muted", title: caller }, `caller ${caller.slice(0, 8)}…`),
    );
  }
  if (limit !== undefined) {
    const bar = element("progress", { max: limit, value: limit - available, ariaHidden: "true" });
    const free = `${formatCount(available)} of ${formatCount(limit)} free`;
    cell.append(element("small", { className: "muted" }, bar, free));
  }
  return cell;
}

/** @param {Item} item */
function queueCell({ waiting }) {
  if (!waiting) return element("td", { className: "muted" }, "–");
  const tag = element("span", { className: "tag waiting" }, `${formatCount(waiting)} waiting`);
  return element("td", {}, tag);
}

/** @param {Holder} holder */
function labelCell({ label, mode, permits = 1 }) {
  const text = label ? userText(label) : element("span", { className: "muted" }, "no label");
  const tag = mode === "shared" ? "shared" : permits > 1 && `${formatCount(permits)} permits`;
  return element("td", {}, text, tag ? element("span", { className: "tag" }, tag) : "");
}

/** @param {Item} item @param {Holder} holder @param {Actions} actions */
function holderRow(item, holder, { onBreak }) {
  const button = element("button", { onclick: () => onBreak(item, holder) }, "Break");
  return element(
    "tr",
    {},
    labelCell(holder),
    element("td", { className: "fence" }, String(holder.fence)),
    element("td", { className: "age", title: `since ${holder.acquired_at}` }),
    element("td", { className: "left" }),
    element("td", { className: "action" }, button),
  );
}

/** @param {Node | string} content */
const noteRow = (content) =>
  element("tr", {}, element("td", { className: "muted", colSpan: HOLDER_COLUMNS }, content));

/** @param {Item} item @param {Actions} actions */
function section(item, actions) {
  const { onInspect } = actions;
  const rows = item.holders.map((holder) => holderRow(item, holder, actions));
  if (onInspect && item.holding > rows.length) {
    const text = `Show all ${formatCount(item.holding)} holders`;
    rows.push(
      noteRow(element("button", { className: "link", onclick: () => onInspect(item) }, text)),
    );
  }
  if (!rows.length) rows.push(noteRow("no holders"));
  const shared = [nameCell(item), queueCell(item)];
  for (const cell of shared) cell.rowSpan = rows.length;
  rows[0].prepend(...shared);
  return element("tbody", {}, ...rows);
}

/** @param {HTMLTableSectionElement} body @param {Item} item */
function showTimes(body, item) {
  const [ages, lefts] = [body.querySelectorAll("td.age"), body.querySelectorAll("td.left")];
  item.holders.forEach(({ acquired_at, expires_in }, index) => {
    setText(ages[index], formatDuration((Date.now() - Date.parse(acquired_at)) / 1000));
    setText(lefts[index], formatDuration(expires_in));
  });
}

/** Names with a queue come first, since those are what an operator is looking for.
 * @param {Item} a @param {Item} b */
const displayOrder = (a, b) =>
  Math.sign(b.waiting) - Math.sign(a.waiting) || byName(a.name, b.name);

/** @param {Item[]} items @param {Actions} actions */
export function showLeases(items, actions) {
  const before = sections;
  sections = new Map();
  for (const item of [...items].sort(displayOrder)) {
    const look = JSON.stringify([item, !actions.onInspect], (field, value) =>
      field === "expires_in" ? undefined : value,
    );
    const body = before.get(look) ?? section(item, actions);
    showTimes(body, item);
    sections.set(look, body);
  }
  for (const [look, body] of before) if (!sections.has(look)) body.remove();
  [...sections.values()].forEach((body, index) => {
    const occupant = table.tBodies.item(index);
    if (occupant !== body) table.insertBefore(body, occupant);
  });
}

/** @param {boolean} stale */
export const markStale = (stale) => table.classList.toggle("stale", stale);
