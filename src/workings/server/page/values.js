// A program's values and files.

import { download, request } from "./api.js";
import { button, count, h } from "./dom.js";

const ROWS_SHOWN = 200;
const IMAGE = /^image\/(png|jpeg|gif|webp|svg\+xml)$/;

export const isTable = (value) =>
  Array.isArray(value?.columns) && Array.isArray(value.rows) && value.rows.every(Array.isArray);

/** A value on one line, rounded as the answer's own text is. */
export function valueText(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return String(Number.isInteger(value) ? value : +value.toPrecision(12));
  if (typeof value === "string") return value;
  if (isTable(value)) return `${count(value.rows.length, "row")} × ${count(value.columns.length, "column")}`;
  if (Array.isArray(value)) return `[${value.map(valueText).join(", ")}]`;
  return `{${Object.entries(value).map(([key, item]) => `${key}: ${valueText(item)}`).join(", ")}}`;
}

export const answerText = (answer) => (isTable(answer.value) ? valueText(answer.value) : answer.text);

export function answerView(answer) {
  if (isTable(answer.value)) return tableView(answer.value);
  const parts = answer.type === "object" ? Object.entries(answer.value) : [];
  if (parts.some(([, part]) => isTable(part))) {
    return parts.map(([name, part]) => [
      h("p.faint", {}, name),
      isTable(part) ? tableView(part) : figure(valueText(part)),
    ]);
  }
  const isRounded = answer.exact && answer.exact !== answer.text;
  return [figure(answer.text, answer.unit), isRounded && h("p.faint", {}, `Exactly ${answer.exact}`)];
}

export function artifactView(run, { name, media_type: type }) {
  const path = `runs/${run.id}/artifacts/${encodeURIComponent(name)}`;
  const image = IMAGE.test(type) && h("img", { alt: `${name}, drawn by the program` });
  if (image) loadImage(image, path, type).catch(() => image.remove());
  return h("figure", {}, image, button("quiet.link", `Save ${name}`, () => download(path, name)));
}

const figure = (text, unit) =>
  h(`p.figure.${text.length > 24 ? "long" : ""}`, {}, text, unit && h("small", {}, ` ${unit}`));

function tableView({ columns, rows }) {
  const shown = rows.slice(0, ROWS_SHOWN);
  // Decimals and long integers travel as strings.
  const isNumber = (cell) => cell === null || /^-?\d+(\.\d+)?(e[-+]?\d+)?$/.test(cell);
  const kinds = columns.map((_, i) => (shown.every((cells) => isNumber(cells[i])) ? "number" : ""));
  const line = (tag, cells) =>
    h("tr", {}, cells.map((cell, i) => h(`${tag}.${kinds[i] ?? ""}`, {}, cell !== null && valueText(cell))));
  const body = h("tbody", {}, shown.map((cells) => line("td", cells)));
  return [
    h("div.table", { tabIndex: 0 }, h("table", {}, h("thead", {}, line("th", columns)), body)),
    rows.length > shown.length && h("p.faint", {}, `The first ${ROWS_SHOWN} of ${count(rows.length, "row")}.`),
  ];
}

async function loadImage(image, path, type) {
  // An image runs no script, and a data: address has no origin even when opened in its own tab.
  const bytes = await (await request(path)).arrayBuffer();
  const reader = new FileReader();
  reader.onload = () => (image.src = reader.result);
  reader.readAsDataURL(new Blob([bytes], { type }));
}
