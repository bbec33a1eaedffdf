// Holds the page's state, and draws it a few times a second while it is in sight.

import { Calls } from "./calls.js";
import { drawDetail } from "./detail.js";
import { byId, keepOneTabStop, onArrowKey } from "./dom.js";
import { follow } from "./feed.js";
import { drawSessions } from "./sessions.js";
import { drawSpend } from "./spend.js";
import { drawTimeline } from "./timeline.js";
import { drawStatus } from "./totals.js";

const FRAME_MS = 250;

const calls = new Calls();
let status = null;
let selected = null;
let connected = false;
let paused = false;
let shown = { calls: [], now: 0 };

function draw() {
  if (!status || document.hidden) return;
  if (connected && !paused) {
    shown = { calls: calls.all(), now: Date.now() };
    byId("empty").hidden = shown.calls.length > 0;
    byId("views").hidden = shown.calls.length === 0;
    drawStatus(status);
    drawSpend(shown.calls, calls.revision);
    drawSessions(shown.calls);
  }
  if (!paused) drawTimeline(shown.calls, shown.now);
  drawSelection();
}

function drawSelection() {
  drawDetail(shown.calls.find((call) => call.id === selected), shown.now);
  for (const button of document.querySelectorAll("[data-call]")) button.classList.toggle("selected", button.dataset.call === selected);
  document.querySelectorAll("[role=group]").forEach(keepOneTabStop);
}

function select(id) {
  selected = id;
  drawSelection();
}

function showConnection(text) {
  connected = text === "live";
  byId("connection").classList.toggle("live", connected);
  if (byId("connection").textContent !== text) byId("connection").textContent = text;
}

for (const type of ["focusin", "click"]) {
  document.addEventListener(type, ({ target }) => {
    const button = target.closest("[data-call]");
    if (button) select(button.dataset.call);
  });
}
document.addEventListener("keydown", (event) => (event.key === "Escape" ? select(null) : onArrowKey(event)));
byId("close").addEventListener("click", () => select(null));
byId("span").addEventListener("change", () => drawTimeline(shown.calls, shown.now));
byId("pause").addEventListener("click", ({ target }) => {
  paused = !paused;
  target.ariaPressed = paused;
});
byId("how").textContent = `eval "$(sidecar env --url ${location.origin})"\nclaude    # or gemini, opencode, or any program that uses an SDK`;

setInterval(draw, FRAME_MS);
follow({
  onHistory: (records, skew) => calls.reset(records, skew),
  onEvent: (event) => calls.apply(event, Date.now()),
  onStatus: (latest) => {
    status = latest;
    showConnection("live");
  },
  onLost: showConnection,
});
