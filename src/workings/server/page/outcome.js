// What a run came to: its answer and how far to trust it, or why there is none and how to go on.

import { begin, href } from "./address.js";
import { download } from "./api.js";
import { citationsView } from "./citations.js";
import { asFact, suggest } from "./composer.js";
import { button, form, h } from "./dom.js";
import { resultView } from "./history.js";
import { looseFindings } from "./listing.js";
import { state } from "./state.js";
import { answerView, artifactView, figure } from "./values.js";

export function outcomeView(sheet) {
  const { view, review } = sheet;
  const stands = view?.answer && (!review || view.review.accepts);
  const trust = !review && !view?.needs && view?.standing;
  return [
    h("div.verdict", {}, h("div", {}, headline(sheet, stands)), trust && standing(trust)),
    stands && view.summary && h("p.prose.summary", {}, view.summary),
    stands && citationsView(sheet),
    sheet.retry && retryLink(sheet),
    sheet.original && origin(sheet),
    sheet.original?.is_overruled &&
      sheet.original.relation === "replayed" &&
      h("p.problem", {}, "This program's answer was found wrong in the original run's review."),
    stands && view.explanation && h("p.prose", {}, view.explanation),
    view && [looseFindings(view), view.assumptions.map((assumption) => h("p.remark", {}, `Assumed: ${assumption}`))],
    view && state.info.store && view.artifacts.map((artifact) => artifactView(view, artifact)),
    stands && state.info.store && downloads(view),
    !review && wayOn(sheet),
  ];
}

function headline({ status, view, own_leader: leader }, stands) {
  const review = view?.review;
  const title = (text) => h(`p.outcome.${review?.decision ?? status}`, {}, text);
  if (!view)
    return [
      title("Stopped"),
      h("p", {}, "It ended before it had an answer, unless it is still going in another program."),
    ];
  const stamp = review && h("p.stamp", {}, review.stamp);
  const own = (view.votes[leader] ?? view).answer;
  const overruled = own && h("p.faint", {}, "The program gave ", h("s", {}, own.brief), ".");
  if (stands) return [answerView(view.answer), stamp];
  if (review) return [review.correction ? [figure(review.correction), stamp] : title(review.stamp), overruled];
  return [title(view.headline), !view.needs && h("p", {}, view.cause)];
}

const standing = ({ text, meaning, is_doubtful: isDoubtful }) =>
  h(`details.standing.${isDoubtful ? "doubtful" : ""}`, {}, h("summary", {}, text), h("p", {}, meaning));

function origin({ original: { id, relation, brief, is_same: isSame, is_deleted: isDeleted }, view }) {
  const link = isDeleted ? "a run that has been deleted" : h("a", { href: href({ view: id }) }, "the original run");
  const opening = {
    replayed: "A rerun of ",
    edited: [h("b", {}, "Edited program"), ", from "],
    retried: "Asked again after ",
  };
  const change = isSame ? "the same answer" : brief === view?.answer?.brief ? "other figures" : brief;
  return h("p.origin", {}, opening[relation], link, brief && view?.answer?.brief ? `, which gave ${change}.` : ".");
}

const retryLink = ({ retry, view }) =>
  h(
    "p.retry",
    {},
    h("a", { href: href({ view: retry.id }) }, view?.needs ? "Asked again with the fact" : "Asked again"),
    " ",
    retry.status !== "unfinished" && resultView(retry),
  );

const downloads = ({ id, answer }) =>
  h(
    "div.links",
    {},
    button("quiet.link", "Save as a workbook", () => download(`runs/${id}/answer.xlsx`, `answer-${id}.xlsx`)),
    answer.is_table &&
      button("quiet.link", "Save as CSV", () => download(`runs/${id}/answer.csv`, `answer-${id}.csv`)),
  );

function wayOn(sheet) {
  const { id, status, question, original, context, files, view } = sheet;
  const isRerun = original && original.relation !== "retried";
  if (!question || isRerun) return null;
  // With no store, asking again is a new question, which could make the same calls again.
  if (!state.info.store && (!view || sheet.has_effects)) return null;
  const askAgain = (fact) =>
    state.info.store
      ? begin(`runs/${id}/retry`, { fact })
      : begin("ask", {
          question: [question, fact].join("\n").trim(),
          context,
          schema_only: sheet.schema_only || null,
          data: files.map((file) => `${file.upload_id}`),
        });
  if (view?.needs) {
    const fact = h("input", { required: true });
    const label = h("label.fact", {}, `The model asks for: ${view.needs}`, fact);
    return form(async () => askAgain(asFact(view.needs, fact.value)), label, [
      h("button.primary", {}, "Go on"),
    ]);
  }
  if (!["failed", "unfinished"].includes(status)) return null;
  return form(
    () => askAgain(),
    [],
    [h("button.primary", {}, "Ask again"), button("", "Change the question", () => suggest(question))],
  );
}
