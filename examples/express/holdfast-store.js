// An express-session store on holdfast. It saves only the attributes that a request changed, so
// parallel requests keep each other's writes, and it never re-creates a session that has ended.
import { Store } from "express-session";

/** @import { SessionData } from "express-session" */
/** @typedef {(error: unknown, session?: any) => void} Callback */

/** @param {object} session */
const serialize = (session) =>
  new Map(Object.entries(session).map(([name, value]) => [name, JSON.stringify(value)]));

/** @param {Promise<unknown>} promise @param {Callback} [callback] */
const settle = (promise, callback) => promise.then((value) => callback?.(null, value), callback);

export class HoldfastStore extends Store {
  /** Each request's session as it was loaded or last saved.
   * @type {WeakMap<object, Map<string, string>>} */
  #stored = new WeakMap();
  #options;

  /**
   * @param {object} options
   * @param {string} options.url
   * @param {string} [options.apiKey]
   * @param {string} [options.principalAttribute] the attribute that names the logged-in user
   */
  constructor(options) {
    super();
    this.#options = options;
  }

  /** Reading restarts the idle timer, so this store needs no `touch`. @type {Store["get"]} */
  get(id, callback) {
    settle(
      this.#call("GET", id).then((session) => session?.data),
      callback,
    );
  }

  /** express-session calls this with what `get` found. @type {Store["createSession"]} */
  createSession(request, data) {
    const session = super.createSession(request, data);
    this.#stored.set(session, serialize(session));
    return session;
  }

  /** @type {Store["set"]} */
  set(id, session, callback) {
    settle(this.#save(id, session), callback);
  }

  /** @type {Store["destroy"]} */
  destroy(id, callback) {
    settle(this.#call("DELETE", id), callback);
  }

  /** @param {string} id @param {SessionData} session */
  async #save(id, session) {
    const before = this.#stored.get(session);
    const after = serialize(session);
    const names = new Set([...(before?.keys() ?? []), ...after.keys()]);
    const changes = [...names]
      .filter((name) => before?.get(name) !== after.get(name))
      .map((name) => [name, JSON.parse(after.get(name) ?? "null")]);
    const data = Object.fromEntries(changes);
    const idleMs = session.cookie.originalMaxAge;
    const { principalAttribute } = this.#options;
    await this.#call(before ? "PATCH" : "POST", id, {
      data,
      ttl: idleMs ? idleMs / 1000 : undefined,
      principal: principalAttribute && data[principalAttribute],
    });
    this.#stored.set(session, after);
  }

  /**
   * Resolves to the reply, or to undefined if the session has ended.
   * @param {string} method @param {string} id @param {object} [body]
   * @returns {Promise<any>}
   */
  async #call(method, id, body) {
    const { url, apiKey } = this.#options;
    const reply = await fetch(`${url}/v1/session`, {
      method,
      headers: { "X-Session-Id": id, ...(apiKey && { "X-Api-Key": apiKey }) },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(10_000),
    });
    const result = JSON.parse((await reply.text()) || "{}");
    if (reply.ok) return result;
    if (result.code === "no_session") return undefined;
    throw new Error(`holdfast: ${result.code}: ${result.detail}`);
  }
}
