// For each session, a column per turn: its prompt, split into cached and uncached tokens.

import { explain } from "./breaks.js";
import { byId, html, percent, reconcile, redraw } from "./dom.js";
import { plural, share, tokens, usd } from "./format.js";
import { describe } from "./timeline.js";

const MAX_SESSIONS = 12;
const FIRST_ROW = 3; // sessions of one turn show only where there is nothing better
const MAX_TURNS = 48;
const MAX_EXPLAINED = 3;

const sum = (turns, of) => turns.reduce((total, { record }) => total + (of(record) ?? 0), 0);
const usageOf = (record) => record.attempts.at(-1)?.usage ?? record.usage; // a retry does not double a prompt

function promptOf(record) {
  const { input, cache_read, cache_write } = usageOf(record);
  return input + cache_read + cache_write;
}

/** The latest sessions. Those that lost most come first, so that a costly one stays in sight. */
function sessionsOf(calls) {
  const turns = calls.filter(({ record }) => record?.session && record.usage);
  return [...Map.groupBy(turns, ({ record }) => record.session)]
    .map(([id, turns]) => ({ id, turns, lost: sum(turns, (record) => record.cache_break?.cost_usd) }))
    .sort((a, b) => b.lost - a.lost || (b.turns.length > 1) - (a.turns.length > 1) || b.turns[0].start - a.turns[0].start)
    .filter(({ turns }, rank) => turns.length > 1 || turns[0].record.cache_break || rank < FIRST_ROW)
    .slice(0, MAX_SESSIONS);
}

function heading({ id, turns }) {
  const { agent, route } = turns.at(-1);
  const cost = turns.every(({ record }) => record.cost_usd == null) ? null : sum(turns, (record) => record.cost_usd);
  const read = share(sum(turns, (record) => usageOf(record).cache_read), sum(turns, promptOf));
  return [
    html("h3", { class: "name" }, agent),
    html("span", { class: "figures" }, `${plural(turns.length, "turn")} · ${read} cached · ${usd(cost)}`),
    html("p", { class: "name muted", title: id }, html("bdi", {}, route), " · ", html("bdi", {}, id)),
  ];
}

function column(call) {
  const usage = usageOf(call.record);
  const label = `${describe(call)}, ${tokens(usage.cache_read)} of ${tokens(promptOf(call.record))} tokens cached`;
  const parts = { uncached: usage.input, write: usage.cache_write, read: usage.cache_read };
  return html("button", { type: "button", "data-call": call.id, title: label, "aria-label": label },
    call.record.cache_break && html("i", { class: "mark" }),
    Object.entries(parts).map(([kind, size]) => html("i", { class: kind, style: { height: percent(size, promptOf(call.record)) } })));
}

function notes({ turns }) {
  const breaks = turns.map(({ record }) => record.cache_break).filter(Boolean);
  const alike = [...Map.groupBy(breaks, ({ cause, where }) => `${cause} ${where}`).values()];
  const advice = turns.at(-1).record.cache?.advice;
  return [
    alike.length > MAX_EXPLAINED && html("p", { class: "muted" }, "Select a marked turn to see an earlier break."),
    ...alike.slice(-MAX_EXPLAINED).map(explain),
    advice && html("p", { class: "muted" }, advice),
  ];
}

function updateSession(element, session) {
  const [header, columns, footer] = element.children;
  const shown = session.turns.slice(-MAX_TURNS);
  const longest = Math.max(...shown.map(({ record }) => promptOf(record)));
  const version = `${session.turns.length} ${shown.at(-1).id}`;
  redraw(header, version, () => heading(session));
  redraw(footer, version, () => notes(session));
  columns.dataset.top = tokens(longest);
  reconcile(columns, shown, {
    key: (call) => call.id,
    create: column,
    update: (button, { record }) => (button.style.height = percent(promptOf(record), longest)),
  });
}

export function drawSessions(calls) {
  reconcile(byId("sessions"), sessionsOf(calls), {
    key: ({ id }) => id,
    create: () =>
      html("article", {}, html("header"), html("div", { class: "turns", role: "group", "aria-label": "Turns" }), html("footer")),
    update: updateSession,
  });
}
