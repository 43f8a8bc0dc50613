// Processes and folders that last as long as one test.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const PATIENCE_MS = 30_000;

// A developer's own settings must not point a test at a real service.
const inherited = Object.entries(process.env).filter(([name]) => !/^HOLDFAST_|_proxy$/i.test(name));

const scratchRoot = mkdtempSync(join(tmpdir(), "holdfast-clients-"));
const running = new Set();
process.on("exit", () => {
  for (const child of running) child.signalGroup("SIGKILL");
  rmSync(scratchRoot, { recursive: true, force: true, maxRetries: 3 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

export const scratch = () => mkdtempSync(join(scratchRoot, "t"));

/** A copy of an example's folder as a fresh clone has it. */
export function copyExample(name) {
  const folder = scratch();
  const filter = (path) => basename(path) !== "node_modules";
  cpSync(join(ROOT, "examples", name), folder, { recursive: true, filter });
  return folder;
}

/** Resolves to the first truthy result of `probe`, which may throw meanwhile. */
export async function until(probe, explain = () => "") {
  const deadline = performance.now() + PATIENCE_MS;
  let failure = "";
  while (performance.now() < deadline) {
    try {
      const result = await probe();
      if (result) return result;
    } catch (error) {
      failure = error;
    }
    await sleep(25);
  }
  throw new Error(`never true: ${probe}\n${failure}\n${explain()}`);
}

/** Starts a command in its own process group, which is killed when the test ends. */
export function start(t, [program, ...args], { env = {}, cwd = ROOT } = {}) {
  const options = { cwd, env: { ...Object.fromEntries(inherited), ...env }, detached: true };
  const spawned = spawn(program, args, options);
  const closed = once(spawned, "close");
  const child = {
    output: "",
    stdin: spawned.stdin,
    signal: (name) => spawned.kill(name),
    signalGroup(name) {
      try {
        process.kill(-spawned.pid, name);
      } catch (error) {
        if (error.code !== "ESRCH") throw error;
      }
    },
    prints: (pattern) =>
      until(
        () => child.output.match(pattern),
        () => child.output,
      ),
    /** Resolves to the exit status or the fatal signal, once all of its output is in. */
    async finish() {
      await until(
        () => spawned.exitCode !== null || spawned.signalCode,
        () => child.output,
      );
      await child.stop();
      return spawned.exitCode ?? spawned.signalCode;
    },
    async stop() {
      if (running.delete(child)) child.signalGroup("SIGKILL");
      await closed;
    },
  };
  for (const stream of [spawned.stdout, spawned.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => (child.output += text));
  }
  running.add(child);
  t.after(child.stop);
  return child;
}

/** Runs a command that must succeed, and resolves to its output. */
export async function run(t, command, { input, ...options } = {}) {
  const child = start(t, command, options);
  child.stdin.end(input);
  const status = await child.finish();
  if (status !== 0) throw new Error(`${command.join(" ")} ended with ${status}:\n${child.output}`);
  return child.output;
}
