// Talking to the server. An answer counts only if its question is still the newest of its kind.
const token = new URLSearchParams(location.search).get("token") ?? "";
const newest = new Map();
const waiting = new Map();
const DELAY_MS = 300;
let timer = null;

export class Refusal extends Error {
  constructor({ error, ways = [], marked = null }) {
    super(error);
    Object.assign(this, { ways, marked });
  }
}

export async function send(path, body, signal) {
  const method = body === undefined ? "GET" : "POST";
  const headers = { "X-Linewise-Token": token };
  const response = await fetch(`api/${path}`, { method, body, signal, headers }).catch(() => {
    throw new Refusal({ error: "linewise does not answer. Check that linewise serve is still running." });
  });
  if (response.ok) return response;
  const failure = { error: "linewise met a fault of its own. The terminal that runs it has the details." };
  throw new Refusal(await response.json().catch(() => failure));
}

export function forget(...kinds) {
  for (const kind of kinds) newest.get(kind)?.abort();
}

// Runs `work(post)`, and hands its result to `show` or its error to `fail`, unless it was overtaken.
export async function ask(kind, text, work, show, fail) {
  forget(kind);
  const controller = new AbortController();
  const job = crypto.randomUUID();
  newest.set(kind, controller);
  waiting.set(job, text);
  timer ??= setInterval(showProgress, DELAY_MS);
  const post = (path, content) =>
    send(path, content instanceof Blob ? content : JSON.stringify({ ...content, job }), controller.signal);
  try {
    const answer = await work(post);
    if (!controller.signal.aborted) show(answer);
  } catch (error) {
    if (!controller.signal.aborted) fail(error);
  } finally {
    waiting.delete(job);
    if (!waiting.size) {
      clearInterval(timer);
      timer = null;
      document.getElementById("busy").hidden = true;
    }
  }
}

async function showProgress() {
  const [job, text] = [...waiting].at(-1);
  const bar = document.getElementById("progress");
  document.getElementById("busy-text").textContent = text;
  document.getElementById("busy").hidden = false;
  const { progress } = await send(`state?job=${job}`).then((response) => response.json(), () => ({}));
  if (progress > 0 && progress < 1) bar.value = progress;
  else bar.removeAttribute("value");
}
