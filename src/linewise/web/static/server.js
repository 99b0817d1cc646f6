// Talking to the server. Each request is a job, which can be watched and cancelled.
import { redraw } from "./dom.js";

const TOKEN = new URLSearchParams(location.search).get("token") ?? "";
const POLL_MS = 300;
const SILENT = { error: "linewise does not answer. Check that linewise serve is still running.", canRetry: true };
const FAULT = { error: "linewise met a fault of its own. The terminal that runs it has the details.", isFault: true };

export const CANCELLED = { error: "This was cancelled.", canRetry: true };
export const jobs = new Set();
let isPolling = false;

// Gives a job, whose `answer` is a promise of the JSON, or with `asFile` of the file. It rejects with a refusal.
export function start(route, body, { text = "Working", asFile = false } = {}) {
  const request = new XMLHttpRequest();
  const job = { id: crypto.randomUUID(), text, progress: null, isSlow: false, cancel: () => request.abort() };
  request.open(body === undefined ? "GET" : "POST", `api/${route}`);
  request.setRequestHeader("X-Linewise-Token", TOKEN);
  request.responseType = asFile ? "blob" : "json";
  job.isUpload = body instanceof Blob;
  if (job.isUpload) request.upload.onprogress = ({ loaded, total }) => (job.progress = loaded / total);
  job.answer = new Promise((resolve, reject) => {
    request.onabort = () => reject(CANCELLED);
    request.onerror = () => reject(SILENT);
    request.onload = async () => {
      const { status, response } = request;
      if (status >= 500) reject(FAULT);
      else if (status !== 200) reject(asFile ? JSON.parse(await response.text()) : response);
      else resolve(asFile ? new File([response], fileName(request), { type: response.type }) : response);
    };
  }).finally(() => {
    jobs.delete(job);
    redraw();
  });
  request.send(job.isUpload || body === undefined ? body : JSON.stringify({ ...body, job: job.id }));
  if (text) watch(job);
  return job;
}

export async function download(route, body, name) {
  const file = await start(route, body, { text: "Writing the file", asFile: true }).answer;
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file) });
  link.download = name ?? file.name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function fileName(request) {
  return request.getResponseHeader("Content-Disposition").split('"')[1];
}

function watch(job) {
  jobs.add(job);
  redraw();
  setTimeout(() => {
    job.isSlow = true;
    if (jobs.has(job)) poll();
  }, POLL_MS);
}

async function poll() {
  if (isPolling) return;
  isPolling = true;
  while (jobs.size) {
    redraw();
    const computing = [...jobs].filter((job) => !job.isUpload);
    if (computing.length) {
      const query = new URLSearchParams(computing.map((job) => ["job", job.id]));
      const { progress } = await start(`state?${query}`, undefined, { text: "" }).answer.catch(() => ({}));
      for (const job of computing) job.progress = progress;
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  isPolling = false;
}
