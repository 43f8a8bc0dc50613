import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { after, test } from "node:test";
import { launchBrowser } from "./support/browser.js";
import { until } from "./support/process.js";
import { SERVICE_URL, startRedis, startService } from "./support/service.js";

const browser = await launchBrowser();
after(() => browser.close());

/** Opens the dashboard. A script error, a blocked resource or a request elsewhere fails the test. */
async function open(t, url = `${SERVICE_URL}/ui`) {
  const page = await browser.newPage();
  const faults = [];
  const base = url.replace(/ui\/?$/, "");
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content.Security/.test(line.text()) && faults.push(line.text()));
  page.on("request", (sent) => sent.url().startsWith(base) || faults.push(sent.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

const click = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
const shows = (scope, text) => scope.getByText(text).waitFor();
const names = (page) => page.locator("tbody th bdi").allTextContents();
const entry = (page, text) => page.locator("tbody", { hasText: text });
const settled = (page) => page.locator("table:not(.stale)").waitFor();

test("an operator finds who holds a stuck lock, and breaks it after confirming", async (t) => {
  const service = await startService(t);
  await service.acquire("a-quiet-lock");
  const { fence } = await service.acquire("deploy", { label: "build-3 deploy.sh", ttl: "2h" });
  const { granted } = await service.enqueue("deploy", { label: "next in line" });
  const page = await open(t);
  await shows(page, "Redis ready · single server");

  const row = entry(page, "deploy");
  const cells = (await row.locator("th, td").allTextContents()).join("|");
  assert.match(
    cells,
    new RegExp(`^deploy\\|1 waiting\\|build-3 deploy.sh\\|${fence}\\|\\d+s\\|(2h 0m|1h 59m)\\|`),
  );
  assert.deepEqual(await names(page), ["deploy", "a-quiet-lock"]);

  await click(row, "Break");
  await shows(page.getByRole("dialog"), "build-3 deploy.sh");
  await click(page, "Cancel");
  assert.equal((await service.inspect("deploy")).holders[0].fence, fence);

  await click(row, "Break");
  await click(page, "Break lease");
  assert.ok((await granted).fence > fence);
  await shows(row, "next in line");
});

test("a confirmation that comes too late leaves the next holder alone", async (t) => {
  const service = await startService(t);
  const first = await service.acquire("deploy");
  const page = await open(t);
  await click(page, "Break");
  await service.call("DELETE", `/v1/locks/deploy/leases/${first.lease}`);
  const second = await service.acquire("deploy", { label: "second" });
  await shows(page, "second");
  await click(page, "Break lease");
  await shows(page, "This lease has already ended.");
  assert.equal((await service.inspect("deploy")).holders[0].fence, second.fence);
});

test("names and labels stay text, and odd or private names can be found and broken", async (t) => {
  const service = await startService(t);
  const name = `a+b &c=<b>é</b>/"?#%2F`;
  const label = `<img src="x"><i>label</i> &amp;`;
  await service.acquire("other");
  await fetch(`${SERVICE_URL}/v1/locks/${encodeURIComponent(name)}/leases?per_caller&ttl=10m`, {
    method: "POST",
    headers: { Authorization: "a-token", Connection: "close" },
    body: JSON.stringify({ label }),
  });
  const page = await open(t);
  await page.getByRole("searchbox").fill("a+b &c");
  await shows(page, /^1 name$/);
  await shows(page, /^caller [0-9a-f]{8}…$/);
  await click(page, "Break");
  assert.deepEqual(await page.locator("bdi").allTextContents(), [name, label, name, label]);
  assert.equal(await page.locator("main, dialog").locator("img, b, i").count(), 0);
  await click(page, "Break lease");
  await shows(page, "No locks have a name that starts with this.");
});

test("a semaphore shows its free permits, and all of its holders page by page", async (t) => {
  const service = await startService(t);
  const options = { kind: "semaphores", limit: 300, permits: 2 };
  for (let i = 1; i <= 120; i++)
    await service.acquire("pool", { ...options, label: `worker ${i}.` });
  const page = await open(t);
  await shows(page, "No locks are in use.");
  await click(page, "Semaphores");
  await shows(page, "60 of 300 free");
  await click(page, "Show all 120 holders");
  await shows(page, "Page 1, 100 holders");
  await click(page, "Next");
  await shows(page, "Page 2, 20 holders");
  await click(page.getByRole("row").filter({ hasText: "worker 120.2 permits" }), "Break");
  await click(page, "Break lease");
  await shows(page, "62 of 300 free");
  await click(page, "Back to the list");
  await shows(page, "Show all 119 holders");
});

test("the API key is asked for, refused when wrong, and kept for the tab", async (t) => {
  const service = await startService(t, { key: "the-key-of-this-test" });
  await service.acquire("deploy");
  const page = await open(t);
  await page.getByLabel("API key").fill("wrong ✓");
  await click(page, "Continue");
  await shows(page, "That key was refused.");
  await page.getByLabel("API key").fill(" the-key-of-this-test ");
  await page.keyboard.press("Enter");
  await entry(page, "deploy").waitFor();
  await page.reload();
  await entry(page, "deploy").waitFor();
  assert.equal(
    await page.evaluate(() => localStorage.length + document.cookie + location.search),
    "0",
  );
});

test("the plots follow traffic but not the dashboard's own, and a refresh keeps the focus", async (t) => {
  const service = await startService(t);
  await service.acquire("deploy");
  const page = await open(t);
  const figure = (title) => page.locator("figure", { hasText: title });
  await page.getByRole("button", { name: "Break", exact: true }).focus();
  await shows(figure("Requests"), /^0\/s$/);

  const { lease } = await service.acquire("another");
  const { granted } = await service.enqueue("another");
  await service.call("DELETE", `/v1/locks/another/leases/${lease}`);
  await granted;
  for (const title of ["Requests", "Grants", "Mean wait", "Redis round trip"]) {
    await shows(figure(title), /^peak /);
    assert.match(await figure(title).locator(".line").getAttribute("d"), /^M[\d.,LM]+$/);
  }
  assert.match(await page.locator("tbody:focus-within").textContent(), /^deploy/);
});

test("the page says when the service or Redis is away, and recovers", async (t) => {
  const redis = await startRedis(t);
  const flags = [...redis.flags, "--redis-timeout", "1s"];
  const service = await startService(t, { flags });
  await service.acquire("deploy");
  const page = await open(t);
  await entry(page, "deploy").waitFor();

  await service.stop();
  await shows(page, "Service unreachable");
  await shows(page, "The table is out of date.");
  assert.equal(await page.locator("table.stale tbody").count(), 1);

  await startService(t, { flags });
  await shows(page, "Redis ready");
  await settled(page);
  assert.equal(await page.getByRole("alert").count(), 0);

  await redis.stop();
  await shows(page, "Redis not ready");
});

test("the dashboard works behind a path prefix", async (t) => {
  const service = await startService(t);
  await service.acquire("deploy");
  const proxy = createServer((incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const target = SERVICE_URL + url.replace("/tools/holdfast", "");
    const forwarded = request(target, { method, headers, agent: false }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close());

  const page = await open(t, `http://127.0.0.1:${proxy.address().port}/tools/holdfast/ui`);
  await click(page, "Break");
  await click(page, "Break lease");
  await shows(page, "No locks are in use.");
});

/** Takes the locks job-0 and so on, pipelined, since fetch would need a minute for 100,000. */
async function lockMany(total, connections = 50) {
  const pipeline = (first) => {
    let requests = "";
    for (let i = first; i < total; i += connections) {
      const close = i + connections >= total ? "Connection: close\r\n" : "";
      requests += `POST /v1/locks/job-${i}/leases?ttl=1h HTTP/1.1\r\nHost: localhost\r\n${close}\r\n`;
    }
    const socket = connect(7200, "127.0.0.1").resume();
    socket.write(requests);
    return once(socket, "close");
  };
  await Promise.all(Array.from({ length: connections }, (_, first) => pipeline(first)));
}

test("100,000 names are shown a page at a time, and the filter finds any of them", async (t) => {
  const service = await startService(t, { flags: (await startRedis(t)).flags });
  await lockMany(100_000);
  assert.match(await service.call("GET", "/metrics"), /^holdfast_grants_total 100000$/m);
  const page = await open(t);
  await shows(page, "Page 1, 100 names");
  const first = await names(page);
  await click(page, "Next");
  await shows(page, "Page 2, 100 names");
  assert.equal(new Set([...first, ...(await names(page))]).size, 200);
  await click(page, "Previous");
  await shows(page, "Page 1, 100 names");
  assert.deepEqual(await names(page), first);

  await page.getByRole("searchbox").fill("job-9999");
  await until(async () => (await names(page)).length === 11);
  assert.equal((await names(page)).at(-1), "job-99999");
});
