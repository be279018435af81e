// A program's values and files.

import { download, request } from "./api.js";
import { button, count, h } from "./dom.js";

const IMAGE = /^image\/(png|jpeg|gif|webp|svg\+xml)$/;

const isTable = (value) =>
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
  return `{${Object.entries(value)
    .map(([key, item]) => `${key}: ${valueText(item)}`)
    .join(", ")}}`;
}

export const answerText = (answer) => (isTable(answer.value) ? valueText(answer.value) : answer.display);

export function answerView(answer, { tables }) {
  if (!tables.length) return [figure(answer.display, answer.unit), answer.in_full && h("p.faint", {}, answer.in_full)];
  return tables.map(({ name, rows, columns }) => {
    const shown = columns[0]?.cells.length ?? 0;
    const more = rows > shown && h("p.faint", {}, `The first ${shown} of ${count(rows, "row")}.`);
    return [name && h("p.faint", {}, name), grid(columns), more];
  });
}

export function artifactView(run, { name, media_type: type }) {
  const path = `runs/${run.id}/artifacts/${encodeURIComponent(name)}`;
  const image = IMAGE.test(type) && h("img", { alt: `${name}, drawn by the program` });
  if (image) loadImage(image, path, type).catch(() => image.remove());
  return h(
    "figure",
    {},
    image,
    button("quiet.link", `Save ${name}`, () => download(path, name)),
  );
}

export function figure(text, unit) {
  const tag = `p.figure.${text.length > 24 ? "long" : ""}`;
  const hasWord = unit && text.endsWith(` ${unit}`);
  return hasWord ? h(tag, {}, text.slice(0, -unit.length - 1), h("small", {}, ` ${unit}`)) : h(tag, {}, text);
}

/** A table of the server's text. A figure that its format has rounded shows its digits on hover. */
export function grid(columns) {
  const cell = (tag, column, text, title = "") => h(`${tag}.${column.is_numeric ? "number" : ""}`, { title }, text);
  const line = (_, at) =>
    h(
      "tr",
      {},
      columns.map((column) => cell("td", column, column.cells[at], column.is_numeric ? column.in_full?.[at] : "")),
    );
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      columns.map((column) => cell("th", column, column.name)),
    ),
  );
  return h("div.table", { tabIndex: 0 }, h("table", {}, head, h("tbody", {}, columns[0]?.cells.map(line))));
}

async function loadImage(image, path, type) {
  // An image runs no script, and a data: address has no origin even when opened in its own tab.
  const bytes = await (await request(path)).arrayBuffer();
  const reader = new FileReader();
  reader.onload = () => (image.src = reader.result);
  reader.readAsDataURL(new Blob([bytes], { type }));
}
