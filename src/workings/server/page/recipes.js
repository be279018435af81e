// Recipes: saving answered questions as one, and running one on new files with no model.

import { go, href } from "./address.js";
import { call, save } from "./api.js";
import { button, byId, fill, form, h, notes, row } from "./dom.js";
import { readyIds } from "./files.js";
import { resultView } from "./history.js";
import { keptList } from "./kept.js";
import { keep, recall, runsChanged, state, update, watch } from "./state.js";
import { artifactView, faint, tableView } from "./values.js";

const RUNS_OFFERED = 40;

export async function openRecipe(file) {
  await useRecipe(file.name, await file.text());
  go({ view: "recipes" });
}

export function recipesView() {
  const [running, result, saving] = [h("div.program"), h("div.rows"), h("div.program")];
  if (!state.recipe) update({ recipe: recall("recipe") });
  watch(["recipe", "files"], () => fill(running, state.recipe ? runForm(state.recipe) : invitation()), state.visit);
  watch(["recipe"], () => fill(result, state.recipe?.result && resultRows(state.recipe)), state.visit);
  if (state.info.store)
    saveForm().then(
      (made) => fill(saving, made),
      (error) => fill(saving, h("p.problem", {}, error.message)),
    );
  return [
    h("article.sheet", { ariaLabel: "Run a recipe" }, row("Run", running), result),
    state.info.store && h("article.sheet", { ariaLabel: "Save a recipe" }, row("Saved", savedList()), row("Save", saving)),
  ];
}

function savedList() {
  const use = async ({ id, name }) => {
    await useRecipe(name, (await call(`kept/${id}/recipe`)).recipe);
    scrollTo(0, 0);
  };
  return keptList(["recipe"], use, (lines) => (lines.length ? lines : h("p.faint", {}, "The recipes that you save are listed here.")));
}

/** A result with large reports may not fit, and the recipe is then kept without it. */
const remember = (recipe) => keep("recipe", recipe) || keep("recipe", { ...recipe, result: null });

async function useRecipe(name, text) {
  const recipe = { name, text, ...(await call("recipes/outline", { json: { recipe: text } })) };
  remember(recipe);
  update({ recipe });
}

const opener = (style, label) => button(style, label, () => byId("picker").click());

const invitation = () => [
  h("h2", {}, "Last month's questions, on this month's files"),
  h("p.faint", {}, "A recipe runs saved programs with no model, and first checks that the files are what they expect."),
  h("div.actions", {}, opener("", "Open a recipe")),
];

const tick = (box, ...label) => h("label.tick", {}, box, h("span", {}, label));

const asText = (value) => (typeof value === "object" ? JSON.stringify(value) : value);

function runForm(recipe) {
  const { name, text, questions, inputs, parameters, required } = recipe;
  const entries = inputs.length ? state.files : [];
  // The newest files are ticked, until the user ticks for themselves.
  const isTicked = ({ name }, at) => recipe.ticked?.includes(name) ?? at >= entries.length - inputs.length;
  const onchange = () => {
    recipe.ticked = entries.filter((_, at) => boxes[at].checked).map(({ name }) => name);
    remember(recipe);
  };
  const boxes = entries.map((entry, at) => h("input", { type: "checkbox", checked: isTicked(entry, at), onchange }));
  const chosenRoles = new Map(recipe.roles);
  const chooseRole = (name) => (event) => (recipe.roles = [...chosenRoles.set(name, event.target.value)]);
  const roleOf = ({ name }) =>
    h("select", { ariaLabel: `What ${name} stands in for`, onchange: chooseRole(name) }, [
      h("option", { value: "" }, "By its name and columns"),
      inputs.map((value) => h("option", { value, selected: value === chosenRoles.get(name) }, `In place of ${value}`)),
    ]);
  const roles = inputs.length > 1 ? entries.map(roleOf) : [];
  const typed = (recipe.typed ??= {});
  const field = ([key, value]) =>
    h(
      "label",
      {},
      key,
      h("input", {
        value: typed[key] ?? (required.includes(key) ? "" : asText(value)),
        required: true,
        oninput: (event) => void (typed[key] = event.target.value),
      }),
    );
  const against = h("input", {
    value: recipe.against ?? "",
    oninput: () => (recipe.against = against.value),
    placeholder: "The previous period",
    title: "A file's name, a run's id, or a month such as 2025-06",
  });
  const kinds = recipe.result?.acceptable ?? [];
  const accepts = h("input", { type: "checkbox" });

  async function run() {
    const ticked = entries.filter((_, at) => boxes[at].checked);
    const role = (entry) => roles[entries.indexOf(entry)]?.value;
    const paired = ticked.some(role);
    const files = paired ? inputs.map((input) => ticked.find((entry) => role(entry) === input)) : ticked;
    if (files.includes(undefined) || files.length < ticked.length)
      throw new Error(`Choose one file in place of each of ${inputs.join(" and ")}.`);
    const choices = { against: against.value.trim() || null, accept: accepts.checked ? kinds : [] };
    const json = { recipe: text, data: await readyIds(files), paired, parameters: typed, ...choices };
    update({ recipe: { ...recipe, result: await call("recipes/sheet", { json }) } });
    remember(state.recipe);
    runsChanged();
  }
  const content = [
    h("h2", {}, name),
    notes(questions),
    inputs.length > 0 &&
      h("p", {}, `It reads ${inputs.join(" and ")}. `, entries.length ? "Run it on:" : "Add the new files above."),
    entries.map((entry, at) => h("div.input", {}, tick(boxes[at], entry.name), roles[at] && h("label", {}, "Use", roles[at]))),
    h("div.fields", {}, Object.entries(parameters).map(field), state.info.store && h("label", {}, "Compare with", against)),
    kinds.length > 0 && tick(accepts, "I have looked at the drift below, and the figures are right even so"),
  ];
  return form(run, content, [h("button.primary", {}, "Run the recipe"), opener("quiet", "Open another")]);
}

