import assert from "node:assert/strict";
import { test } from "node:test";
import { DaprClient, LogLevel } from "@dapr/dapr";
import { LockStatus } from "@dapr/dapr/types/lock/UnlockResponse.js";
import { until } from "./support/process.js";
import { startService } from "./support/service.js";

function connect(t, daprApiToken) {
  const options = { daprHost: "127.0.0.1", daprPort: "7200", isKeepAlive: false, daprApiToken };
  const client = new DaprClient({ ...options, logger: { level: LogLevel.Error } });
  t.after(() => client.stop());
  return client;
}

test("Dapr's SDK locks and unlocks, with the API key as its token", async (t) => {
  await startService(t, { key: "the-key-of-this-test" });
  const { lock, health } = connect(t, "the-key-of-this-test");
  assert.equal(await health.isHealthy(), true);
  assert.deepEqual(await lock.lock("store", "report", "a", 60), { success: true });
  assert.deepEqual(await lock.lock("store", "report", "a", 60), { success: false });
  assert.deepEqual(await lock.lock("another-store", "report", "b", 60), { success: false });
  assert.equal((await lock.unlock("store", "report", "b")).status, LockStatus.LockBelongsToOthers);
  assert.equal((await lock.unlock("store", "report", "a")).status, LockStatus.Success);
  assert.equal((await lock.unlock("store", "report", "a")).status, LockStatus.LockDoesNotExist);
});

test("a Dapr lock is the native lock of that name, and expires", async (t) => {
  const service = await startService(t);
  const { lock } = connect(t);
  await service.acquire("native");
  assert.deepEqual(await lock.lock("store", "native", "a", 60), { success: false });
  assert.deepEqual(await lock.lock("store", "long", "a", 60), { success: true });
  await assert.rejects(service.acquire("long"), /locked/);
  assert.deepEqual(await lock.lock("store", "short", "a", 1), { success: true });
  await until(async () => (await lock.lock("store", "short", "b", 60)).success);
});
