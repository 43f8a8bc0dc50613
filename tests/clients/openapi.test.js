import assert from "node:assert/strict";
import { copyFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, run, scratch } from "./support/process.js";
import { startService } from "./support/service.js";

test("a client generated from the served openapi.yaml compiles and takes a lock", async (t) => {
  const service = await startService(t);
  const cwd = scratch();
  for (const name of ["package.json", "typed-client.ts"]) {
    copyFileSync(join(ROOT, "tests/clients", name), join(cwd, name));
  }
  symlinkSync(join(ROOT, "tests/clients/node_modules"), join(cwd, "node_modules"));
  writeFileSync(join(cwd, "openapi.yaml"), await service.call("GET", "/openapi.yaml"));

  const tool = (name, args) => run(t, [`node_modules/.bin/${name}`, ...args.split(" ")], { cwd });
  await tool("openapi-typescript", "openapi.yaml -o holdfast.ts");
  await tool("tsc", "--strict --skipLibCheck --target es2022 --module nodenext typed-client.ts");
  assert.equal(await run(t, ["node", "typed-client.js"], { cwd }), "locked typed true 204\n");
});
