// The list of runs, and the queue of those that await review.

import { call } from "./api.js";
import { byId, fill, h, reporting } from "./dom.js";

const PAGE = 40;
const STATES = { abstained: "abstained", failed: "failed", unfinished: "not finished" };
let showsQueue = false;
let shown = [];

export function setUpHistory() {
  for (const [id, isQueue] of [["show-history", false], ["show-queue", true]]) {
    byId(id).onclick = reporting(() => {
      showsQueue = isQueue;
      return refreshHistory();
    });
  }
  byId("older").onclick = reporting(async () => draw(shown, await page(showsQueue, shown.length)));
}

/** Resolves to the newest runs that await review. */
export async function refreshHistory() {
  const [all, queue] = await Promise.all([page(false), page(true)]);
  byId("show-history").ariaPressed = String(!showsQueue);
  byId("show-queue").ariaPressed = String(showsQueue);
  byId("queue-size").textContent = queue.length === PAGE ? `${PAGE}+` : queue.length || "";
  draw([], showsQueue ? queue : all);
  return queue;
}

export const isReviewing = () => showsQueue;

export function markCurrent() {
  for (const link of byId("runs").querySelectorAll("a")) link.ariaCurrent = String(link.hash === location.hash);
}

const page = async (queued, offset = 0) => (await call(`runs?limit=${PAGE}&offset=${offset}&queued=${queued}`)).runs;

function draw(earlier, added) {
  // A run that began meanwhile shifts the pages, so one can come twice.
  shown = [...new Map([...earlier, ...added].map((run) => [run.id, run])).values()];
  const empty = showsQueue ? "Nothing is waiting. A run comes here when it abstains." : "Your runs will be listed here.";
  fill(byId("runs"), shown.length ? shown.map(entry) : h("li.faint", {}, empty));
  byId("older").hidden = added.length < PAGE;
  markCurrent();
}

function entry({ id, question, status, answer, created }) {
  const date = new Date(created);
  const when = date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString([], { timeStyle: "short" })
    : date.toLocaleDateString([], { day: "numeric", month: "short" });
  const link = h(
    "a",
    { href: `#${id}` },
    h("span.asked", {}, question),
    h(`span.result.${status}`, {}, STATES[status] ?? (answer?.includes("\n") ? "answered" : `= ${answer}`)),
    h("time", { dateTime: created }, when),
  );
  return h("li", {}, link);
}
