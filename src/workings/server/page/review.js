// A person's decision on a run that abstained.

import { call } from "./api.js";
import { clipped, h, reporting } from "./dom.js";
import { answerText, isTable } from "./values.js";

const DECIDED = { approve: "Approved", correct: "Corrected to", reject: "Rejected" };

export function reviewView(run, app) {
  if (run.review) {
    const { decision, answer, note } = run.review;
    return [h("p", {}, h("b", {}, DECIDED[decision]), answer && ` ${answer}`), note && h("p.faint", {}, note)];
  }
  const leading = run.candidates[run.leader]?.answer;
  const rivals = new Set(run.candidates.map(({ answer }) => answer && !isTable(answer.value) && answer.text));
  rivals.delete(leading?.text);
  const [typed, note] = [h("input", { maxLength: 10000 }), h("input", { maxLength: 10000 })];
  const problem = h("p.problem", { role: "alert" });
  const decide = reporting(async (decision, answer) => {
    await call(`runs/${run.id}/review`, { json: { decision, answer, note: note.value || null } });
    await app.reviewed(run);
  }, problem);
  const correct = () => decide("correct", typed.value.trim());
  const choice = (style, label, onclick) => h(`button.${style}`, { type: "button", onclick }, label);
  typed.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && correct());
  return h(
    "div.review",
    {},
    h("div.fields", {}, h("label", {}, "The right answer, if it is another", typed), h("label", {}, "Note", note)),
    problem,
    h(
      "div.actions",
      {},
      leading && choice("primary", `Approve ${clipped(answerText(leading), 24)}`, () => decide("approve")),
      [...rivals].map((text) => text && choice("", `Choose ${clipped(text, 24)}`, () => decide("correct", text))),
      choice("", "Save correction", correct),
      choice("", "Reject", () => decide("reject")),
    ),
  );
}
