// The confirmation before a break. It holds on to the fence that was clicked, so whoever has the
// lock by the time of the answer is safe.
import { asProblem, breakLease } from "./api.js";
import { byId, definitions, userText } from "./dom.js";

/** @import { Holder, Item, Kind } from "./api.js" */

const dialog = byId("break", HTMLDialogElement);
const confirmButton = byId("break-confirm", HTMLButtonElement);
const errorLine = byId("break-error", HTMLElement);

byId("break-cancel", HTMLButtonElement).onclick = () => dialog.close();

/** @param {Kind} kind @param {Item} item @param {Holder} holder @param {() => void} onAnswer */
export function confirmBreak(kind, item, holder, onAnswer) {
  const facts = definitions([
    [kind === "locks" ? "Lock" : "Semaphore", userText(item.name)],
    ["Holder", userText(holder.label || "no label")],
    ["Fence", String(holder.fence)],
  ]);
  byId("break-facts", HTMLElement).replaceChildren(...facts);
  errorLine.textContent = "";
  confirmButton.disabled = false;
  confirmButton.onclick = async () => {
    confirmButton.disabled = true;
    const problem = await breakLease(kind, item, holder).then(() => null, asProblem);
    onAnswer();
    if (!facts[0].isConnected) return; // The dialog has since been opened for another lease.
    if (!problem) return dialog.close();
    const ended = problem.code === "not_held";
    errorLine.textContent = ended ? "This lease has already ended." : problem.message;
    confirmButton.disabled = ended;
  };
  dialog.showModal();
}
