// Shows the view that the address names, and nothing else.

import { go } from "./address.js";
import { call, events } from "./api.js";
import { byId, clipped, fill, h, reporting } from "./dom.js";
import { liveSheet } from "./live.js";
import { recipesView } from "./recipes.js";
import { sheetView } from "./sheet.js";
import { runsChanged, state, update, watch } from "./state.js";

const stage = byId("stage");
let shown = null;
let leaving = new AbortController();

export function setUpStage() {
  watch(["address"], () => state.address.view === shown || open());
}

/** Starts a run that outlives this page, and shows it. */
export async function begin(path, body, signal) {
  const from = state.address.view;
  const { id } = await call(path, { json: { ...body, background: true }, signal });
  runsChanged();
  // Someone who has moved on meanwhile finds it in the history.
  if (state.address.view === from) go({ view: id });
}

/** Shows the run again, as the server now has it. */
export async function refresh(id) {
  runsChanged();
  if (id === shown) await show(id, newVisit());
}

async function open() {
  const view = (shown = state.address.view);
  const visit = newVisit();
  const problem = h("p.problem", { role: "alert" });
  byId("problem").textContent = "";
  document.title = view === "recipes" ? "Recipes · Workings" : "Workings";
  update({ sheet: null });
  scrollTo(0, 0);
  if (!view) return fill(stage), byId("question").focus();
  if (view === "recipes") return fill(stage, recipesView());
  const retry = h("button", { type: "button", onclick: open, hidden: true }, "Try again");
  fill(stage, h("div.opening", {}, problem, retry));
  await reporting(() => show(view, visit), problem)();
  retry.hidden = false;
  if (problem.textContent && !visit.aborted) {
    update({ sheet: { status: "missing", earlier: [] } });
    stage.replaceChildren(problem.parentNode);
  }
}

function newVisit() {
  leaving.abort();
  leaving = new AbortController();
  update({ visit: leaving.signal });
  return leaving.signal;
}

async function show(id, signal) {
  const path = `runs/${encodeURIComponent(id)}`;
  let sheet = await call(`${path}/sheet`, { signal });
  document.title = `${clipped(sheet.question ?? "Program", 60)} · Workings`;
  if (sheet.status === "running") {
    const live = liveSheet(sheet);
    place(sheet, live.element);
    for await (const event of events(`${path}/live`, signal)) live.update(event);
    sheet = await call(`${path}/sheet`, { signal });
    runsChanged();
    byId("announcer").textContent = sheet.run?.answer ? `Answer: ${sheet.layout.brief}` : "There is no answer.";
  }
  place(sheet, sheetView(sheet));
}

function place(sheet, element) {
  const isTyping = byId("composer").contains(document.activeElement);
  update({ sheet });
  fill(stage, element);
  if (!isTyping) element.focus({ preventScroll: true });
}
