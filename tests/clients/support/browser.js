import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Starts the Chromium that $CHROMIUM names, or the one on the PATH. */
export function launchBrowser() {
  const found = () =>
    execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? found() });
}
