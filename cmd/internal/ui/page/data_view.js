// Any file: as records in a chosen format, as text, or as bytes.

import { call } from "./api.js";
import { drafts } from "./buffers.js";
import { el, empty, fill, fillLater } from "./dom.js";
import { grouped, pager, records, size } from "./table.js";

const asText = ":text", asBytes = ":bytes", asOwn = ":own";

/** @type {Map<string, {format: string, header: boolean}>} */
const remembered = new Map();

/**
 * @param {Uint8Array} bytes
 * @param {number} start
 */
function hexDump(bytes, start) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const hex = row.map((b) => b.toString(16).padStart(2, "0")).join(" ");
    const text = row.map((b) => (b >= 32 && b < 127 ? String.fromCharCode(b) : "·")).join("");
    lines.push(`${(start + at).toString(16).padStart(8, "0")}   ${hex.padEnd(47)}   ${text}`);
  }
  return lines.join("\n");
}

/**
 * @param {string} path
 * @param {boolean} inHex
 */
function raw(path, inHex) {
  const element = el("div.records");
  const show = (/** @type {number} */ start) => fillLater(element, async () => {
    const piece = await call("bytes", { path, start });
    const bytes = Uint8Array.from(atob(piece.bytes), (c) => c.charCodeAt(0)), end = start + bytes.length;
    return [
      piece.size === 0 ? empty("The file is empty.") : el("pre.scroll.raw", {}, inHex ? hexDump(bytes, start) : new TextDecoder().decode(bytes)),
      pager(`Bytes ${grouped(start)} to ${grouped(end)} of ${size(piece.size)}`, start, piece.piece, end < piece.size, show),
    ];
  });
  show(0);
  return element;
}

/** @param {string} path */
const stem = (path) => path.replace(/^.*\/|s?\..*$/g, "");

/** @param {import("./main.js").Visit} visit */
export async function dataView({ query: { path }, listing }) {
  const formats = listing.files.filter((f) => f.kind === "format").map((f) => f.path);
  const choice = remembered.get(path) ?? {
    format: /\.(ds|parquet)$/i.test(path) ? asOwn : formats.find((f) => stem(f) === stem(path)) ?? asText,
    header: /\.[ct]sv(\.|$)/i.test(path),
  };
  remembered.set(path, choice);
  const options = [[asText, "Text"], [asBytes, "Bytes"], [asOwn, "The file's own format"], ...formats.map((f) => [f, f])];
  const format = el("select", {}, options.map(([value, label]) => el("option", { value, selected: value === choice.format }, label)));
  const header = el("input", { type: "checkbox", checked: choice.header });
  const body = el("div.records");
  const show = () => {
    Object.assign(choice, { format: format.value, header: header.checked });
    header.disabled = format.value.startsWith(":");
    const request = header.disabled ? { path } : { path, ...choice, drafts: drafts() };
    fill(body, [asText, asBytes].includes(format.value) ? raw(path, format.value === asBytes) : records((start) => call("records", { ...request, start })));
  };
  format.onchange = header.onchange = show;
  show();
  return [el("header", {}, el("h1.grow", {}, path), el("label.row", {}, header, "Header line"), el("label.row", {}, "Read as", format)), body];
}
