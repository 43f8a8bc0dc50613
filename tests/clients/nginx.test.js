import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, scratch, start, until } from "./support/process.js";
import { startService } from "./support/service.js";

test("nginx admits only a logged-in session, under its own principal", async (t) => {
  const service = await startService(t);
  start(t, ["/usr/sbin/nginx", "-p", scratch(), "-c", join(ROOT, "examples/nginx/nginx.conf")]);
  const visit = (id, options = {}) =>
    fetch("http://127.0.0.1:8080/", {
      ...options,
      headers: { cookie: `SESSION=${id}`, "x-principal": "admin", "sec-fetch-site": "cross-site" },
    });
  const user = await service.call("POST", "/v1/session", { principal: "user 7" });
  const guest = await service.call("POST", "/v1/session");

  assert.equal((await until(() => visit("unknown"))).status, 401);
  assert.equal((await visit(guest.id)).status, 401);
  assert.equal(await (await visit(user.id)).text(), "Hello, user%207\n");
  assert.equal((await visit(user.id, { method: "POST", body: "a form" })).status, 200);
  await service.stop();
  assert.equal((await visit(user.id)).status, 500);
});
