// Polls the service, one round at a time, and shows its health. Polling pauses while the tab is
// hidden and while the API key is being asked for.
import { asProblem, forgetKey, hasKey, readMetrics, readReadiness, setKey } from "./api.js";
import { byId, setText, showText } from "./dom.js";
import { showFigures } from "./figures.js";
import { refreshListing } from "./listing.js";

/** @import { Problem } from "./api.js" */

const POLL_MS = 2000;

/** @type {Record<string, string>} */
const DEPLOYMENTS = {
  single: "single server",
  replicas: "with replicas",
  sentinel: "Sentinel",
  cluster: "Cluster",
};

const main = byId("main", HTMLElement);
const keyForm = byId("key-form", HTMLFormElement);
const keyInput = byId("key", HTMLInputElement);

/** @param {string | Problem} readiness @param {Problem | null} listingProblem */
function showHealth(readiness, listingProblem) {
  const health = byId("health", HTMLElement);
  const ready = typeof readiness === "string";
  health.className = ready ? "good" : "bad";
  if (ready) setText(health, `Redis ready · ${DEPLOYMENTS[readiness] ?? readiness}`);
  else
    setText(health, readiness.code === "unavailable" ? "Redis not ready" : "Service unreachable");

  const problem = ready ? listingProblem : readiness;
  const outdated = listingProblem ? " The table is out of date." : "";
  const trouble = problem ? `${problem.message.replace(/\.?$/, ".")}${outdated}` : "";
  showText(byId("trouble", HTMLElement), trouble);
}

function askForKey() {
  setText(byId("key-error", HTMLElement), hasKey() ? "That key was refused." : "");
  forgetKey();
  main.hidden = true;
  keyForm.hidden = false;
  keyInput.focus();
}

async function poll() {
  if (document.hidden) {
    showFigures(null);
    document.addEventListener("visibilitychange", poll, { once: true });
    return;
  }
  const [readiness, listingProblem] = await Promise.all([
    readReadiness().catch(asProblem),
    refreshListing(),
    readMetrics().then(showFigures, () => showFigures(null)),
  ]);
  const needsKey = listingProblem?.code === "bad_api_key";
  showHealth(readiness, needsKey ? null : listingProblem);
  if (needsKey) return askForKey();
  main.hidden = false;
  setTimeout(poll, POLL_MS);
}

keyForm.addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(keyInput.value.trim());
  keyForm.reset();
  keyForm.hidden = true;
  poll();
});

poll();
