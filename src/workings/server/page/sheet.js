// A finished run. `app` says what the server offers and what happens next.

import { download, request } from "./api.js";
import { button, clipped, count, fill, h, notes, reporting, row } from "./dom.js";
import { listing, looseFindings } from "./listing.js";
import { reviewView } from "./review.js";
import { answerText, answerView, artifactView, isTable } from "./values.js";

const DOUBTFUL_BELOW = 0.7;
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

export function sheet(run, app, comparison) {
  const { store } = app.info;
  const reasoning = run.candidates[run.leader]?.reasoning;
  const printed = run.output.trim() && run.output.trim() !== run.answer?.text;
  return h(
    "article.sheet",
    { tabIndex: -1, ariaLabel: "Run" },
    row("Question", run.question && h("h2", {}, run.question)),
    row(
      "Answer",
      h("div.verdict", {}, h("div", {}, outcome(run)), confidence(run)),
      comparison && compared(comparison),
      run.explanation && h("p.prose", {}, run.explanation),
      looseFindings(run),
      run.assumptions.map((assumption) => h("p.remark", {}, `Assumed: ${assumption}`)),
      store && run.answer?.type === "table" &&
        button("quiet.link", "Save as CSV", () => download(`runs/${run.id}/answer.csv`, "answer.csv")),
      store && run.artifacts.map((artifact) => artifactView(run, artifact)),
    ),
    row("Review", store && (run.status === "abstained" || run.review) && reviewView(run, app)),
    row(
      "Workings",
      reasoning && reasoning !== run.explanation && h("p.prose", {}, reasoning),
      run.program && programView(run, app),
    ),
    row("Printed", printed && h("pre.printed", { tabIndex: 0 }, run.output)),
    row("Votes", run.candidates.length > 0 && votes(run.candidates, run.answer && run.leader)),
    row("Checks", run.report.length > 0 && checks(run.report)),
    row("Notes", notes(run.notes)),
    row("Record", record(run, app)),
  );
}

export const votes = (candidates, chosen) =>
  h("ol.votes", {}, candidates.map((candidate, index) => h("li", {}, vote(candidate, index === chosen))));

function outcome(run) {
  if (run.answer) return answerView(run.answer);
  return [
    h(`p.outcome.${run.status}`, {}, run.status === "failed" ? "No answer" : "Not sure enough to say"),
    h("p", {}, run.reason ?? run.error?.message),
  ];
}

function confidence({ confidence: share, calibrated, status }) {
  if (share === null || status === "failed") return null;
  const gauge = h("div.gauge");
  gauge.style.setProperty("--share", `${share * 100}%`);
  return h(
    `div.confidence.${share < DOUBTFUL_BELOW || status === "abstained" ? "doubtful" : ""}`,
    {},
    h("p", {}, h("b", {}, `${Math.min(Math.round(share * 100), 99)}%`), " confidence"),
    gauge,
    calibrated ? "Calibrated for this model" : "Not calibrated for this model",
  );
}

function compared({ original_id: id, original_answer: before, matches }) {
  const original = h("a", { href: `#${id}` }, "the original run");
  if (matches) return h("p.faint", {}, "The same answer as ", original, ".");
  return h("p.faint", {}, "In ", original, ` it was ${before ? clipped(answerText(before), 80) : "missing"}.`);
}

function programView(run, app) {
  const view = h("div.program");
  const read = () => fill(view, listing(run), button("quiet.link", "Edit and rerun", edit));

  function edit() {
    const rows = Math.min(run.program.split("\n").length + 1, 30);
    const editor = h("textarea.editor", {
      value: run.program, rows, required: true, spellcheck: false, autocapitalize: "off", ariaLabel: "Program",
    });
    const [problem, submit] = [h("p.problem", { role: "alert" }), h("button.primary", {}, "Run")];
    const cancel = () => read().querySelector("button").focus();
    const actions = h("div.actions", {}, submit, button("quiet", "Cancel", cancel));
    const form = h("form", {}, editor, problem, actions);
    form.onsubmit = reporting(async (event) => {
      event.preventDefault();
      submit.disabled = true;
      await app.rerun(run, editor.value).finally(() => (submit.disabled = false));
    }, problem);
    editor.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit.click();
    };
    fill(view, form);
    editor.focus();
  }
  return read();
}

function vote(candidate, isChosen) {
  const { answer, error, needs, repairs, findings } = candidate;
  const tags = [
    isChosen && "chosen",
    repairs > 0 && count(repairs, "repair"),
    findings.length > 0 && count(findings.length, "finding"),
    answer && !candidate.computed && "not computed",
  ];
  return h(
    "details",
    {},
    h(
      "summary",
      {},
      h("span.strategy", {}, candidate.strategy),
      answer
        ? h("span.cast", {}, clipped(answerText(answer), 48))
        : h("span.faint", {}, clipped(needs ? `Needs ${needs}` : (error?.message ?? "No answer"), 80)),
      tags.map((tag) => tag && h("span.tag", {}, tag)),
    ),
    candidate.reasoning && h("p.prose", {}, candidate.reasoning),
    candidate.program && listing(candidate),
    isTable(answer?.value) && answerView(answer),
    looseFindings(candidate),
  );
}

function checks(report) {
  const marks = report.map(({ name, passed }) => {
    const [tone, sign, meaning] = MARKS.get(passed);
    return h("span", {}, h(`span.mark.${tone}`, { role: "img", ariaLabel: meaning }, sign), CHECK_NAMES[name]);
  });
  const details = report.map(({ name, detail }) => `${CHECK_NAMES[name]}: ${detail}`);
  return h("details.checks", {}, h("summary", {}, marks), notes(details));
}

function record(run, app) {
  const { calls, cost } = run.usage;
  const facts = [run.id, run.model, calls && count(calls, "call"), cost && `$${cost.toFixed(4)}`];
  async function remove() {
    if (!confirm("Delete this run, with its trail and its files?")) return;
    await request(`runs/${run.id}`, { method: "DELETE" });
    await app.deleted();
  }
  return h(
    "div.record",
    {},
    h("span", {}, [...facts, `${run.seconds.toFixed(1)} s`].filter(Boolean).join(" · ")),
    app.info.store && h(
      "div",
      {},
      button("quiet", "Save trail", () => download(`runs/${run.id}/events`, `${run.id}.json`)),
      button("quiet", "Delete", remove),
    ),
  );
}
