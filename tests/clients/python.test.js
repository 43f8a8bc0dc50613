import assert from "node:assert/strict";
import { test } from "node:test";
import { copyExample, run, start, until } from "./support/process.js";
import { startRedis, startService } from "./support/service.js";

const cwd = copyExample("python");

/** Holds the lock "job" until its input closes, and says when it hears of a loss. */
async function startHolder(t, ttl) {
  const program = `
import sys, threading, holdfast
with holdfast.lock("job", ttl=${ttl}) as lease:
    print("held", flush=True)
    threading.Thread(target=lambda: lease.lost.wait() and print("lost", flush=True), daemon=True).start()
    sys.stdin.read()`;
  const holder = start(t, ["python3", "-c", program], { cwd });
  await holder.prints(/held/);
  return holder;
}

test("an elevator makes one trip at a time across threads and processes", async (t) => {
  await startService(t);
  const trips = "python3 elevator.py A:1 A:2 A:1 A:1";
  const output = await run(t, ["sh", "-c", `${trips} & ${trips}; wait`], { cwd });
  assert.match(output, /^(A leaves for floor (\d)\nA arrives at floor \2\n){8}$/);
});

test("a busy elevator holds up no other", async (t) => {
  const service = await startService(t);
  await service.acquire("elevator/A");
  const elevators = start(t, ["python3", "elevator.py", "A:1", "B:1"], { cwd });
  await elevators.prints(/B arrives/);
  assert.doesNotMatch(elevators.output, /A leaves/);
});

test("a wait that runs out raises Refused, and an exception in the block releases", async (t) => {
  const service = await startService(t, { key: "the-key-of-this-test" });
  const program = `
import holdfast
try:
    with holdfast.lock("job"), holdfast.lock("job", wait=0.1):
        print("granted twice")
except holdfast.Refused as refusal:
    print(refusal.code)`;
  const env = { HOLDFAST_API_KEY: "the-key-of-this-test" };
  assert.equal(await run(t, ["python3", "-c", program], { cwd, env }), "locked\n");
  assert.equal((await service.inspect("job")).holding, 0);
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`the lock outlives its ttl, and a restart of the service by ${signal}`, async (t) => {
    const { flags } = await startRedis(t);
    const first = await startService(t, { flags });
    const holder = await startHolder(t, 4);
    const [{ fence }] = (await first.inspect("job")).holders;
    first.signal(signal);
    await first.finish();

    const second = await startService(t, { flags });
    await assert.rejects(second.acquire("job", { wait: 4.5 }), /locked/);
    assert.equal((await second.inspect("job")).holders[0].fence, fence);
    holder.stdin.end();
    assert.equal(await holder.finish(), 0, holder.output);
    assert.equal((await second.inspect("job")).holding, 0);
  });
}

test("a holder learns of the loss by itself when the service freezes", async (t) => {
  const service = await startService(t);
  const holder = await startHolder(t, 1);
  service.signal("SIGSTOP");
  await holder.prints(/lost/);
  service.signal("SIGCONT");
  holder.stdin.end();
  assert.equal(await holder.finish(), 1);
  assert.match(holder.output, /LockLost: job/);
  await until(async () => (await service.inspect("job")).holding === 0);
});
