// No Docker engine is needed: Compose resolves the file, and each service runs as a plain process
// with the command and environment that its container would get.
import assert from "node:assert/strict";
import { join, relative } from "node:path";
import { test } from "node:test";
import { runPage } from "./support/page.js";
import { ROOT, run, scratch, start, until } from "./support/process.js";
import { HOLDFAST, SERVICE_URL } from "./support/service.js";

const CONFIG = [process.env.HOLDFAST_TEST_COMPOSE, "config", "--format", "json"];
const cwd = join(ROOT, "examples/compose");

/** What the image built from each folder runs. */
const IMAGE_COMMANDS = { "": [HOLDFAST, "serve"], "examples/express": ["node", "app.js"] };

function startAsProcess(t, { build, command, environment = {}, ports }, hosts) {
  const local = (value) => value.replace(new RegExp(`//(${hosts.join("|")}):`), "//127.0.0.1:");
  const env = Object.fromEntries(
    Object.entries(environment).map(([name, value]) => [name, local(value)]),
  );
  if (ports) env.PORT = ports[0].published;
  if (!build) return start(t, command, { env, cwd: scratch() });
  return start(t, IMAGE_COMMANDS[relative(ROOT, build.context)], { env, cwd: build.context });
}

test("the compose example's replicas share sessions as its README says", async (t) => {
  const env = { HOLDFAST_API_KEY: "the-key-of-this-test", COOKIE_SECRET: "secret" };
  const { services } = JSON.parse(await run(t, CONFIG, { cwd, env }));
  const published = Object.values(services).flatMap(({ ports = [] }) => ports);
  assert.deepEqual(
    published.map((port) => port.host_ip),
    ["127.0.0.1", "127.0.0.1"],
  );

  for (const service of Object.values(services)) startAsProcess(t, service, Object.keys(services));
  await until(async () => (await fetch(`${SERVICE_URL}/readyz`)).ok);
  await runPage(t, "examples/compose/README.md", cwd);
});

test("the compose example has no default secrets", async (t) => {
  await assert.rejects(run(t, CONFIG, { cwd }), /set it to a long random string/);
});
