// A person's decision on a run that abstained.

import { call } from "./api.js";
import { clipped, h, reporting } from "./dom.js";
import { answerText } from "./values.js";

const DECIDED = { approve: "Approved", correct: "Corrected to", reject: "Rejected" };

export function reviewView(run, app) {
  if (run.review) {
    const { decision, answer, note } = run.review;
    return [h("p", {}, h("b", {}, DECIDED[decision]), answer && ` ${answer}`), note && h("p.faint", {}, note)];
  }
  const leading = run.candidates[run.leader]?.answer;
  const [answer, note] = [h("input", { maxLength: 10000 }), h("input", { maxLength: 10000 })];
  const problem = h("p.problem", { role: "alert" });
  const decide = reporting(async (decision) => {
    const json = { decision, answer: decision === "correct" ? answer.value.trim() : null, note: note.value || null };
    await call(`runs/${run.id}/review`, { json });
    await app.reviewed(run);
  }, problem);
  const choice = (style, label, decision) =>
    h(`button.${style}`, { type: "button", onclick: () => decide(decision) }, label);
  answer.onkeydown = (event) => event.key !== "Enter" || event.isComposing || void decide("correct");
  return h(
    "div.review",
    {},
    h("div.fields", {}, h("label", {}, "The right answer, if it is another", answer), h("label", {}, "Note", note)),
    problem,
    h(
      "div.actions",
      {},
      leading && choice("primary", `Approve ${clipped(answerText(leading), 24)}`, "approve"),
      choice("", "Correct", "correct"),
      choice("", "Reject", "reject"),
    ),
  );
}
