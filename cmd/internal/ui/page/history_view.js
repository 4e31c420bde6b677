// The kept runs of the sandbox's graphs, and one run's report.

import { call } from "./api.js";
import { el, empty, fill, fillLater, route } from "./dom.js";
import { componentTable, flowTable, rejectCount, rejects, statePill } from "./report.js";
import { duration, grid, grouped, tabs } from "./table.js";

/** @import {RunView} from "./types.js" */

/** @param {RunView} run */
const startOf = (run) => new Date(run.started).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {RunView} run */
function report(run) {
  const bar = el("div.tabs"), body = el("div.records");
  /** @type {Record<string, () => Promise<HTMLElement>>} */
  const parts = {
    Flows: async () => el("div.scroll", {}, flowTable(run)),
    Components: async () => el("div.scroll", {}, componentTable(run)),
    Rejects: async () => rejects(run),
    Log: async () => el("pre.scroll", {}, await call("log", { run: run.id })),
  };
  const show = (/** @type {string} */ name) => {
    fill(bar, tabs(Object.keys(parts).map((part) => [part, part === "Rejects" ? rejectCount(run) : 0]), name, show));
    fillLater(body, parts[name]);
  };
  show("Flows");
  return el("section.report", {},
    el("header", {}, el("h2", {}, run.job), statePill(run.status), el("span.muted.grow", {}, startOf(run)),
      el("a", { href: route("graph", { path: run.graph }) }, run.graph)),
    run.error && el("pre.error", {}, run.error), bar, body);
}

/** @param {import("./main.js").Visit} visit */
export async function historyView({ query }) {
  /** @type {RunView[]} */
  const runs = await call("history");
  const heading = el("header", {}, el("h1", {}, "Run history"));
  if (runs.length === 0) return [heading, empty("No graph of this sandbox has run yet.")];
  const table = grid(["Started", "Job", "Status", "Time", "Rejects", "Note"], runs.map((run) => [
    el("a", { href: route("history", { run: run.id }) }, startOf(run)), run.job, statePill(run.status),
    run.seconds > 0 && duration(run.seconds), rejectCount(run) > 0 && grouped(rejectCount(run)),
    el("span.note", {}, run.error.split("\n")[0] || (run.resumedAt > 0 && `resumed at phase ${run.resumedAt}`)),
  ]), (i) => i === 3 || i === 4);
  const chosen = Math.max(0, runs.findIndex((run) => run.id === query.run)), row = table.tBodies[0].rows[chosen];
  row.classList.add("chosen");
  requestAnimationFrame(() => row.scrollIntoView({ block: "nearest" }));
  return [heading, el("div.scroll.runs", {}, table), report(runs[chosen])];
}
