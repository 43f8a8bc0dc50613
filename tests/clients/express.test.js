import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { test } from "node:test";
import { start, until } from "./support/process.js";
import { startService } from "./support/service.js";

const APP = "http://127.0.0.1:3000";

async function logIn(t) {
  const service = await startService(t);
  const env = { COOKIE_SECRET: "secret" };
  await start(t, ["node", "examples/express/app.js"], { env }).prints(/listening/);
  let cookie = "";
  const call = (method, path, body) =>
    fetch(APP + path, { method, body, headers: { cookie, connection: "close" } });
  cookie = (await call("POST", "/login/user-7")).headers.get("set-cookie").split(";")[0];

  const reads = async () => (await service.call("GET", "/metrics")).match(/.*"readSession".*/)?.[0];

  /** Resolves, once the app has loaded the session, to a function that lets the request go on. */
  async function beginPut(path) {
    const before = await reads();
    const headers = { cookie, "content-type": "text/plain" };
    const upload = request(APP + path, { method: "PUT", headers, agent: false });
    upload.flushHeaders();
    await until(async () => (await reads()) !== before);
    return async (body) => (await once(upload.end(body), "response"))[0].resume().statusCode;
  }
  return { service, call, beginPut };
}

test("two requests that loaded the same session keep each other's writes", async (t) => {
  const { call, beginPut } = await logIn(t);
  await call("PUT", "/theme", "light");
  await call("PUT", "/language", "en");
  const finishTheme = await beginPut("/theme");
  const finishLanguage = await beginPut("/language");
  assert.deepEqual([await finishTheme("dark"), await finishLanguage("fr")], [204, 204]);
  const expected = { user: "user-7", theme: "dark", language: "fr" };
  assert.deepEqual(await (await call("GET", "/me")).json(), expected);
});

test("a save that was under way at logout revives nothing", async (t) => {
  const { service, call, beginPut } = await logIn(t);
  const finish = await beginPut("/theme");
  await call("POST", "/logout");
  await finish("dark");
  assert.match(await service.call("GET", "/metrics"), /"patchSession",outcome="no_session"/);
  assert.equal((await call("GET", "/me")).status, 401);
  assert.deepEqual((await service.call("GET", "/v1/principals/user-7/sessions")).items, []);
});

test("an attribute that a request unsets is removed", async (t) => {
  const { call } = await logIn(t);
  await call("PUT", "/theme", "dark");
  await call("PUT", "/theme");
  assert.deepEqual(await (await call("GET", "/me")).json(), { user: "user-7" });
});

test("logging a user out everywhere ends the app's session", async (t) => {
  const { service, call } = await logIn(t);
  await call("PUT", "/theme", "dark");
  assert.deepEqual(await service.call("DELETE", "/v1/principals/user-7/sessions"), { deleted: 1 });
  assert.equal((await call("GET", "/me")).status, 401);
});

test("an outage is an error, not a logout or a silent loss", async (t) => {
  const { service, call, beginPut } = await logIn(t);
  const finish = await beginPut("/theme");
  await service.stop();
  assert.equal(await finish("dark"), 500);
  assert.equal((await call("GET", "/me")).status, 500);
});
