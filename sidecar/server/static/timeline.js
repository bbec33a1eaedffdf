// One row per agent, one bar per call. Calls that overlap take separate lanes.

import { byId, html, percent, reconcile, redraw } from "./dom.js";
import { clock, duration, usd } from "./format.js";

const MAX_ROWS = 12;
const MAX_LANES = 16;
const SPANS = [10, 20, 30, 40, 50, 75, 100, 150, 300, 600, 900, 1500, 3000, 9000, 18e3, 36e3, 90e3].map((seconds) => seconds * 1000);
const TICKS = 5;
const CALLS_TO_FIT = 60;

/** The shortest round span that reaches back over the latest calls. */
function fittingSpan(calls, now) {
  const oldest = calls.at(-CALLS_TO_FIT) ?? calls[0];
  return SPANS.find((span) => !oldest || now - span <= oldest.start) ?? SPANS.at(-1);
}

function inLanes(calls) {
  const ends = [];
  return calls.map((call, index) => {
    let lane = ends.findIndex((end) => end <= call.start);
    if (lane < 0) lane = ends.length < MAX_LANES ? ends.length : index % MAX_LANES;
    ends[lane] = call.end ?? Infinity;
    return { call, lane };
  });
}

function rowsOf(calls, since) {
  const isShown = (call) => (call.end ?? Infinity) >= since;
  const agents = [...new Set(calls.filter(isShown).map((call) => call.agent))].sort();
  const named = new Set(agents.slice(0, MAX_ROWS));
  const rows = Map.groupBy(calls, (call) => (named.has(call.agent) ? call.agent : "other agents"));
  return [...new Set([...named, "other agents"])]
    .map((agent) => ({ agent, bars: inLanes(rows.get(agent) ?? []).filter(({ call }) => isShown(call)) }))
    .filter(({ bars }) => bars.length);
}

export function describe({ agent, route, start, record }) {
  const state = record ? [record.outcome, duration(record.duration_ms), record.usage && usd(record.cost_usd)] : ["running"];
  return [clock(start), agent, route, ...state, record?.cache_break && "cache break"].filter(Boolean).join(", ");
}

export function phaseBars(call, now) {
  const length = (call.end ?? now) - call.start;
  return call.phases.map(({ kind, from, to = length, fallback }) =>
    html("i", {
      class: fallback ? `${kind} fallback` : kind,
      style: { left: percent(from, length), width: percent(to - from, length) },
    }));
}

function updateBar(bar, { call, lane }, since, now) {
  const { record } = call;
  bar.style.left = percent(call.start - since, now - since);
  bar.style.width = percent((call.end ?? now) - call.start, now - since);
  bar.style.setProperty("--lane", lane);
  redraw(bar, record ?? now, () => {
    bar.title = bar.ariaLabel = describe(call);
    bar.dataset.outcome = record?.outcome ?? "running";
    return [...phaseBars(call, now), record?.cache_break && html("i", { class: "mark" })];
  });
}

function updateRow(row, { bars }, since, now) {
  const track = row.lastElementChild;
  track.style.setProperty("--lanes", 1 + Math.max(...bars.map(({ lane }) => lane)));
  reconcile(track, bars, {
    key: ({ call }) => call.id,
    create: ({ call }) => html("button", { type: "button", class: "bar", "data-call": call.id }),
    update: (bar, item) => updateBar(bar, item, since, now),
  });
}

export function drawTimeline(calls, now) {
  const span = byId("span").value * 1000 || fittingSpan(calls, now);
  reconcile(byId("timeline"), rowsOf(calls, now - span), {
    key: ({ agent }) => agent,
    create: ({ agent }) =>
      html("div", { class: "row" }, html("bdi", { class: "name", title: agent }, agent), html("div", { class: "track" })),
    update: (row, item) => updateRow(row, item, now - span, now),
  });
  redraw(byId("axis"), span, () =>
    Array.from({ length: TICKS + 1 }, (_, tick) =>
      html("span", {}, html("span", {}, tick === TICKS ? "now" : `−${duration(span * (1 - tick / TICKS))}`))));
}
