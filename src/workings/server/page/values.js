// A program's answer, tables and files.

import { download, request } from "./api.js";
import { button, h } from "./dom.js";

const IMAGE = /^image\/(png|jpeg|gif|webp|svg\+xml)$/;

export const faint = (text) => text && h("p.faint", {}, text);

export const tableView = (table) => [faint(table.name), grid(table.columns), faint(table.left_out)];

export function answerView({ display, unit, in_full: inFull, tables }) {
  return tables.length ? tables.map(tableView) : [figure(display, unit), faint(inFull)];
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
      columns.map((column) => cell("td", column, column.cells[at], column.is_numeric ? column.in_full[at] : "")),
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
