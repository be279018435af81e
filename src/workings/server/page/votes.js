// Each attempt at a question, with its program and its repairs.

import { clipped, count, h } from "./dom.js";
import { listing, looseFindings } from "./listing.js";
import { answerText, answerView } from "./values.js";
import { plain, strategyMeaning, strategyName } from "./wording.js";

/** A run that is still going has no `layouts` yet. */
export const votes = (candidates, layouts = [], chosen = null) =>
  h(
    "ol.votes",
    {},
    candidates.map((candidate, at) => h("li", {}, vote(candidate, layouts[at], at === chosen))),
  );

function vote(candidate, layout, isChosen) {
  const { answer, error, needs, repairs, findings, strategy } = candidate;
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
      h("span.strategy", {}, strategyName(strategy)),
      answer
        ? h("span.cast", {}, clipped(answerText(answer), 48))
        : h("span.faint", {}, clipped(needs ? `Needs ${needs}` : plain(error?.message ?? "No answer"), 80)),
      tags.map((tag) => tag && h("span.tag", {}, tag)),
    ),
    strategyMeaning(strategy) && h("p.faint", {}, strategyMeaning(strategy)),
    layout?.repairs.map(repairView),
    candidate.reasoning && h("p.prose", {}, candidate.reasoning),
    candidate.program && listing(candidate, layout),
    layout?.tables.length > 0 && answerView(answer, layout),
    looseFindings(candidate),
  );
}

const repairView = (repair, at) =>
  h(
    "details.repair",
    {},
    h("summary", {}, `Repair ${at + 1}: what was sent back`),
    repair.program ? listing(repair) : h("pre.printed", { tabIndex: 0 }, repair.reply),
    h("p.faint", {}, "The model was told:"),
    h("pre.printed", { tabIndex: 0 }, repair.message),
  );
