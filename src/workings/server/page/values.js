// A program's values and files.

import { download, request } from "./api.js";
import { button, count, h } from "./dom.js";

const ROWS_SHOWN = 200;
const PADDED_PLACES = 4;
const IMAGE = /^image\/(png|jpeg|gif|webp|svg\+xml)$/;

export const isTable = (value) =>
  Array.isArray(value?.columns) && Array.isArray(value.rows) && value.rows.every(Array.isArray);

/** To 12 significant digits, or as many more as keep a large amount's cents. */
function numberText(number) {
  const wholeDigits = Math.floor(Math.log10(Math.abs(number))) + 1;
  return String(Number.isInteger(number) ? number : +number.toPrecision(Math.max(12, wholeDigits + 2)));
}

/** A value on one line. */
export function valueText(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return numberText(value);
  if (typeof value === "string") return value;
  if (isTable(value)) return `${count(value.rows.length, "row")} × ${count(value.columns.length, "column")}`;
  if (Array.isArray(value)) return `[${value.map(valueText).join(", ")}]`;
  return `{${Object.entries(value).map(([key, item]) => `${key}: ${valueText(item)}`).join(", ")}}`;
}

export const answerText = (answer) => (isTable(answer.value) ? valueText(answer.value) : answer.display);

export function answerView(answer) {
  if (isTable(answer.value)) return tableView(answer.value);
  const parts = answer.type === "object" ? Object.entries(answer.value) : [];
  if (parts.some(([, part]) => isTable(part))) {
    return parts.map(([name, part]) => [
      h("p.faint", {}, name),
      isTable(part) ? tableView(part) : figure(valueText(part)),
    ]);
  }
  return [figure(answer.display, answer.unit), answer.in_full && h("p.faint", {}, answer.in_full)];
}

export function artifactView(run, { name, media_type: type }) {
  const path = `runs/${run.id}/artifacts/${encodeURIComponent(name)}`;
  const image = IMAGE.test(type) && h("img", { alt: `${name}, drawn by the program` });
  if (image) loadImage(image, path, type).catch(() => image.remove());
  return h("figure", {}, image, button("quiet.link", `Save ${name}`, () => download(path, name)));
}

function figure(text, unit) {
  const tag = `p.figure.${text.length > 24 ? "long" : ""}`;
  const hasWord = unit && text.endsWith(` ${unit}`);
  return hasWord ? h(tag, {}, text.slice(0, -unit.length - 1), h("small", {}, ` ${unit}`)) : h(tag, {}, text);
}

function tableView({ columns, rows }) {
  const shown = rows.slice(0, ROWS_SHOWN);
  const texts = columns.map((_, index) => columnText(shown.map((cells) => cells[index] ?? null)));
  const line = (tag, textAt) =>
    h("tr", {}, texts.map((column, i) => h(`${tag}.${column.isNumeric ? "number" : ""}`, {}, textAt(column, i))));
  const head = h("thead", {}, line("th", (_, i) => valueText(columns[i])));
  const body = h("tbody", {}, shown.map((_, index) => line("td", ({ cells }) => cells[index])));
  return [
    h("div.table", { tabIndex: 0 }, h("table", {}, head, body)),
    rows.length > shown.length && h("p.faint", {}, `The first ${ROWS_SHOWN} of ${count(rows.length, "row")}.`),
  ];
}

/** A column's cells as text. Numbers get trailing zeros, so that their points line up. */
function columnText(values) {
  const cells = values.map((value) => (value === null ? "" : valueText(value)));
  // Judged by their text, because decimals and long integers travel as strings.
  const isNumeric = cells.every((cell) => /^(-?\d+(\.\d+)?(e[-+]?\d+)?)?$/.test(cell));
  const places = Math.max(...cells.map((cell) => cell.split(".")[1]?.length ?? 0));
  const padded = (value) =>
    typeof value === "number" && places <= PADDED_PLACES && Math.abs(value) < 1e9 && value.toFixed(places);
  const canPad = isNumeric && !cells.some((cell) => cell.includes("e"));
  return { isNumeric, cells: values.map((value, index) => (canPad && padded(value)) || cells[index]) };
}

async function loadImage(image, path, type) {
  // An image runs no script, and a data: address has no origin even when opened in its own tab.
  const bytes = await (await request(path)).arrayBuffer();
  const reader = new FileReader();
  reader.onload = () => (image.src = reader.result);
  reader.readAsDataURL(new Blob([bytes], { type }));
}
