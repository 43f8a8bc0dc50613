import assert from "node:assert/strict";
import { test } from "node:test";
import { start, until } from "./support/process.js";
import { startService } from "./support/service.js";

const withLock = (t, args, env) => start(t, ["examples/shell/with-lock.sh", ...args], { env });

test("with-lock.sh releases after a failed command, and passes its status on", async (t) => {
  const service = await startService(t, { key: "the-key-of-this-test" });
  const name = "a/b c?é";
  const env = { HOLDFAST_API_KEY: "the-key-of-this-test" };
  const script = withLock(t, [name, "sh", "-c", "echo running; read -r _; exit 3"], env);
  await script.prints(/running/);
  assert.equal((await service.inspect(name)).holding, 1);
  script.stdin.end();
  assert.equal(await script.finish(), 3);
  assert.equal((await service.inspect(name)).holding, 0);
});

for (const [signal, status] of Object.entries({ SIGINT: 130, SIGTERM: 143, SIGHUP: 129 })) {
  test(`with-lock.sh leaves the queue on ${signal}`, async (t) => {
    const service = await startService(t);
    await service.acquire("job");
    const script = withLock(t, ["job", "echo", "ran"]);
    await until(async () => (await service.inspect("job")).waiting === 1);
    script.signal(signal);
    assert.equal(await script.finish(), status);
    assert.equal(script.output, "");
    const { holding, waiting } = await service.inspect("job");
    assert.deepEqual({ holding, waiting }, { holding: 1, waiting: 0 });
  });
}

test("with-lock.sh releases when Ctrl-C ends the command", async (t) => {
  const service = await startService(t);
  const script = withLock(t, ["job", "sh", "-c", "echo running; exec cat"]);
  await script.prints(/running/);
  script.signalGroup("SIGINT");
  assert.equal(await script.finish(), 130);
  assert.equal((await service.inspect("job")).holding, 0);
});

test("with-lock.sh warns when the command outlasted the lease", async (t) => {
  const service = await startService(t);
  const script = withLock(t, ["job", "sh", "-c", "echo running; cat"], { TTL: "200ms" });
  await script.prints(/running/);
  await until(async () => (await service.inspect("job")).holding === 0);
  script.stdin.end();
  await script.finish();
  assert.match(script.output, /could not release/);
});

test("with-lock.sh runs nothing when the service is away", async (t) => {
  const script = withLock(t, ["job", "echo", "ran"]);
  assert.equal(await script.finish(), 75);
  assert.doesNotMatch(script.output, /ran/);
});
