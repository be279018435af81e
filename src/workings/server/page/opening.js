// What a run was asked: the conversation before it, its question, its context and the earlier values it used.

import { href } from "./address.js";
import { paged } from "./citations.js";
import { clipped, h, row } from "./dom.js";
import { resultView } from "./history.js";

export function openingRows({ question, earlier }) {
  const turn = (run) =>
    run.relation === "remnant"
      ? h("li.faint", {}, "A deleted question, whose variables are still used")
      : h("li", {}, h("a", { href: href({ view: run.id }) }, run.question), resultView(run));
  return [
    row("Earlier", earlier.length > 0 && h("ol.turns", {}, earlier.map(turn))),
    row("Question", question && h("h2", {}, question)),
  ];
}

export function givenRows({ context, document_names: names, view }) {
  const document = (text, at) => {
    const summary = h("summary", {}, names[at] || text.slice(0, 200));
    return h("details.context", {}, summary, h("pre.printed", { tabIndex: 0 }, paged(text)));
  };
  const used = ({ name, brief }) => h("li", {}, h("code", {}, name), ` = ${clipped(brief, 200)}`);
  return [
    row("Context", context.map(document)),
    row("Reused", view?.earlier_values.length > 0 && h("ul.used", {}, view.earlier_values.map(used))),
  ];
}
