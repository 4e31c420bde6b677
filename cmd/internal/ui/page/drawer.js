// The tabs below the picture: problems, and what the last run did.

import { call } from "./api.js";
import { drafts } from "./buffers.js";
import { openAt } from "./code_view.js";
import { el, empty, fill } from "./dom.js";
import { faultLine } from "./editor.js";
import { componentTable, flowTable, rejectCount, rejects } from "./report.js";
import { records, tabs } from "./table.js";

/** @import {Session} from "./session.js" */

/** @param {Session} session */
function problems(session) {
  const { faults } = session.graph;
  if (faults.length === 0) return el("p.sound", {}, "No problems");
  return el("div.scroll", {}, faults.map((f) => faultLine(f, () => (f.component ? session.select({ component: f.component }) : openAt(f)))));
}

/** @param {Session} session */
function watchers({ path, job, watch, selection }) {
  if (job.watched.length === 0) return empty(watch.size > 0 ? "Run the graph to see the watched records." : "Click a flow and add a watcher, then run the graph.");
  const element = el("div.records");
  const show = (/** @type {string} */ port) => fill(element,
    el("div.row.chips", {}, tabs(job.watched.map((name) => [name]), port, show)),
    records((start) => call("watched", { path, port, start }), job.state === "running" ? "No records yet." : "No record passed along this flow in the last run."));
  return show(job.watched.find((port) => port === selection.flow?.from) ?? job.watched[0]);
}

/** @param {Session} session */
export function drawer(session) {
  const bar = el("div.tabs"), body = el("div.records");
  let chosen = "Problems", viewed = "", lastState = "", lastCounts = "";
  const ofRun = (/** @type {(run: import("./types.js").RunView) => HTMLElement} */ part) => () =>
    session.job.run ? part(session.job.run) : empty("Run the graph to see this.");
  /** @type {Record<string, () => HTMLElement>} */
  const parts = {
    Problems: () => problems(session),
    Output: () => (session.job.output ? el("pre.scroll", {}, session.job.output) : empty("What the job prints appears here.")),
    Flows: ofRun((run) => el("div.scroll", {}, flowTable(run))),
    Components: ofRun((run) => el("div.scroll", {}, componentTable(run))),
    Rejects: ofRun(rejects),
    Watchers: () => watchers(session),
    Data: () => !viewed ? empty("Click an input or an output, then View data.") : el("div.records", {},
      el("div.row.chips", {}, tabs([[viewed]], viewed, () => show("Data"))),
      records((start) => call("records", { path: session.path, component: viewed, params: session.params, drafts: drafts(), start }))),
    Plan: () => (session.graph.plan ? el("pre.scroll.raw", {}, session.graph.plan) : empty("There is a plan once the graph has no problems.")),
  };

  function showTabs() {
    /** @type {Record<string, number>} */
    const badges = { Problems: session.graph.faults.length, Rejects: rejectCount(session.job.run), Watchers: session.watch.size };
    // Buttons that were replaced in the middle of a click would lose it.
    const counts = JSON.stringify([chosen, badges]);
    if (counts !== lastCounts) fill(bar, tabs(Object.keys(parts).map((name) => [name, badges[name]]), chosen, show));
    lastCounts = counts;
  }

  /** @param {string} name */
  function show(name) {
    // Output follows its end, unless the user has scrolled back.
    const old = name === chosen ? body.querySelector(".scroll") : null;
    const follows = name === "Output" && (!old || old.scrollHeight - old.scrollTop - old.clientHeight < 4);
    const scrolled = follows ? 1e9 : old?.scrollTop;
    chosen = name;
    showTabs();
    fill(body, parts[name]()).querySelector(".scroll")?.scrollTo(0, scrolled ?? 0);
  }

  const refresh = (/** @type {string[]} */ ...names) => (names.includes(chosen) ? show(chosen) : showTabs());
  session.on("graph", () => (session.graph.picture ? refresh("Problems", "Plan") : show("Problems")));
  session.on("watch", () => show("Watchers"));
  session.on("select", () => session.job.watched.includes(session.selection.flow?.from ?? "") && show("Watchers"));
  session.on("data", () => {
    viewed = session.selection.component ?? "";
    show("Data");
  });
  session.on("job", () => {
    const { state, run } = session.job, now = state + run?.id, changed = now !== lastState;
    lastState = now;
    if (!changed) refresh("Output", "Flows", "Components");
    else if (session.graph.faults.length > 0 && state !== "running") show("Problems");
    else if (["failed", "stopped", "refused", "undone"].includes(state)) show("Output");
    else show(run && ["Problems", "Output"].includes(chosen) ? "Flows" : chosen);
  });
  return el("section.drawer", {}, bar, body);
}
