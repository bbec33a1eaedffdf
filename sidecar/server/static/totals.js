// What /status says: the totals since the start, and each domain's queue and circuit.

import { byId, html, redraw, table } from "./dom.js";
import { count, duration, plural, route, share, tokens, usd, words } from "./format.js";

const MAX_DOMAINS = 8;
const CIRCUIT_RANK = { open: 0, half_open: 1, closed: 2 };

const tile = (label, value, note, tone = "") =>
  html("div", { class: `card ${tone}` }, html("dt", {}, label), html("dd", { class: "value" }, value), html("dd", {}, note));

function spendNote(spend) {
  const apart = [
    spend.subscription_usd && `${usd(spend.subscription_usd)} covered by a plan`,
    spend.unpriced_calls && plural(spend.unpriced_calls, "unpriced call"),
  ].filter(Boolean);
  return apart.length ? `and ${apart.join(", ")}` : `${tokens(spend.prompt_tokens)} tokens in, ${tokens(spend.output_tokens)} out`;
}

function tiles({ spend, queued, in_flight }) {
  const waiting = Object.entries(queued).filter(([, depth]) => depth);
  const depth = waiting.reduce((sum, [, each]) => sum + each, 0);
  const hits = Math.min(spend.cache_read_tokens, spend.cacheable_tokens);
  return [
    tile("Spend", usd(spend.cost_usd || (spend.unpriced_calls ? null : 0)), spendNote(spend)),
    tile("Lost to cache breaks", usd(spend.cache_break_usd), `in ${plural(spend.cache_breaks, "break")}`, spend.cache_breaks ? "warn" : ""),
    tile("Read from the cache", share(spend.cache_read_tokens, spend.prompt_tokens),
      spend.cacheable_tokens ? `${share(hits, spend.cacheable_tokens)} of cacheable tokens` : "of prompt tokens"),
    tile("Calls", count(spend.calls), `${count(spend.failed_calls)} failed`),
    tile("Recovered", count(spend.recovered_calls), `after ${plural(spend.retries, "retry", "retries")}`, spend.recovered_calls ? "good" : ""),
    tile("In flight", count(in_flight), depth ? `queued: ${waiting.map(([priority, each]) => `${each} ${priority}`).join(", ")}` : "none queued"),
  ];
}

function domains(all) {
  if (!all.length) return html("p", { class: "muted" }, "Nothing is running or queued.");
  const worstFirst = all.toSorted((a, b) => CIRCUIT_RANK[a.circuit] - CIRCUIT_RANK[b.circuit] || route(a).localeCompare(route(b)));
  const rows = worstFirst.slice(0, MAX_DOMAINS).map((domain) => [
    html("bdi", { class: "name", title: route(domain) }, route(domain)),
    count(domain.in_flight),
    count(domain.queued),
    domain.paced_for ? duration(domain.paced_for * 1000) : "–",
    html("span", { class: `pill ${domain.circuit}` }, words(domain.circuit)),
  ]);
  return [
    table(["Model", "In flight", "Queued", "Paced", "Circuit"], rows),
    all.length > MAX_DOMAINS && html("p", { class: "muted" }, `and ${count(all.length - MAX_DOMAINS)} more`),
  ];
}

export function drawStatus(status) {
  const fleet = status.fleet_connected == null ? null : status.fleet_connected ? "fleet connected" : "fleet unreachable";
  const facts = [status.version, `up ${duration(status.uptime * 1000)}`, fleet, status.draining && "draining"];
  byId("process").textContent = facts.filter(Boolean).join(" · ");
  redraw(byId("totals"), JSON.stringify([status.spend, status.queued, status.in_flight]), () => tiles(status));
  redraw(byId("domains"), JSON.stringify(status.domains), () => domains(status.domains));
}
