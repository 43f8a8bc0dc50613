import assert from "node:assert/strict";
import { join } from "node:path";
import { scratch, start, until } from "./process.js";

export const HOLDFAST = process.env.HOLDFAST_BIN;
export const SERVICE_URL = "http://localhost:7200";

/** A Redis of the test's own, for when it must outlive the service or fail under it. */
export async function startRedis(t) {
  const cwd = scratch();
  const socket = join(cwd, "redis.sock");
  const command = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""];
  const redis = start(t, command, { cwd });
  await redis.prints(/ready to accept connections/i);
  return Object.assign(redis, { flags: ["--redis", `unix://${socket}`, "--restart-grace", "0"] });
}

/** Starts `holdfast serve` at its default address, and waits until it can grant. */
export async function startService(t, { flags = [], key } = {}) {
  const env = { XDG_STATE_HOME: scratch(), ...(key && { HOLDFAST_API_KEY: key }) };
  const child = start(t, [HOLDFAST, "serve", ...flags], { env });

  async function call(method, path, body) {
    const headers = { Connection: "close", ...(key && { "X-Api-Key": key }) };
    const reply = await fetch(SERVICE_URL + path, { method, headers, body: JSON.stringify(body) });
    const text = await reply.text();
    assert.ok(reply.ok, `${method} ${path}: ${text}`);
    return reply.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : text;
  }
  const pathOf = (name, kind = "locks") => `/v1/${kind}/${encodeURIComponent(name)}`;
  const inspect = (name, kind) => call("GET", pathOf(name, kind));
  const acquire = (name, { kind, ...options } = {}) =>
    call("POST", `${pathOf(name, kind)}/leases`, { ttl: "10m", ...options });

  /** Resolves, once the request is in the queue, to `{granted}`: a promise of the lease or the error. */
  async function enqueue(name, options = {}) {
    const { waiting } = await inspect(name, options.kind);
    const granted = acquire(name, { wait: "forever", ...options }).catch((error) => error);
    await until(async () => (await inspect(name, options.kind)).waiting > waiting);
    return { granted };
  }

  await until(
    () => call("GET", "/readyz"),
    () => child.output,
  );
  return Object.assign(child, { call, inspect, acquire, enqueue });
}
