// What must be seen wherever the page is scrolled to: errors, what a step also did, and work that takes long.
import { isAwaited } from "./answers.js";
import { block } from "./blocks.js";
import { button, refusalNote } from "./controls.js";
import { h } from "./dom.js";
import { jobs } from "./server.js";
import { messages, steps, tell, undo } from "./store.js";

const BRIEF_MS = 2500;

export function messageArea() {
  const { refusal, said } = messages;
  const close = button("×", () => tell([]), { class: "quiet close", "aria-label": "Close the message" });
  const lastWay =
    refusal?.lastWay && h("div.ways", {}, button(refusal.lastWay.label, refusal.lastWay.act, { class: "quiet" }));
  const after = (_, isNew) =>
    isNew && said[0].isBrief && setTimeout(() => messages.said === said && tell([]), BRIEF_MS);
  return h(
    "div.messages",
    { "aria-live": "polite" },
    refusal &&
      !refusal.place &&
      h("div.message", { id: "refusal" }, refusalNote({ ...refusal, canRetry: false }, refusal.follow, lastWay), close),
    said.length > 0 &&
      h(
        "div.message",
        { id: "said", key: said[0].text, after },
        h(
          "div.callout",
          {},
          said.map((own) => block(own)),
        ),
        close,
      ),
    progress(),
  );
}

function progress() {
  const slow = [...jobs].filter((job) => job.isSlow);
  if (!slow.length) return null;
  const job = slow.find((own) => own.isUpload) ?? slow[0];
  const isKnown = job.progress > 0 && job.progress < 1;
  return h(
    "div.progress",
    { id: "busy", role: "status" },
    h("span", {}, job.text, isKnown ? `: ${Math.floor(100 * job.progress)}%` : "…"),
    h("progress", { key: String(isKnown), value: isKnown ? job.progress : null, "aria-label": job.text }),
    button("Cancel", cancel),
  );
}

// Cancelling a fit takes back the step that asked for it, so that the controls and the results agree again.
function cancel() {
  const isFitting = isAwaited("verdict") && steps.past.at(-1)?.table === steps.now.table;
  for (const job of [...jobs]) job.cancel();
  if (isFitting) undo();
}
