// Runs the commands of a Markdown page as they are written.
//
// Its `sh` blocks run in order as one bash script that stops at the first failure. A block under
// `<!-- not run -->` is left out. A `text` or `json` block straight after one is its output: those
// lines must appear in that order, white space aside, with … standing for anything.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT, run } from "./process.js";
import { HOLDFAST } from "./service.js";

const BLOCK = /^(<!-- not run -->\n+)?```sh\n(.*?)^```\n(?:\n*```(?:text|json)\n(.*?)^```$)?/gms;
const SEPARATOR = "--- end of block ---";

function outputPattern(expected) {
  const linePattern = (line) =>
    line
      .replace(/\s/g, "")
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replaceAll("…", ".*?");
  return new RegExp(expected.split("\n").filter(Boolean).map(linePattern).join(".*?"));
}

export async function runMarkdown(t, markdown, cwd) {
  const blocks = [...markdown.matchAll(BLOCK)].filter(([, notRun]) => !notRun);
  assert.notEqual(blocks.length, 0, "the page has no commands");
  const script = blocks.map(([, , commands]) => `${commands}echo '${SEPARATOR}'\n`).join("");
  const env = { PATH: `${dirname(HOLDFAST)}:${process.env.PATH}` };
  const output = await run(t, ["bash", "-e", "-o", "pipefail", "-c", `exec 2>&1\n${script}`], {
    cwd,
    env,
  });

  const outputs = output.split(SEPARATOR);
  assert.equal(outputs.length, blocks.length + 1, `the commands ended early:\n${output}`);
  blocks.forEach(([, , commands, expected = ""], index) => {
    const explanation = `${commands}printed\n${outputs[index]}\nbut the page shows\n${expected}`;
    assert.match(outputs[index].replace(/\s/g, ""), outputPattern(expected), explanation);
  });
}

export const runPage = (t, path, cwd) =>
  runMarkdown(t, readFileSync(join(ROOT, path), "utf8"), cwd);
