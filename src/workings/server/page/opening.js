// What a run was asked: the conversation before it, its question and its context.

import { href } from "./address.js";
import { h, row } from "./dom.js";
import { resultView } from "./history.js";

export function openingRows({ question, context, earlier }) {
  const turn = (run) => h("li", {}, h("a", { href: href({ view: run.id }) }, run.question), resultView(run));
  const document = (text) =>
    h("details.context", {}, h("summary", {}, text.slice(0, 200)), h("pre.printed", { tabIndex: 0 }, text));
  return [
    row("Earlier", earlier.length > 0 && h("ol.turns", {}, earlier.map(turn))),
    row("Question", question && h("h2", {}, question)),
    row("Context", context.map(document)),
  ];
}
