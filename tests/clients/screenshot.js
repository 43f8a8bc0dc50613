// Usage, with port 7200 free: HOLDFAST_BIN=build/holdfast node tests/clients/screenshot.js FILE [dark]
// Draws the picture of the dashboard in the docs, from made-up jobs on a real service.
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser } from "./support/browser.js";
import { SERVICE_URL, startService } from "./support/service.js";

const [path, colorScheme = "light"] = process.argv.slice(2);
const TRAFFIC_MS = 33_000;

const service = await startService({ after() {} });
await service.acquire("deploy/production", { label: "ci-3 pid 4121 deploy.sh", ttl: "2h" });
for (let i = 0; i < 3; i++) await service.enqueue("deploy/production");
await service.acquire("backup/orders", { label: "db-1 pid 977 pg_dump", ttl: "45m" });
await service.acquire("invoice/2291", { label: "billing-7 pid 58 worker", ttl: "150s" });
for (const host of ["search-1", "search-2"]) {
  await service.acquire("catalog", { mode: "shared", label: `${host} reindex` });
}

const browser = await launchBrowser();
const page = await browser.newPage({ colorScheme, viewport: { width: 1120, height: 400 } });
// Four times the usual polling fills the plots sooner. The page measures its own intervals.
await page.addInitScript(() => {
  const setTimer = window.setTimeout;
  window.setTimeout = (callback, ms) => setTimer(callback, ms / 4);
});
await page.goto(`${SERVICE_URL}/ui`);

const end = Date.now() + TRAFFIC_MS;
async function work(worker) {
  while (Date.now() < end) {
    const { lease } = await service.acquire("stock", {
      wait: 5,
      label: `shop-${worker} checkout`,
      ttl: 30,
    });
    await sleep(5 + Math.random() * 20);
    await service.call("DELETE", `/v1/locks/stock/leases/${lease}`);
    await sleep(Math.random() * 200 * (1.3 + Math.sin(Date.now() / 2500)));
  }
}
const workers = Promise.all([1, 2, 3, 4, 5, 6].map(work));
await sleep(TRAFFIC_MS - 1000);
await page.screenshot({ path, fullPage: true });
await workers;
await browser.close();
process.exit();
