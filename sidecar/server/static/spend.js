// Running totals over the calls that the page holds.

import { MAX_CALLS } from "./calls.js";
import { byId, html, redraw, svg } from "./dom.js";
import { clock, count, usd } from "./format.js";

const billedAs = (billing) => (record) =>
  record.cost_usd && record.attempts.reduce((sum, attempt) => sum + ((attempt.billing ?? record.billing) === billing ? attempt.cost_usd : 0), 0);

const SERIES = [
  { kind: "billed", label: "spent", of: billedAs("api") },
  { kind: "plan", label: "covered by a plan", of: billedAs("subscription") },
  { kind: "lost", label: "lost to breaks", of: (record) => record.cache_break?.cost_usd },
];

function roundUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 3, 4, 6, 8, 10].find((step) => step * magnitude >= value) * magnitude;
}

function accumulate(calls, series) {
  let total = 0;
  const points = calls.map(({ end, record }) => [end, (total += series.of(record) || 0)]);
  return { ...series, points, total };
}

function chart(series, from, to) {
  const top = roundUp(Math.max(...series.map(({ total }) => total)));
  const shapes = series.flatMap(({ kind, points }) => {
    const steps = points.map(([time, total]) => `H${(100 * (time - from)) / (to - from || 1)}V${100 - (100 * total) / top}`);
    const line = `M0 100${steps.join("")}H100`;
    return [svg("path", { class: `area ${kind}`, d: `${line}V100Z` }), svg("path", { class: `line ${kind}`, d: line })];
  });
  const label = series.map(({ label, total }) => `${usd(total)} ${label}`).join(", ");
  return [
    html("div", { class: "scale" }, [top, top / 2, 0].map((value) => html("span", {}, usd(value)))),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, shapes),
  ];
}

export function drawSpend(calls, revision) {
  redraw(byId("spend"), revision, () => {
    const ended = calls.filter((call) => call.record).sort((a, b) => a.end - b.end);
    const series = SERIES.map((each) => accumulate(ended, each)).filter(({ total }) => total > 0);
    byId("spend-legend").replaceChildren(
      ...series.map(({ kind, label, total }) => html("li", {}, html("i", { class: kind }), `${usd(total)} ${label}`)));
    if (!series.length) return html("p", { class: "muted" }, "No priced call has finished yet.");
    const [from, to] = [ended[0].start, ended.at(-1).end];
    const middle = ended.length < MAX_CALLS ? clock((from + to) / 2) : `the last ${count(MAX_CALLS)} calls`;
    const times = [clock(from), middle, clock(to)].map((text) => html("span", {}, text));
    return [...chart(series, from, to), html("div", { class: "times" }, times)];
  });
}
