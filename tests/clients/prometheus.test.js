import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { copyExample, ROOT, run, start, until } from "./support/process.js";
import { startService } from "./support/service.js";

const metricNames = (text) => new Set(text.match(/\bholdfast_[a-z_]+/g));
const read = (path) => readFileSync(join(ROOT, path), "utf8");

async function metricsAfterTraffic(t) {
  const service = await startService(t);
  await service.acquire("private-name", { label: "private-label" });
  await assert.rejects(service.acquire("private-name", { wait: 0.05 }), /locked/);
  await assert.rejects(service.call("GET", "/private-path"), /not_found/);
  return service.call("GET", "/metrics");
}

test("live metrics pass promtool and hold nothing that a user named", async (t) => {
  const metrics = await metricsAfterTraffic(t);
  assert.equal(await run(t, ["promtool", "check", "metrics"], { input: metrics }), "");
  assert.match(metrics, /outcome="locked"/);
  assert.doesNotMatch(metrics, /private-/);
});

test("the alerts use only metrics that exist, and the docs list exactly those", async (t) => {
  const metrics = await metricsAfterTraffic(t);
  for (const name of metricNames(read("examples/prometheus/alerts.yml"))) {
    assert.ok(metricNames(metrics).has(name), `${name} is not served`);
  }
  const families = metricNames(metrics.match(/^# TYPE .*/gm).join("\n"));
  assert.deepEqual(metricNames(read("docs/monitoring.md")), families);
});

test("Prometheus scrapes a service that has a key, with the example's settings", async (t) => {
  await startService(t, { key: "the-key-of-this-test" });
  const cwd = copyExample("prometheus");
  const settings = read("examples/prometheus/prometheus.yml")
    .replace("15s", "1s")
    .replace("# authorization:", "authorization:")
    .replace(/# ( +credentials_file:) .*/, "$1 key");
  writeFileSync(join(cwd, "prometheus.yml"), settings);
  writeFileSync(join(cwd, "key"), "the-key-of-this-test\n");
  const flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"];
  start(t, ["prometheus", ...flags, "--web.listen-address=127.0.0.1:9090"], { cwd });

  const query = async (expression) =>
    (await (await fetch(`http://127.0.0.1:9090/api/v1/query?query=${expression}`)).json()).data
      .result;
  await until(async () => (await query("up")).length);
  assert.equal((await query("holdfast_ready"))[0]?.value[1], "1");
});
