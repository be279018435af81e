// A run that has ended, row by row.

import { go, href } from "./address.js";
import { call, download, request, save } from "./api.js";
import { button, h, notes, row } from "./dom.js";
import { givenRows, openingRows } from "./opening.js";
import { outcomeView } from "./outcome.js";
import { rerunViews } from "./rerun.js";
import { reviewView } from "./review.js";
import { withSourceRows } from "./source-rows.js";
import { runsChanged, state } from "./state.js";
import { votes } from "./votes.js";

const MARKS = new Map([
  [true, ["passed", "✓"]],
  [false, ["doubted", "!"]],
  [null, ["", "–"]],
]);

/** `refresh` shows the run again, once a verdict has changed it. */
export function sheetView(sheet, refresh) {
  const { files, program } = rerunViews(sheet);
  const given = [row("Files", files), givenRows(sheet)];
  return h(
    "article.sheet",
    { tabIndex: -1, ariaLabel: "Run" },
    openingRows(sheet),
    withSourceRows(sheet, row("Answer", outcomeView(sheet))),
    sheet.view ? finishedRows(sheet, given, program, refresh) : given,
    row("Record", record(sheet)),
  );
}

function finishedRows(sheet, given, program, refresh) {
  const { view } = sheet;
  const review = row("Review", state.info.store && reviewView(sheet, refresh));
  const isPressing = sheet.status === "abstained" || sheet.review;
  return [
    isPressing && review,
    given,
    row("Looks", view.looks.length > 0 && view.looks.map(look)),
    row("Workings", view.reasoning && h("p.prose", {}, view.reasoning), program),
    row("Printed", view.printed && h("pre.printed", { tabIndex: 0 }, view.printed)),
    row("Votes", view.votes.length > 0 && votes(view.votes, sheet.attempts)),
    row("Checks", view.checks.length > 0 && checks(view.checks)),
    row("Notes", notes(view.notes)),
    !isPressing && review,
  ];
}

function checks(views) {
  const marks = views.map(({ title, passed, result }) => {
    const [tone, sign] = MARKS.get(passed);
    return h("span", {}, h(`span.mark.${tone}`, { role: "img", ariaLabel: result }, sign), title);
  });
  const details = views.map(({ title, detail }) => `${title}: ${detail}`);
  return h("details.checks", {}, h("summary", {}, marks), notes(details));
}

function record({ id, view, can_be_followed: stands }) {
  const facts = [id, view?.model, ...(view?.spent ?? [])];
  async function remove() {
    if (!confirm("Delete this run, with its trail and any file that only it has read? Later runs go on working.")) return;
    await request(`runs/${id}`, { method: "DELETE" });
    for (const draft of ["program", "review"]) state.drafts.delete(`${id} ${draft}`);
    runsChanged();
    if (state.address.view === id) go({ view: "" }, { replace: true });
  }
  async function saveFunction() {
    const { recipe } = await call("recipes/function", { json: { run: id } });
    save(recipe, `run_${id}.toml`);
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
        stands && button("quiet", "Save as a function", saveFunction),
        view && button("quiet", "Save for an auditor", () => download(`runs/${id}/record.html`, `record-${id}.html`)),
        button("quiet", "Save trail", () => download(`runs/${id}/events`, `${id}.json`)),
        button("quiet", "Delete", remove),
      ),
  );
}

const look = ({ program, output }, at) =>
  h(
    "details.look",
    {},
    h("summary", {}, `Look ${at + 1} at the data, before answering`),
    [program, output].map((text) => h("pre.printed", { tabIndex: 0 }, text)),
  );
