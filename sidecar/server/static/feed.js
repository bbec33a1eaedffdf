// Follows the sidecar, and reconnects. EventSource cannot send the token, so /events is read with fetch.

import { MAX_CALLS } from "./calls.js";

const POLL_MS = 500;
const RECONNECT_MS = 1500;
const CLOCK_TOLERANCE_MS = 2000; // the Date header counts whole seconds

const token = new URLSearchParams(location.search).get("key");
const headers = token ? { "x-sidecar-token": token } : {};
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

class Refused extends Error {}

async function get(path, signal) {
  const response = await fetch(path, { headers, signal, cache: "no-store" });
  if (response.status === 401 || response.status === 403) throw new Refused();
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response;
}

async function readEvents(response, onEvent) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) onEvent(JSON.parse(line.slice("data:".length)));
  }
}

async function pollStatus(signal, onStatus) {
  for (;;) {
    onStatus(await (await get("/status", signal)).json());
    await sleep(POLL_MS);
  }
}

/** How far this machine's clock is ahead of the sidecar's. */
function skewOf(response) {
  const skew = Date.now() - Date.parse(response.headers.get("date"));
  return Math.abs(skew) > CLOCK_TOLERANCE_MS ? skew : 0;
}

async function connect(signal, { onHistory, onEvent, onStatus }) {
  const events = await get("/events", signal); // first, so that no call ends unseen between the two
  const history = await get(`/calls?limit=${MAX_CALLS}`, signal);
  onHistory((await history.json()).data, skewOf(history));
  await Promise.race([readEvents(events, onEvent), pollStatus(signal, onStatus)]);
}

export async function follow(handlers) {
  for (;;) {
    const connection = new AbortController();
    const error = await connect(connection.signal, handlers).catch((caught) => caught);
    connection.abort();
    handlers.onLost(error instanceof Refused ? "refused: open /ui?key=TOKEN" : "reconnecting");
    await sleep(RECONNECT_MS);
  }
}