function resultRows({ name, result: { drift, answers, checks, inputs, reports } }) {
  const report = (ending) => () =>
    save(
      Uint8Array.from(atob(reports[ending]), (c) => c.charCodeAt(0)),
      `${name.replace(/\.toml$/i, "")}.${ending}`,
    );
  return [
    row(
      "Files",
      inputs.map((input) =>
        h(
          "p",
          {},
          h("b", {}, input.given),
          input.given !== input.name && h("span.faint", {}, ` · in place of ${input.name}`),
        ),
      ),
    ),
    row(
      "Drift",
      !answers.length && h("p.outcome.abstained", {}, "Stopped, with no figures"),
      drift.length
        ? drift.map(({ message, stops }) => h(stops ? "p.problem" : "p.remark", {}, message))
        : h("p", {}, "None. The files are as the recipe expects."),
    ),
    row("Checks", notes(checks.map((check) => `Passed: ${check}`))),
    row(
      "Figures",
      answers.map(answerView),
      answers.length > 0 &&
        h(
          "div.links",
          {},
          button("quiet.link", "Save as a workbook", report("xlsx")),
          button("quiet.link", "Save for an auditor", report("html")),
        ),
    ),
  ];
}

function answerView(answer) {
  const { run_id: id, previous_id: previous, compared_with: before, title, tables, artifacts, error, findings } = answer;
  const link = (view, label) => state.info.store && view && h("a.quiet.link", { href: href({ view }) }, label);
  return [
    h("p.prose", {}, title),
    error ? h("p.problem", {}, error.message) : tables.map(tableView),
    tables.length > 0 && faint(before && `Compared with ${before}.`),
    state.info.store && artifacts.map((artifact) => artifactView({ id }, artifact)),
    findings.map(({ message }) => h("p.remark", {}, message)),
    h("div.links", {}, link(id, "Its workings"), link(previous, "The run before")),
  ];
}

async function saveForm() {
  const wanted = state.drafts.get("recipe");
  const pages = await Promise.all(
    [`limit=${RUNS_OFFERED}`, wanted && `search=${wanted}`].filter(Boolean).map((query) => call(`runs?${query}`)),
  );
  const stands = ({ status, review }) => (review ? review.decision === "approve" || review.candidate !== null : status === "answered");
  const runs = [...new Map(pages.flatMap((page) => page.runs).map((run) => [run.id, run])).values()].filter(stands);
  if (!runs.length) return h("p.faint", {}, "Questions that have been answered can be saved here as a recipe.");
  const boxes = runs.map(({ id }) => h("input", { type: "checkbox", checked: id === wanted }));
  const name = h("input", { value: "recipe", required: true, maxLength: 100 });

  async function make() {
    const ids = runs
      .filter((_, at) => boxes[at].checked)
      .map(({ id }) => id)
      .reverse();
    if (!ids.length) throw new Error("Tick the questions to save.");
    const file = `${name.value.replace(/\.toml$/i, "").replace(/[/\\]/g, "-")}.toml`;
    const { recipe } = await call("recipes", { json: { runs: ids, keep_as: file } });
    save(recipe, file);
    runsChanged();
    await useRecipe(file, recipe);
  }
  const choices = runs.map((run, at) =>
    tick(boxes[at], run.question, " ", resultView(run), h("span.faint", {}, ` ${run.files.join(", ")}`)),
  );
  const content = [
    h("h2", {}, "Save questions as a recipe"),
    h("div.choices", {}, choices),
    h("div.fields", {}, h("label", {}, "Name", name)),
  ];
  return form(make, content, [h("button.primary", {}, "Save the recipe")]);
}
