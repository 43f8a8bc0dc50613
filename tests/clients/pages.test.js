import assert from "node:assert/strict";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runMarkdown, runPage } from "./support/page.js";
import { copyExample, scratch } from "./support/process.js";
import { HOLDFAST, startService } from "./support/service.js";

/** A folder with the built program and the scripts that the docs use as stand-ins for a job. */
function readersFolder() {
  const folder = scratch();
  mkdirSync(join(folder, "build"));
  symlinkSync(HOLDFAST, join(folder, "build/holdfast"));
  for (const name of ["deploy.sh", "job.sh"]) {
    writeFileSync(join(folder, name), "#!/bin/sh\n", { mode: 0o755 });
  }
  return folder;
}

for (const example of ["express", "fencing", "nginx", "prometheus", "python", "shell"]) {
  test(`the ${example} example runs as its README says`, async (t) => {
    await startService(t);
    await runPage(t, `examples/${example}/README.md`, copyExample(example));
  });
}

for (const page of ["README.md", "docs/locks.md", "docs/sessions.md", "docs/monitoring.md"]) {
  test(`the commands of ${page} run as written`, async (t) => {
    await startService(t);
    await runPage(t, page, readersFolder());
  });
}

test("a page fails when a command fails, prints something else, or is missing", async (t) => {
  const attempt = (markdown) => runMarkdown(t, markdown.replaceAll("~", "```"), scratch());
  await attempt("~sh\necho a 1; echo b\n~\n\n~text\na …\nb\n~\n");
  await assert.rejects(attempt("~sh\nfalse | cat\n~\n"), /ended with 1/);
  await assert.rejects(attempt("~sh\nexit 0\n~\n"), /ended early/);
  await assert.rejects(attempt("~sh\necho b; echo a\n~\n\n~text\na\nb\n~\n"), /the page shows/);
  await assert.rejects(attempt("<!-- not run -->\n~sh\ntrue\n~\n"), /no commands/);
});
