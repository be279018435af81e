// A program, with each variable's value, each step on rows and each finding on its line.

import { clipped, h } from "./dom.js";
import { valueText } from "./values.js";
import { plain } from "./wording.js";

const VALUE_WIDTH = 44;
// Control characters, and the marks that reorder text so that code reads other than it runs.
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const words = (list) => `\\b(?:${list.split(" ").join("|")})\\b`;
const tokens = (comment, keywords, flags) =>
  new RegExp(
    `(?<comment>${comment}.*)|(?<string>"[^"]*"|'[^']*')` +
      `|(?<keyword>${words(keywords)})|(?<literal>\\b\\d[\\d_]*(?:\\.\\d+)?)|\\w+|[^]`,
    flags,
  );
const PYTHON = tokens(
  "#",
  "and as assert break class continue def elif else except False finally for from if import in is " +
    "lambda None not or pass raise return True try while with yield",
  "g",
);
const SQL = tokens(
  "--",
  "and as asc between by case desc distinct else end from group having in is join left like limit " +
    "not null on or order over select then union when where with",
  "gi",
);

export function listing({ program, language, steps = [], findings = [], scores = [], error }, layout) {
  const lines = program
    .trimEnd()
    .split(/\r?\n/)
    .map((text, index) => {
      const onLine = (item) => item?.line === index + 1;
      const values = steps
        .filter(onLine)
        .map((step) => valueText(step.value))
        .join(", ");
      const remarks = [...findings, error].filter(onLine);
      const state = onLine(error) ? "broken" : remarks.length ? "doubted" : "";
      return h(
        `li.${state}`,
        {},
        h("code", {}, highlighted(text, language === "sql" ? SQL : PYTHON)),
        values && h("span.value", { title: clipped(values, 1000) }, clipped(values, VALUE_WIDTH)),
        scores.filter(onLine).map(({ score }) => h("span.score", {}, `judge ${Math.round(score * 100)}%`)),
        layout?.rows[index + 1]?.map((text) => h("p.row-step", {}, text)),
        remarks.map((remark) => h("p.remark", {}, plain(remark.message))),
      );
    });
  return h("ol.listing", { ariaLabel: "Program" }, lines);
}

/** The findings that `listing` has no line for. */
export function looseFindings({ program, findings }) {
  const lines = program ? program.trimEnd().split("\n").length : 0;
  return findings
    .filter(({ line }) => !line || line > lines)
    .map((finding) => h("p.remark", {}, plain(finding.message)));
}

function highlighted(line, pattern) {
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const pieces = [""];
  for (const { 0: text, groups } of line.replace(UNPRINTABLE, escape).matchAll(pattern)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    if (kind) pieces.push(h(`span.${kind}`, {}, text), "");
    else pieces[pieces.length - 1] += text;
  }
  return pieces;
}
