// A whole file in the editor, compiled as it is typed.

import { afterPause, call } from "./api.js";
import { drafts, edit, open, saveControls } from "./buffers.js";
import { el, fillLater, route } from "./dom.js";
import { Editor, faultLine } from "./editor.js";
import { choicesFor } from "./session.js";

/** @param {import("./types.js").Fault} fault */
export function openAt({ file, line, column }) {
  if (file) location.hash = route("code", { path: file, line: String(line), column: String(column) });
}

/**
 * The switch between a graph's picture and its text.
 * @param {string} path
 * @param {string} current
 */
export function graphSwitch(path, current) {
  return el("div.switch", {}, [["graph", "Picture"], ["code", "Text"]].map(([view, label]) =>
    el("a", { href: route(view, { path }), ariaCurrent: view === current ? "page" : null }, label)));
}

/** @param {import("./main.js").Visit} visit */
export async function codeView({ query, listing, signal }) {
  const buffer = await open(query.path), { path } = buffer;
  const kind = listing.files.find((f) => f.path === path)?.kind;
  const problems = el("div.problems", { hidden: kind === "text" });
  const check = () => fillLater(problems, async () => {
    /** @type {import("./types.js").Fault[]} */
    const faults = await call("check", { path, drafts: drafts(), params: choicesFor(path).params });
    editor.mark(faults.filter((f) => f.file === path));
    if (faults.length === 0) return el("p.sound", {}, "No problems");
    return faults.map((f) => faultLine(f, () => (f.file === path ? editor.goTo(f.line, f.column) : openAt(f))));
  });
  const checkSoon = afterPause(check, signal);
  const editor = new Editor(path, buffer.text, (text) => {
    edit(buffer, text);
    checkSoon();
  }, "file");
  check();
  if (query.line) requestAnimationFrame(() => editor.goTo(Number(query.line), Number(query.column ?? 1)));
  return [
    el("header", {}, el("h1", {}, path), kind === "graph" && graphSwitch(path, "code"), el("span.grow"), saveControls(signal)),
    el("div.page-editor", {}, editor.element), problems,
  ];
}
