// The question box and its options.

import { byId, h, reporting, toggle } from "./dom.js";

const form = byId("composer");
const question = byId("question");
const fields = form.elements;

export function setUpComposer(info, ask) {
  fields.strategy.append(...info.strategies.map((name) => h("option", {}, name)));
  fields.samples.max = fields.samples.placeholder = info.limits.samples;
  fields.min_confidence.min = fields.min_confidence.placeholder = +(info.min_confidence * 100).toFixed(6);

  const showOptions = (open) => (byId("options").hidden = !toggle(byId("show-options"), open));
  byId("show-options").onclick = () => showOptions();
  byId("options").addEventListener("invalid", () => showOptions(true), true);
  byId("options").oninput = countOptions;
  countOptions();

  form.onsubmit = reporting(async (event) => {
    event.preventDefault();
    if (byId("ask").hidden || !question.value.trim()) return;
    showOptions(false);
    const body = chosen();
    question.value = "";
    try {
      await ask(body);
    } catch (error) {
      question.value ||= body.question;
      throw error;
    }
  });
  question.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  for (const example of byId("examples").querySelectorAll("button")) {
    example.onclick = () => {
      question.value = example.querySelector("span").textContent;
      question.focus();
    };
  }
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
    event.preventDefault();
    question.focus();
  });
}

/** Offers Stop in place of Ask, until it is called with nothing. */
export function offerStop(stop) {
  byId("ask").hidden = Boolean(stop);
  Object.assign(byId("stop"), { hidden: !stop, onclick: stop });
}

/** Options last from one question to the next, so their number shows while they are folded away. */
function countOptions() {
  const isSet = (field) => (field.type === "checkbox" ? field.checked : field.value);
  byId("options-set").textContent = [...byId("options").querySelectorAll("[name]")].filter(isSet).length || "";
}

/** Null leaves an option to the server. */
function chosen() {
  const number = (field, scale = 1) => (field.value ? field.valueAsNumber / scale : null);
  return {
    question: question.value.trim(),
    strategy: fields.strategy.value || null,
    samples: number(fields.samples),
    min_confidence: number(fields.min_confidence, 100),
    context: fields.context.value.trim() || null,
    explain: fields.explain.checked || null,
    schema_only: fields.schema_only.checked || null,
  };
}
