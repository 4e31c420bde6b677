// Tables of records, and the ways in which numbers are written.

import { button, el, empty, fillLater } from "./dom.js";

/** @param {number} n */
export const grouped = (n) => n.toLocaleString("en-US");

/**
 * @param {number} n
 * @param {string} noun
 */
export const counted = (n, noun) => `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${" KMGT"[power]}B`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 60 ? `${seconds.toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/**
 * @param {string[]} columns
 * @param {import("./dom.js").Child[][]} rows
 * @param {(column: number) => boolean} isNumber
 */
export function grid(columns, rows, isNumber) {
  const styles = columns.map((_, i) => (isNumber(i) ? "number" : ""));
  return el("table", {},
    el("thead", {}, el("tr", {}, columns.map((name, i) => el(`th.${styles[i]}`, {}, name)), el("th.rest"))),
    el("tbody", {}, rows.map((row) => el("tr", {}, columns.map((_, i) => el(`td.${styles[i]}`, {}, row[i])), el("td.rest")))));
}

/** The server's page of records. */
const pageSize = 200;

/**
 * Records, a page at a time.
 * @param {(start: number) => Promise<import("./types.js").Table>} read
 * @param {string} [ifNone]
 * @returns {HTMLElement}
 */
export function records(read, ifNone = "There are no records.") {
  const element = el("div.records", {}, empty("Reading…"));
  const show = (/** @type {number} */ start) => fillLater(element, async () => {
    const { columns, rows, more, misfits } = await read(start);
    const cells = rows.map((row, i) => [el("span.null", {}, grouped(start + i + 1)), ...row.map((c) => el(`span.${c.kind ?? ""}`, {}, c.text))]);
    return [
      misfits.length > 0 && el("details.misfits", { open: misfits.length < 4 },
        el("summary", {}, `Left out, because the format does not fit: ${counted(misfits.length, "record")}`), misfits.map((text) => el("div", {}, text))),
      rows.length === 0 ? empty(ifNone) : el("div.scroll", {}, grid(["#", ...columns], cells, (i) => i === 0 || rows.some((row) => row[i - 1]?.kind === "number"))),
      (more || start > 0) && pager(`Records ${grouped(start + 1)} to ${grouped(start + rows.length)}`, start, pageSize, more, show),
    ];
  });
  show(0);
  return element;
}

/**
 * @param {string} label
 * @param {number} start
 * @param {number} step
 * @param {boolean} more
 * @param {(start: number) => void} show
 */
export function pager(label, start, step, more, show) {
  return el("div.row.pager", {}, el("span.muted.grow", {}, label),
    Object.assign(button("Previous", () => show(start - step)), { disabled: start === 0 }),
    Object.assign(button("Next", () => show(start + step)), { disabled: !more }));
}

/**
 * Buttons of which one is chosen.
 * @param {[name: string, badge?: number][]} choices
 * @param {string} chosen
 * @param {(name: string) => void} choose
 */
export function tabs(choices, chosen, choose) {
  return choices.map(([name, badge]) =>
    el("button.tab", { ariaPressed: String(name === chosen), onclick: () => choose(name) }, name, !!badge && el("span.badge", {}, grouped(badge))));
}
