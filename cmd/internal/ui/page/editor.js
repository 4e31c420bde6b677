// A text area over a coloured copy of its text, which also marks the lines with faults.

import { el, fill } from "./dom.js";

const keywords = "begin|end|record|let|if|else|while|for|type|include|param|subgraph|phase|checkpoint|switch|case|constant|true|false|NULL";
const types = "string|decimal|integer|date|datetime|real|void|packed|zoned|unsigned|ebcdic|utf8";
const tokens = new RegExp(
  String.raw`(?<comment>//.*|/\*[^]*?\*/)|(?<string>"(?:\\.|[^"\\\n])*")|(?<param>\$\{?\w+\}?)|` +
  String.raw`\b(?:(?<keyword>${keywords})|(?<type>${types})|(?<number>\d[\d.]*))\b`, "g");

/** Past this many characters, colouring would make typing slow. */
const mostColoured = 200_000;

/**
 * @param {string} text
 * @returns {HTMLElement[]} an element for each line
 */
function colouredLines(text) {
  const lines = [el("div")];
  const add = (/** @type {string} */ piece, /** @type {string} */ style) => piece.split("\n").forEach((part, i) => {
    if (i > 0) lines.push(el("div"));
    if (part) lines[lines.length - 1].append(style ? el(`span.${style}`, {}, part) : part);
  });
  let at = 0;
  for (const match of text.length > mostColoured ? [] : text.matchAll(tokens)) {
    add(text.slice(at, match.index), "");
    add(match[0], Object.entries(match.groups ?? {}).find(([, found]) => found)?.[0] ?? "");
    at = match.index + match[0].length;
  }
  add(text.slice(at), "");
  return lines;
}

/** @param {string} text */
export const codeBlock = (text) => el("div.code", {}, el("div.lines", {}, colouredLines(text.trimEnd())));

export class Editor {
  /** @type {import("./types.js").Fault[]} */
  #faults = [];
  #lines = el("div.lines", { ariaHidden: "true" });

  /**
   * @param {string} label
   * @param {string} text
   * @param {(text: string) => void} onEdit
   * @param {"value" | "file"} style a value wraps, and a file has line numbers
   */
  constructor(label, text, onEdit, style) {
    /** @type {HTMLTextAreaElement} */
    this.input = el("textarea", { value: text, ariaLabel: label, spellcheck: false, rows: 1, wrap: style === "file" ? "off" : "soft" });
    this.input.addEventListener("input", () => {
      this.#paint();
      onEdit(this.input.value);
    });
    /** @type {HTMLElement} */
    this.element = el(`div.code.editor.${style}`, {}, el("div.sheet", {}, this.#lines, this.input));
    this.#paint();
  }

  /** @param {import("./types.js").Fault[]} faults those in this file */
  mark(faults) {
    this.#faults = faults;
    this.#paint();
  }

  /**
   * @param {number} line
   * @param {number} column
   */
  goTo(line, column) {
    const at = this.input.value.split("\n").slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, column - 1);
    this.input.focus({ preventScroll: true });
    this.input.setSelectionRange(at, at);
    this.#lines.children[line - 1]?.scrollIntoView({ block: "center" });
  }

  #paint() {
    const lines = colouredLines(this.input.value);
    for (const fault of this.#faults) lines[fault.line - 1]?.classList.add("faulty");
    fill(this.#lines, lines);
  }
}

/**
 * @param {import("./types.js").Fault} fault
 * @param {() => void} [show] takes the user to it
 */
export function faultLine(fault, show) {
  return el(show ? "button.fault" : "div.fault", { onclick: show },
    show && fault.file && el("span.place", {}, `${fault.file}:${fault.line}:${fault.column}`),
    el("span", {}, fault.message), fault.hint && el("span.hint", {}, fault.hint));
}
