// A run that has ended, row by row.

import { go, href } from "./address.js";
import { download, request } from "./api.js";
import { button, count, h, notes, row } from "./dom.js";
import { openingRows } from "./opening.js";
import { outcomeView } from "./outcome.js";
import { rerunViews } from "./rerun.js";
import { reviewView } from "./review.js";
import { runsChanged, state } from "./state.js";
import { votes } from "./votes.js";
import { plain } from "./wording.js";

const CHECK_NAMES = {
  parsed: "Parsed",
  ran: "Ran",
  "models-question": "Fits the question",
  grounded: "Grounded",
  contained: "Contained",
};
const MARKS = new Map([
  [true, ["passed", "✓", "passed"]],
  [false, ["doubted", "!", "in doubt"]],
  [null, ["", "–", "not checked"]],
]);

export function sheetView(sheet) {
  const { files, program } = rerunViews(sheet);
  return h(
    "article.sheet",
    { tabIndex: -1, ariaLabel: "Run" },
    openingRows(sheet),
    row("Files", files),
    row("Answer", outcomeView(sheet)),
    sheet.run && finishedRows(sheet, program),
    row("Record", record(sheet)),
  );
}

function finishedRows(sheet, program) {
  const { run } = sheet;
  const reasoning = run.candidates[run.leader]?.reasoning;
  const printed = run.output.trim() && run.output.trim() !== run.answer?.text;
  const review = row("Review", state.info.store && reviewView(sheet));
  const isPressing = sheet.status === "abstained" || sheet.review;
  return [
    isPressing && review,
    row("Workings", reasoning && reasoning !== run.explanation && h("p.prose", {}, reasoning), program),
    row("Printed", printed && h("pre.printed", { tabIndex: 0 }, run.output)),
    row("Votes", run.candidates.length > 0 && votes(run.candidates, sheet.candidates, run.answer && run.leader)),
    row("Checks", run.report.length > 0 && checks(run.report)),
    row("Notes", notes(run.notes.map(plain))),
    !isPressing && review,
  ];
}

function checks(report) {
  const marks = report.map(({ name, passed }) => {
    const [tone, sign, meaning] = MARKS.get(passed);
    return h("span", {}, h(`span.mark.${tone}`, { role: "img", ariaLabel: meaning }, sign), CHECK_NAMES[name]);
  });
  const details = report.map(({ name, detail }) => `${CHECK_NAMES[name]}: ${plain(detail)}`);
  return h("details.checks", {}, h("summary", {}, marks), notes(details));
}

function record({ id, run, can_be_followed: stands }) {
  const { calls, cost } = run?.usage ?? {};
  const facts = [
    id,
    run?.model,
    calls && count(calls, "call"),
    cost && `$${cost.toFixed(4)}`,
    run && `${run.seconds.toFixed(1)} s`,
  ];
  async function remove() {
    if (!confirm("Delete this run, with its trail and its files? Follow-ups to it can then not be rerun.")) return;
    await request(`runs/${id}`, { method: "DELETE" });
    runsChanged();
    if (state.address.view === id) go({ view: "" }, { replace: true });
  }
  return h(
    "div.record",
    {},
    h("span", {}, facts.filter(Boolean).join(" · ")),
    state.info.store &&
      h(
        "div",
        {},
        stands &&
          h(
            "a.quiet",
            { href: href({ view: "recipes" }), onclick: () => state.drafts.set("recipe", id) },
            "Make a recipe",
          ),
        run && button("quiet", "Save for an auditor", () => download(`runs/${id}/record.html`, `record-${id}.html`)),
        button("quiet", "Save trail", () => download(`runs/${id}/events`, `${id}.json`)),
        button("quiet", "Delete", remove),
      ),
  );
}
