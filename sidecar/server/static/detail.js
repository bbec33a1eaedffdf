// All that is known about the selected call.

import { explain } from "./breaks.js";
import { byId, html, redraw, table } from "./dom.js";
import { clock, count, duration, route, usd, words } from "./format.js";
import { phaseBars } from "./timeline.js";

function planNote({ attempts, billing }) {
  const billings = new Set(attempts.filter((attempt) => attempt.cost_usd).map((attempt) => attempt.billing ?? billing));
  if (!billings.has("subscription")) return "";
  return billings.size > 1 ? ", partly covered by a plan" : ", covered by a plan";
}

function facts({ usage, ...record }) {
  const rows = {
    Cost: usage && usd(record.cost_usd) + planNote(record),
    Prompt: usage && `${count(usage.cache_read)} cached, ${count(usage.cache_write)} written, ${count(usage.input)} uncached`,
    Output: usage && count(usage.output) + (usage.reasoning ? `, ${count(usage.reasoning)} of them reasoning` : ""),
    Time: `${duration(record.duration_ms)}, ${duration(record.queue_ms)} of it queued as ${record.priority}`,
    "First token": record.first_token_ms != null && duration(record.first_token_ms),
    Error: record.error && words(record.error),
    Repairs: record.cache?.repairs.map(words).join(", "),
    Dropped: record.dropped.join(", "),
    Session: record.session,
    Call: record.id,
  };
  return html("dl", {}, Object.entries(rows).flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : [])));
}

function attempts(record) {
  return table(["Attempt", "Status", "Result", "Time"], record.attempts.map((attempt) => [
    html("bdi", { class: "name" }, route(attempt)),
    String(attempt.status ?? "–"),
    words(attempt.result),
    duration(attempt.duration_ms),
  ]));
}

function body(call, now) {
  const { record } = call;
  const state = record?.outcome ?? call.phases.at(-1).kind;
  return [
    html("p", { class: "name muted" }, `${clock(call.start)} · `, html("bdi", {}, call.route)),
    html("div", { class: "bar" }, phaseBars(call, now)),
    html("p", {}, html("span", { class: `pill ${state}-call` }, state)),
    record && facts(record),
    record?.cache_break && explain([record.cache_break]),
    record?.attempts.length > 0 && attempts(record),
  ];
}

export function drawDetail(call, now) {
  byId("detail").hidden = !call;
  if (!call) return;
  byId("detail-title").textContent = call.agent;
  redraw(byId("detail-body"), call.record ?? now, () => body(call, now));
}
