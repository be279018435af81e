// The files under the question box, and how each was read.

import { call, request } from "./api.js";
import { button, byId, count, fill, h, notes } from "./dom.js";

const attached = new Set();

export function setUpFiles(info) {
  const picker = byId("picker");
  const attachAll = (files) => [...files].forEach((file) => attach(file, info));
  byId("attach").onclick = () => picker.click();
  picker.onchange = () => {
    attachAll(picker.files);
    picker.value = "";
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") attachAll(event.dataTransfer.files);
    });
  }
  for (const field of document.querySelectorAll("[data-reading]")) field.onchange = uploadAgain;
  addEventListener("pagehide", () => attached.forEach(release));
}

/** Calls `action` with the uploads' ids. Files that the server has dropped are sent once more. */
export async function withFiles(action) {
  try {
    return await action(await uploadIds());
  } catch (error) {
    if (![404, 409].includes(error.status) || !attached.size) throw error;
    uploadAgain();
    return action(await uploadIds());
  }
}

export function foldFiles() {
  for (const { details } of attached) details.open = false;
}

/** `--skip-rows 2 --sheet "Q1 sales"` becomes `skip_rows=2&sheet=Q1+sales`. */
function readingQuery() {
  const { date_order, decimal, flags } = byId("composer").elements;
  const chosen = [date_order, decimal].filter((field) => field.value).map((field) => [field.name, field.value]);
  const rest = flags.value.replace(/--([a-z-]+)[ =]+(?:"([^"]+)"|(\S+))/g, (_, name, quoted, bare) => {
    chosen.push([name.replaceAll("-", "_"), quoted ?? bare]);
    return "";
  });
  if (rest.trim()) throw new Error(`Write each flag with its value, as in --skip-rows 2, not “${rest.trim()}”.`);
  return new URLSearchParams(chosen);
}

async function uploadIds() {
  const entries = [...attached];
  const ids = await Promise.all(entries.map((entry) => entry.uploaded));
  const unread = entries.find((_, index) => !ids[index]);
  if (unread) throw new Error(`${unread.file.name} could not be read. Remove it, or change the options.`);
  return ids;
}

function attach(file, info) {
  const entry = { file, details: h("details", { open: true }), maxMb: info.max_upload_mb };
  const remove = button("quiet.remove", "Remove", () => {
    attached.delete(entry);
    item.remove();
    release(entry);
    byId("question").focus();
  });
  remove.ariaLabel = `Remove ${file.name}`;
  const item = byId("files").appendChild(h("li", {}, entry.details, remove));
  attached.add(entry);
  entry.uploaded = upload(entry);
}

function uploadAgain() {
  for (const entry of attached) entry.uploaded = release(entry).then(() => upload(entry));
}

/** Resolves to the upload's id, or to null once the entry shows why there is none. */
async function upload({ file, details, maxMb }) {
  const show = (state, ...content) =>
    fill(details, h("summary", {}, h("b", {}, file.name), h("span.faint", {}, state)), content);
  show("Reading…");
  try {
    if (file.size > maxMb * 1e6) throw new Error(`The file is over this server's limit of ${maxMb} MB.`);
    const { id, tables } = await send(file, await queryFor(file));
    const isOne = tables.length === 1;
    show(isOne ? size(tables[0]) : count(tables.length, "table"), tables.map((t) => tableView(t, isOne)));
    return id;
  } catch (error) {
    show("Not read", h("p.problem", { role: "alert" }, error.message)).open = true;
    return null;
  }
}

function send(file, query) {
  const body = new FormData();
  body.append("file", file);
  return call(`files?${query}`, { method: "POST", body });
}

/** Among several files, each takes only the column types that name its own columns. */
async function queryFor(file) {
  const query = readingQuery();
  const types = query.getAll("column_type");
  if (attached.size < 2 || !types.length) return query;
  query.delete("column_type");
  const { id, tables } = await send(file, query);
  await release({ uploaded: id });
  const names = tables.flatMap(({ columns }) => columns.map(({ name }) => name));
  for (const type of types) {
    if (names.includes(type.slice(0, type.lastIndexOf("=")))) query.append("column_type", type);
  }
  return query;
}

async function release(entry) {
  const id = await entry.uploaded;
  // If this fails, the server drops the file in its own time.
  if (id) await request(`files/${id}`, { method: "DELETE", keepalive: true }).catch(() => {});
}

const size = (table) => `${count(table.rows, "row")}, ${count(table.columns.length, "column")}`;

const tableView = (table, isOnlyOne) => [
  !isOnlyOne && h("p", {}, table.name, h("span.faint", {}, ` · ${size(table)}`)),
  h("ul.columns", {}, table.columns.map(({ name, type }) => h("li", {}, name, h("span.faint", {}, ` ${type}`)))),
  notes(table.notes),
];
