// The calls that the page knows. A finished one is its record; a running one is pieced together from its events.

import { route } from "./format.js";

export const MAX_CALLS = 1000;

export class Calls {
  finished = new Map();
  running = new Map();
  revision = 0; // grows when `finished` changes
  #skew = 0;

  get(id) {
    return this.finished.get(id) ?? this.running.get(id);
  }

  all() {
    return [...this.finished.values(), ...this.running.values()].sort((a, b) => a.start - b.start);
  }

  reset(newestFirst, skew) {
    this.finished.clear();
    this.running.clear();
    this.revision++;
    this.#skew = skew;
    for (const record of newestFirst.reverse()) this.#finish(record);
  }

  apply(event, now) {
    if (event.type === "finished") return this.#finish(event.record);
    const id = event.call_id;
    if (event.agent && event.type !== "cache_break" && !this.get(id)) {
      put(this.running, { id, agent: event.agent, first: route(event), start: now, end: null, phases: [] });
    }
    const call = this.running.get(id);
    if (call) advance(call, event, now - call.start);
  }

  #finish(record) {
    const start = Date.parse(record.time) + this.#skew;
    const { id, agent, duration_ms } = record;
    this.running.delete(id);
    put(this.finished, { id, agent, route: route(record), start, end: start + duration_ms, phases: phasesOf(record), record });
    this.revision++;
  }
}

function put(table, call) {
  table.set(call.id, call);
  if (table.size > MAX_CALLS) table.delete(table.keys().next().value);
}

const PHASE_AFTER = { queued: "queued", admitted: "running", retrying: "backoff", fallback: "backoff", stalled: "stalled" };

// A phase is { kind, from, to }, in milliseconds from the start of the call. A running call's last one has no end.
function advance(call, event, at) {
  const kind = PHASE_AFTER[event.type];
  if (!kind) return;
  const last = call.phases.at(-1);
  if (last) last.to = at;
  if (last && kind === "backoff" && ["running", "stalled"].includes(last.kind)) last.kind = "failed";
  call.route = route(event);
  call.phases.push({ kind, from: at, fallback: call.route !== call.first });
}

function phasesOf(record) {
  if (!record.attempts.length) return [{ kind: "queued", from: 0, to: record.duration_ms }];
  let previousEnd = 0;
  return record.attempts.flatMap((attempt, index) => {
    const { start_ms: start, result } = attempt;
    const end = start + attempt.duration_ms;
    const output = attempt.first_token_ms == null ? end : start + attempt.first_token_ms;
    const fallback = record.fallback && route(attempt) === route(record);
    const phases = [
      { kind: index ? "backoff" : "queued", from: previousEnd, to: start - attempt.queue_ms },
      { kind: "queued", from: start - attempt.queue_ms, to: start },
    ].filter(({ from, to }) => to - from >= 1);
    previousEnd = end;
    if (result !== "ok" && result !== "cancelled") return [...phases, { kind: "failed", from: start, to: end }];
    return [...phases, { kind: "waiting", from: start, to: output, fallback }, { kind: "streaming", from: output, to: end, fallback }];
  });
}
