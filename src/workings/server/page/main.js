// What the page shows, and what each action leads to. The address holds the open run's id.

import { call, events } from "./api.js";
import { offerStop, setUpComposer } from "./composer.js";
import { byId, clipped, fill, reporting, toggle } from "./dom.js";
import { foldFiles, setUpFiles, withFiles } from "./files.js";
import { isReviewing, markCurrent, refreshHistory, setUpHistory } from "./history.js";
import { liveSheet } from "./live.js";
import { sheet } from "./sheet.js";
import "./theme.js";

const stage = byId("stage");
const app = { info: null, rerun, reviewed, deleted };

async function ask(body) {
  const live = liveSheet(body.question);
  const stopper = new AbortController();
  offerStop(() => stopper.abort());
  foldFiles();
  go("");
  fill(stage, live.element);
  try {
    const run = await withFiles(async (data) => {
      for await (const event of events("ask", { ...body, data }, stopper.signal)) {
        if (event.type === "finished") return event.run;
        live.update(event);
      }
      throw new Error("The server stopped before it had an answer.");
    });
    // Someone who has opened another run meanwhile finds this one in the history.
    if (live.element.isConnected) show(run);
  } finally {
    live.element.remove();
    offerStop(null);
    await refreshHistory();
  }
}

async function rerun(run, program) {
  if (app.info.store) {
    const replay = await withFiles(() => call(`runs/${run.id}/replay`, { json: { program } }));
    show(replay, replay).focus();
  } else {
    show(await withFiles((data) => call("exec", { json: { program, language: run.language, data } }))).focus();
  }
  await refreshHistory();
}

async function reviewed(run) {
  const [next] = await refreshHistory();
  await open(((isReviewing() && next) || run).id);
}

async function deleted() {
  go("");
  await Promise.all([open(""), refreshHistory()]);
}

function show(run, comparison) {
  if (app.info.store) go(run.id);
  document.title = `${clipped(run.question ?? "Program", 60)} · Workings`;
  byId("announcer").textContent = run.answer ? `Answer: ${clipped(run.answer.text, 200)}` : `The run ${run.status}.`;
  return fill(stage, sheet(run, app, comparison)).firstChild;
}

async function open(id) {
  toggle(byId("menu"), false);
  go(id);
  if (!id) {
    document.title = "Workings";
    fill(stage);
    return byId("question").focus();
  }
  const run = await call(`runs/${encodeURIComponent(id)}`);
  if (location.hash !== `#${id}`) return;
  show(run).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function go(id) {
  if (location.hash.slice(1) !== id) history.pushState(null, "", `#${id}`);
  markCurrent();
}

async function start() {
  app.info = await call("info");
  byId("model").textContent = app.info.model;
  byId("menu").onclick = () => toggle(byId("menu"));
  byId("runs").addEventListener("click", () => toggle(byId("menu"), false));
  setUpComposer(app.info, ask);
  setUpFiles(app.info);
  setUpHistory();
  const follow = reporting(() => open(location.hash.slice(1)));
  addEventListener("hashchange", follow);
  await Promise.all([follow(), refreshHistory()]);
}

reporting(start)();
