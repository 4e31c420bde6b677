// The parts of a run's report, for the graph's view and the history alike.

import { call } from "./api.js";
import { el, empty, fill } from "./dom.js";
import { counted, duration, grid, grouped, records, size, tabs } from "./table.js";

/** @import {FlowCount, RunView} from "./types.js" */

/** @param {string} state */
export const statePill = (state) => el(`span.pill.${state}`, {}, { new: "not run yet", undone: "rolled back" }[state] ?? state);

/** @param {string} port such as "orders.out" */
export const shortPort = (port) => port.replace(/\.(in|out)$/, "");

/** @param {FlowCount} flow */
export const skewText = (flow) => ((flow.partitions?.length ?? 0) > 1 ? `${Math.round(100 * (flow.skew ?? 0))}%` : "");

/** @param {FlowCount} flow */
export const bytesText = ({ bytes, bytes_estimated }) => (!bytes_estimated ? size(bytes) : bytes > 0 ? `≈ ${size(bytes)}` : "");

/** @param {FlowCount} flow */
export function partitionBars(flow) {
  const counts = flow.partitions ?? [], most = Math.max(1, ...counts);
  return counts.length > 1 && el("span.bars", {}, counts.map((count, i) => {
    const bar = el("i", { title: `partition ${i}: ${counted(count, "record")}` });
    bar.style.height = `${(100 * count) / most}%`;
    return bar;
  }));
}

/** @param {RunView} run */
export function flowTable(run) {
  const rows = run.flows.map((f) =>
    [shortPort(f.from), shortPort(f.to), grouped(f.records), bytesText(f), skewText(f), partitionBars(f)]);
  return grid(["From", "To", "Records", "Bytes", "Skew", "Partitions"], rows, (i) => i >= 2 && i <= 4);
}

/** @param {RunView} run */
export function componentTable(run) {
  const rows = (run.components ?? []).map((c) =>
    [c.name, duration(c.cpu_seconds ?? 0), c.rejected ? grouped(c.rejected) : "", c.spilled_bytes ? size(c.spilled_bytes) : "", c.notes?.join("; ")]);
  return grid(["Component", "CPU", "Rejects", "Spilled", "Notes"], rows, (i) => i >= 1 && i <= 3);
}

/** @param {?RunView} run */
export const rejectCount = (run) => (run?.components ?? []).reduce((sum, c) => sum + c.rejected, 0);

/** @param {RunView} run */
export function rejects(run) {
  const rejecting = (run.components ?? []).filter((c) => c.rejected > 0);
  if (rejecting.length === 0) return empty("No record was rejected.");
  const element = el("div.records");
  const show = (/** @type {string} */ component) => fill(element,
    el("div.row.chips", {}, tabs(rejecting.map((c) => [c.name, c.rejected]), component, show)),
    rejecting.find((c) => c.name === component)?.saved_rejects
      ? records((start) => call("rejects", { run: run.id, component, start }))
      : run.error ? el("pre.error", {}, run.error)
      : empty(`A flow took these rejects. To see their reasons, watch a flow from ${component}.error.`));
  return show(rejecting[0].name);
}
