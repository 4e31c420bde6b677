// A component's settings, the files of code that they name, and the formats on its ports.

import { edit, open, settingWriter } from "./buffers.js";
import { button, el, fill, fillLater, route } from "./dom.js";
import { Editor, codeBlock, faultLine } from "./editor.js";

/** @import {ComponentView, SettingView} from "./types.js" */
/** @import {Session} from "./session.js" */

/**
 * A setting, with the file that it names below it.
 * @param {Session} session
 * @param {ComponentView} component
 * @param {SettingView} setting
 */
function settingField(session, component, { name, text, help, choices }) {
  const write = settingWriter(component, name), faults = el("div"), attached = el("div");
  let unfinished = "", file = "";
  /** @type {?Editor} */
  let fileEditor = null;
  const value = new Editor(name, text, async (text) => {
    unfinished = await write(text);
    update();
  }, "value");
  value.input.placeholder = choices?.join(" | ") ?? "";

  const attach = (/** @type {string} */ path) => fillLater(attached, async () => {
    fileEditor = null;
    if (!path) return null;
    const buffer = await open(path);
    fileEditor = new Editor(path, buffer.text, (text) => edit(buffer, text), "file");
    update();
    return el("details.attached", { open: true }, el("summary", {}, el("a", { href: route("code", { path }) }, path)), fileEditor.element);
  });

  function update() {
    const current = session.graph.components.find((c) => c.name === component.name)?.settings.find((s) => s.name === name)?.file ?? "";
    if (current !== file) attach((file = current));
    const own = session.graph.faults.filter((f) => f.component === component.name && f.setting === name || file && f.file === file);
    fill(faults, unfinished ? el("div.fault", {}, unfinished) : own.map((f) => faultLine(f)));
    value.element.classList.toggle("invalid", !!unfinished || own.some((f) => f.file !== file));
    fileEditor?.mark(own.filter((f) => f.file === file));
  }

  const plainHelp = help.replaceAll("`", "");
  return { update, input: value.input, element: el("div.field", {}, el("span.name", {}, name), el("span.help", { title: plainHelp }, plainHelp), value.element, attached, faults) };
}

/**
 * @param {Session} session
 * @param {string} name
 * @returns {[port: string, format: string][]}
 */
function portFormats(session, name) {
  /** @type {Map<string, Set<string>>} */
  const byFormat = new Map();
  for (const side of /** @type {const} */ (["to", "from"])) {
    for (const flow of session.graph.flows) {
      const cut = flow[side].lastIndexOf(".");
      if (flow[side].slice(0, cut) === name && flow.format) byFormat.set(flow.format, (byFormat.get(flow.format) ?? new Set()).add(flow[side].slice(cut + 1)));
    }
  }
  return [...byFormat].map(([format, ports]) => [[...ports].join(", "), format]);
}

/**
 * @param {Session} session
 * @param {ComponentView} component
 * @returns {import("./inspector.js").Panel}
 */
export function componentPanel(session, component) {
  const { name, kind, file, line, settings, subgraph, depth } = component;
  const fields = settings.filter((s) => s.text).map((s) => settingField(session, component, s));
  const list = el("div", {}, fields.map((f) => f.element)), faults = el("div"), formats = el("div");
  const more = el("select.add", { ariaLabel: "Add a setting", onchange() {
    const field = settingField(session, component, settings[Number(more.value)]);
    more.selectedOptions[0].remove();
    more.selectedIndex = 0;
    fields.push(field);
    list.append(field.element);
    field.input.focus();
  } }, el("option", {}, "Add a setting…"), settings.map((s, i) => !s.text && el("option", { value: i }, s.name)));
  let described = {};
  return {
    content: [
      el("div.row", {}, el("h2.grow", {}, name), component.hasData && button("View data", () => session.send("data"))),
      el("div.row.tags", {}, [kind, `phase ${component.phase}`, depth > 1 ? `${depth} partitions` : depth === 1 && "serial"].map((tag) => tag && el("span.pill", {}, tag))),
      el("p.muted", {}, component.summary.replaceAll("`", ""), " ", file && el("a", { href: route("code", { path: file, line: String(line) }) }, `${file}:${line}`)),
      subgraph && el("p.caution", {}, `An edit here changes every use of the subgraph ${subgraph}.`),
      faults, ...(file ? [el("h3", {}, "Settings"), list, more] : [el("p.caution", {}, "It is written in a file outside the sandbox.")]), formats,
    ],
    update() {
      if (described === session.graph) return;
      described = session.graph;
      fields.forEach((f) => f.update());
      fill(faults, session.graph.faults.filter((f) => (f.component === name && !f.setting) || (session.stale && !f.component)).map((f) => faultLine(f)));
      fill(formats, portFormats(session, name).flatMap(([ports, format]) => [el("h3", {}, "Format of ", el("code", {}, ports)), codeBlock(format)]));
    },
  };
}
