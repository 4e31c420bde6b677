// The panel beside the picture: the graph's parameters, or the selected component or flow.

import { componentPanel } from "./component_panel.js";
import { button, el, fill } from "./dom.js";
import { codeBlock } from "./editor.js";
import { bytesText, partitionBars, shortPort, skewText } from "./report.js";
import { counted, grouped } from "./table.js";

/** @import {Session} from "./session.js" */

/**
 * A panel is made once, so that typing is not disturbed, and updated as the graph or job changes.
 * @typedef {{content: import("./dom.js").Child[], update: () => void}} Panel
 */

/**
 * @param {Session} session
 * @returns {Panel}
 */
function parameterPanel(session) {
  const { params } = session, fields = el("div.parameters");
  const field = (/** @type {string} */ name, /** @type {string} */ placeholder) => el("label.field", {}, el("span.name", {}, name),
    el("input", { name, value: params[name] ?? "", placeholder, autocomplete: "off", spellcheck: false, oninput: (/** @type {any} */ { target }) => {
      if (target.value) params[name] = target.value;
      else delete params[name];
    },
    // Compiling may connect to a database, so it waits until the value is whole.
    onchange: session.compileSoon }));
  const shown = new Set();
  const add = (/** @type {string} */ name, placeholder = "") => {
    if (name && !shown.has(name)) fields.append(field(name, placeholder));
    shown.add(name);
  };
  const other = el("input", { placeholder: "Add another by name", ariaLabel: "Another parameter", onchange: () => {
    add(other.value.trim());
    other.value = "";
    fields.lastElementChild?.querySelector("input").focus();
  } });
  const summary = el("p.muted");
  return {
    content: [
      el("h2", {}, "Parameters"), el("p.muted", {}, "For the next run. An empty one keeps its default."), fields, el("div.field", {}, other),
      el("h3", {}, "This graph"), summary, el("p.muted", {}, "Click a component to edit it, or a flow to watch its records."),
    ],
    update() {
      const { components, flows } = session.graph;
      for (const p of session.graph.params) add(p.name, p.inherited ? "set by the pset or the sandbox" : p.default || (p.missing ? "required" : "set in the environment"));
      for (const name of Object.keys(params)) add(name);
      summary.textContent = `${counted(components.length, "component")}, ${counted(flows.length, "flow")}, ${counted(new Set(components.map((c) => c.phase)).size, "phase")}`;
    },
  };
}

/**
 * @param {Session} session
 * @param {import("./types.js").FlowView} flow
 * @returns {Panel}
 */
function flowPanel(session, flow) {
  const watch = button("", () => session.toggleWatch(flow.from)), facts = el("div");
  const fact = (/** @type {string} */ name, /** @type {string} */ value) => value && el("div", {}, el("b", {}, value), el("span.muted", {}, name));
  return {
    content: [
      el("h2", {}, `${shortPort(flow.from)} → ${shortPort(flow.to)}`),
      el("p.muted", {}, flow.depth > 1 ? `A flow in ${flow.depth} partitions.` : "A serial flow.", " A watcher keeps its first records in the next run."),
      watch, facts, flow.format && el("h3", {}, "Format"), flow.format && codeBlock(flow.format),
    ],
    update() {
      const count = session.countOf(flow);
      watch.textContent = session.watch.has(flow.from) ? "Remove watcher" : "Add watcher";
      fill(facts, count && [el("div.facts", {}, fact("records", grouped(count.records)), fact("bytes", bytesText(count)), fact("skew", skewText(count))), partitionBars(count)]);
    },
  };
}

/** @param {Session} session */
export function inspector(session) {
  const element = el("aside.inspector");
  /** @type {?Panel} */
  let panel = null;
  const build = () => {
    const component = session.graph.components.find((c) => c.name === session.selection.component);
    const flow = session.graph.flows.find((f) => session.isSelected(f));
    panel = component ? componentPanel(session, component) : flow ? flowPanel(session, flow) : parameterPanel(session);
    fill(element, panel.content).scrollTop = 0;
  };
  session.on("select", build);
  session.on("graph job select watch", () => {
    if (!panel) build();
    panel?.update();
  });
  return element;
}
