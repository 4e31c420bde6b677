// The picture that weir draw makes, with counts, faults and the selection laid over it.

import { button, el, empty, fill } from "./dom.js";
import { panZoom } from "./panzoom.js";
import { skewText } from "./report.js";
import { counted, grouped } from "./table.js";

/** @import {Session} from "./session.js" */

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @param {Element} group
 * @param {() => void} choose
 */
function selectable(group, choose) {
  group.setAttribute("tabindex", "0");
  group.setAttribute("role", "button");
  group.addEventListener("click", choose);
  group.addEventListener("keydown", (event) => /** @type {KeyboardEvent} */ (event).key === "Enter" && choose());
}

/**
 * Each of these two prepares a part of the picture, and returns a function that brings it up to date.
 * @param {Session} session
 * @param {Element} group
 * @param {import("./types.js").ComponentView} component
 */
function liveBox(session, group, { name }) {
  const { x, y, height } = /** @type {SVGRectElement} */ (group.querySelector(".body"));
  const rejects = shape("text", { class: "rejects", x: x.baseVal.value + 14, y: y.baseVal.value + height.baseVal.value + 13 });
  group.append(rejects);
  selectable(group, () => session.select({ component: name }));
  return () => {
    const { run, state } = session.job, rejected = run?.components?.find((c) => c.name === name)?.rejected;
    const failed = state === "failed" && !!run?.error.startsWith(`${name}: `);
    rejects.textContent = rejected ? counted(rejected, "reject") : "";
    group.classList.toggle("selected", session.selection.component === name);
    group.classList.toggle("faulty", failed || session.graph.faults.some((f) => f.component === name));
  };
}

/**
 * @param {Session} session
 * @param {Element} group
 * @param {import("./types.js").FlowView} flow
 * @param {Element} labels lies above all the flows
 */
function liveFlow(session, group, flow, labels) {
  const path = group.querySelector(".line")?.getAttribute("d") ?? "";
  const [x, y] = (path.match(/\d+/g) ?? []).map(Number);
  const count = shape("text", { class: "count", x: x + 8, y: y - 5 }), skew = shape("text", { class: "skew", x: x + 6, y: y + 13 });
  const watcher = shape("circle", { class: "watcher", cx: x, cy: y, r: 5 });
  group.prepend(shape("path", { class: "reach", d: path }));
  labels.append(count, skew, watcher);
  selectable(group, () => session.select({ flow }));
  let before = 0;
  return () => {
    const now = session.countOf(flow), records = now?.records ?? 0;
    count.textContent = !now ? "" : records < 1e6 ? grouped(records) : compact.format(records);
    skew.textContent = now && skewText(now) ? `skew ${skewText(now)}` : "";
    watcher.classList.toggle("on", session.watch.has(flow.from));
    group.classList.toggle("selected", session.isSelected(flow));
    group.classList.toggle("moving", session.job.state === "running" && records > before);
    before = records;
  };
}

/** @param {Session} session */
export function canvas(session) {
  const content = el("div.picture"), frame = el("div.frame", {}, content);
  const { fit, zoom, reveal } = panZoom(frame, content);
  frame.addEventListener("click", (/** @type {any} */ event) => event.target.closest("[role=button]") || session.select({}));
  /** @type {(() => void)[]} */
  let updates = [];
  session.on("graph", () => {
    const { picture, components, flows } = session.graph;
    content.classList.toggle("stale", session.stale);
    if (!picture) {
      fill(content, empty(session.graph.faults.length > 0 ? "The graph can be drawn once its problems are mended." : "This file only declares subgraphs. They are drawn in the graphs that use them."));
      return;
    }
    // The server escapes all text in the picture, and the page's policy would run no script in it.
    const svg = new DOMParser().parseFromString(picture, "image/svg+xml").documentElement, labels = shape("g", { class: "labels" });
    fill(content, svg);
    svg.append(labels);
    updates = [
      ...[...svg.querySelectorAll("[data-box]")].map((group, i) => liveBox(session, group, components[i])),
      ...[...svg.querySelectorAll("[data-flow]")].map((group, i) => liveFlow(session, group, flows[i], labels)),
    ];
  });
  session.on("graph job select watch", () => updates.forEach((update) => update()));
  // The inspector changes its width first.
  session.on("select", () => requestAnimationFrame(() => content.querySelectorAll(".box.selected").forEach(reveal)));
  return el("div.canvas", {}, frame, el("div.zoom", {},
    Object.assign(button("−", () => zoom(1 / 1.4)), { ariaLabel: "Zoom out" }), button("Fit", fit),
    Object.assign(button("+", () => zoom(1.4)), { ariaLabel: "Zoom in" })));
}
