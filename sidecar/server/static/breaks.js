// A cache break in words.

import { html } from "./dom.js";
import { tokens, usd, words } from "./format.js";

/** Splits two texts into what they share at each end, and the middle that differs. */
function difference(before, after) {
  const [a, b] = [before, after].map((text) => text.split(/\b/));
  let head = 0;
  let tail = 0;
  const shorter = Math.min(a.length, b.length);
  while (head < shorter && a[head] === b[head]) head++;
  while (tail < shorter - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return [a, b].map((parts) =>
    [parts.slice(0, head), parts.slice(head, parts.length - tail), parts.slice(parts.length - tail)].map((run) => run.join("")));
}

function excerpt({ before, after }) {
  const line = ([head, changed, tail], tag) => html("div", { class: tag }, head, html(tag, {}, changed), tail);
  const [removed, added] = difference(before, after);
  return html("div", { class: "excerpt" }, line(removed, "del"), line(added, "ins"));
}

/** Explains one break, or several with the same cause and place. */
export function explain(breaks) {
  const { cause, where, culprit, fix, excerpt: texts } = breaks.at(-1);
  const sum = (field) => breaks.reduce((total, each) => total + each[field], 0);
  const cost = breaks.every((each) => each.cost_usd == null) ? null : sum("cost_usd");
  return html("div", { class: "break" },
    html("p", {},
      html("i", { class: "mark" }),
      html("b", {}, words(cause)),
      where && html("code", {}, where),
      culprit && html("span", {}, words(culprit)),
      html("span", { class: "figures" }, `${breaks.length > 1 ? `${breaks.length} times · ` : ""}${tokens(sum("tokens"))} tokens · ${usd(cost)}`)),
    texts && excerpt(texts),
    fix && html("p", { class: "muted" }, fix));
}
