// Which leases are on show: the kind, the filter and the page, or the holders of one name. The
// service filters and pages, so the work here does not grow with the number of names.
import { asProblem, inspect, list } from "./api.js";
import { confirmBreak } from "./break.js";
import { byId, setText, showText } from "./dom.js";
import { formatCount } from "./format.js";
import { markStale, showLeases } from "./table.js";

/**
 * @import { Item, Kind, Page } from "./api.js"
 * @typedef {object} View
 * @property {Kind} kind
 * @property {string} prefix
 * @property {Item | null} focus the name whose holders are paged, in place of the list
 * @property {string[]} cursors those that led from the first page to this one
 */

const TYPING_PAUSE_MS = 200;
const filter = byId("filter", HTMLInputElement);
const previousButton = byId("previous", HTMLButtonElement);
const nextButton = byId("next", HTMLButtonElement);
const kindButtons = byId("kinds", HTMLElement).querySelectorAll("button");

/** @type {View} */
let view = { kind: "locks", prefix: "", focus: null, cursors: [] };
let newestRefresh = 0;
let typingTimer = 0;

/** @param {Partial<View>} change */
function navigate(change) {
  view = { ...view, focus: null, cursors: [], ...change };
  for (const button of kindButtons) button.ariaPressed = String(button.value === view.kind);
  byId("focus", HTMLElement).hidden = !view.focus;
  previousButton.disabled = nextButton.disabled = true;
  markStale(true);
  refreshListing();
}

/** @param {Page} page */
function emptyText({ items, cursor }) {
  if (items.length) return "";
  if (cursor) return "Nothing on this page. There is more on the next.";
  if (view.cursors.length) return `No more ${view.kind}.`;
  if (view.prefix && !view.focus) return `No ${view.kind} have a name that starts with this.`;
  return view.focus ? "This semaphore is no longer in use." : `No ${view.kind} are in use.`;
}

/** @param {Page} page */
function positionText({ items, cursor }) {
  const [count, noun] = view.focus
    ? [items[0]?.holders.length ?? 0, "holder"]
    : [items.length, "name"];
  const shown = `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
  return cursor || view.cursors.length ? `Page ${view.cursors.length + 1}, ${shown}` : shown;
}

/** @param {Page} page */
function show(page) {
  const { kind, focus, cursors } = view;
  const { items, cursor } = page;
  showLeases(items, {
    onBreak: (item, holder) => confirmBreak(kind, item, holder, refreshListing),
    onInspect: focus ? undefined : (item) => navigate({ kind, focus: item }),
  });
  showText(byId("empty", HTMLElement), emptyText(page));
  setText(byId("position", HTMLElement), positionText(page));
  previousButton.disabled = !cursors.length;
  previousButton.onclick = () => navigate({ focus, cursors: cursors.slice(0, -1) });
  nextButton.disabled = !cursor;
  nextButton.onclick = () => cursor && navigate({ focus, cursors: [...cursors, cursor] });
}

/** Resolves to the problem, if the leases could not be read. What was on show then stays, dimmed. */
export async function refreshListing() {
  const refresh = ++newestRefresh;
  const { kind, prefix, focus, cursors } = view;
  const cursor = cursors.at(-1) ?? null;
  try {
    const page = await (focus ? inspect(kind, focus, cursor) : list(kind, prefix, cursor));
    if (refresh === newestRefresh) {
      show(page);
      markStale(false);
    }
    return null;
  } catch (error) {
    if (refresh === newestRefresh) markStale(true);
    return asProblem(error);
  }
}

for (const button of kindButtons) {
  button.onclick = () => navigate({ kind: /** @type {Kind} */ (button.value) });
}
byId("back", HTMLButtonElement).onclick = () => navigate({});
filter.oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => navigate({ prefix: filter.value }), TYPING_PAUSE_MS);
};
