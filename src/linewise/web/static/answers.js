// What the server has answered. A part of the page says what it needs as it is drawn, and is drawn again when that
// has come. An answer counts as fresh only while its question is the one being asked.
import { redraw } from "./dom.js";
import { start } from "./server.js";

const slots = new Map();

// Gives `{value, error, isFresh}`. Until the answer comes, `value` is the last one about the same table.
export function need(name, route, request, { text, when = true } = {}) {
  const slot = slotFor(name, request);
  const question = JSON.stringify(request);
  slot.isNeeded = true;
  if (slot.asked !== question) drop(slot);
  if (slot.answered !== question && !slot.job && when) ask(slot, question, start(route, request, { text }));
  const isFresh = slot.answered === question;
  return { value: slot.value, error: isFresh ? slot.error : null, isFresh };
}

// For an answer that came with another.
export function supply(name, request, value) {
  const slot = slotFor(name, request);
  drop(slot);
  Object.assign(slot, { answered: JSON.stringify(request), value, error: null });
}

// After a drawing: stop the work that nothing on the page waits for.
export function dropUnneeded() {
  for (const slot of slots.values()) {
    if (!slot.isNeeded) drop(slot);
    slot.isNeeded = false;
  }
}

export function isAwaited(name) {
  return Boolean(slots.get(name)?.job);
}

export function retry() {
  for (const slot of slots.values()) if (slot.error) slot.answered = null;
  redraw();
}

function slotFor(name, { table }) {
  const slot = slots.get(name);
  if (slot?.table === table) return slot;
  if (slot) drop(slot);
  return slots.set(name, { table }).get(name);
}

function ask(slot, question, job) {
  Object.assign(slot, { asked: question, job });
  const settle = (value, error) => {
    if (slot.job !== job) return;
    Object.assign(slot, { answered: question, value, error, job: null });
    redraw();
  };
  job.answer.then(
    (value) => settle(value, null),
    (error) => settle(null, error),
  );
}

function drop(slot) {
  const { job } = slot;
  slot.job = null;
  job?.cancel();
}
