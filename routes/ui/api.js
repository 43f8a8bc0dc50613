// The calls that the dashboard makes. URLs are relative to /ui/, so a proxy may add a path prefix.

/**
 * @typedef {"locks" | "semaphores"} Kind
 * @typedef {{fence: number, mode?: string, permits?: number, label: string | null,
 *   acquired_at: string, expires_in: number}} Holder
 * @typedef {{name: string, caller?: string, holders: Holder[], holding: number, waiting: number,
 *   limit?: number, available?: number}} Item
 * @typedef {{items: Item[], cursor: string | null}} Page
 */

const PAGE_SIZE = 100;
const MAX_CALLS_PER_PAGE = 20;
const TIMEOUT_MS = 8000;
const KEY_ITEM = `holdfast-api-key:${location.pathname}`;

/** A failed call. `code` is the service's problem code, or "unreachable". */
export class Problem extends Error {
  /** @param {string} code @param {string} detail */
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

/** @param {unknown} error */
export const asProblem = (error) =>
  error instanceof Problem ? error : new Problem("unexpected", String(error));

export const hasKey = () => sessionStorage.getItem(KEY_ITEM) !== null;

/** @param {string} key */
export const setKey = (key) => sessionStorage.setItem(KEY_ITEM, key);

export const forgetKey = () => sessionStorage.removeItem(KEY_ITEM);

/** A header's value is bytes, one per character. @param {string} text */
const headerBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/**
 * Resolves to the reply's body.
 * @param {string} path
 * @param {Record<string, string | number | null | undefined>} options empty ones are left out
 */
async function call(path, options = {}, method = "GET") {
  const url = new URL(`../${path}`, location.href);
  url.search = Object.entries(options)
    .flatMap(([name, value]) => (value ? `${name}=${encodeURIComponent(value)}` : []))
    .join("&");
  const key = sessionStorage.getItem(KEY_ITEM);
  let reply, body;
  try {
    reply = await fetch(url, {
      method,
      headers: key ? { "X-Api-Key": headerBytes(key) } : {},
      cache: "no-store",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    body = await reply.text();
  } catch {
    throw new Problem("unreachable", "The service does not answer.");
  }
  if (reply.ok) return body;
  if (!reply.headers.get("Content-Type")?.includes("problem+json")) {
    throw new Problem("unreachable", `A proxy answered ${reply.status} in the service's place.`);
  }
  const { code, detail } = JSON.parse(body);
  throw new Problem(code, detail);
}

/** @param {Kind} kind @param {Item} item */
function itemPath(kind, { name }) {
  if (name === "." || name === "..") {
    throw new Problem("invalid_request", "A browser cannot put this name in a URL. Use the CLI.");
  }
  return `v1/${kind}/${encodeURIComponent(name)}`;
}

export const readMetrics = () => call("metrics");

/** Resolves to the kind of Redis deployment, if it is usable. @returns {Promise<string>} */
export const readReadiness = async () => JSON.parse(await call("readyz")).redis;

/**
 * One call searches only so far, and may find little. This follows the cursor to fill the page.
 * @param {Kind} kind @param {string} prefix @param {string | null} cursor
 * @returns {Promise<Page>}
 */
export async function list(kind, prefix, cursor) {
  /** @type {Item[]} */
  const items = [];
  for (let calls = 0; calls < MAX_CALLS_PER_PAGE; calls++) {
    const count = PAGE_SIZE - items.length;
    /** @type {Page} */
    const page = JSON.parse(await call(`v1/${kind}`, { prefix, cursor, count }));
    items.push(...page.items);
    cursor = page.cursor;
    if (cursor === null || items.length >= PAGE_SIZE) break;
  }
  return { items, cursor };
}

/**
 * One name, with a page of its holders.
 * @param {Kind} kind @param {Item} item @param {string | null} cursor
 * @returns {Promise<Page>}
 */
export async function inspect(kind, item, cursor) {
  const options = { caller: item.caller, cursor, count: PAGE_SIZE };
  try {
    const found = JSON.parse(await call(itemPath(kind, item), options));
    return { items: [found], cursor: found.cursor };
  } catch (error) {
    if (asProblem(error).code === "no_semaphore") return { items: [], cursor: null };
    throw error;
  }
}

/** @param {Kind} kind @param {Item} item @param {Holder} holder */
export const breakLease = async (kind, item, holder) =>
  call(`${itemPath(kind, item)}/holders/${holder.fence}`, { caller: item.caller }, "DELETE");
