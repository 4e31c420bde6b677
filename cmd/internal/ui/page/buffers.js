// The files being edited. Unsaved text outlives a change of view.

import { call } from "./api.js";
import { button, confirmed, el, notify } from "./dom.js";

/** @typedef {{path: string, text: string, saved: string, version: string}} Buffer */

/** @type {Map<string, Buffer>} */
const buffers = new Map();
/** Sends "edit" when any text changes, "save" after a save, and "discard". */
export const changes = new EventTarget();

/** Settings are rewritten one at a time. This gives the last one's fault, or "". */
let rewriting = Promise.resolve("");

export const unsaved = () => [...buffers.values()].filter((b) => b.text !== b.saved);
export const drafts = () => Object.fromEntries(unsaved().map((b) => [b.path, b.text]));

/**
 * @param {string} path
 * @returns {Promise<Buffer>}
 */
export async function open(path) {
  const known = buffers.get(path);
  if (known) return known;
  const file = await call("read", { path });
  const buffer = buffers.get(file.path) ?? { ...file, saved: file.text };
  buffers.set(buffer.path, buffer);
  return buffer;
}

/** Lets go of the files with no unsaved text, so that they are read afresh. */
export function release() {
  for (const b of buffers.values()) if (b.text === b.saved) buffers.delete(b.path);
  abandonSetting();
}

/** Forgets a value that was left unfinished. */
export function abandonSetting() {
  rewriting = rewriting.then(() => "");
}

/**
 * @param {Buffer} buffer
 * @param {string} text
 */
export function edit(buffer, text) {
  buffer.text = text;
  changes.dispatchEvent(new Event("edit"));
}

/**
 * Returns a function that gives a setting a value, and resolves to its fault or "".
 * @param {import("./types.js").ComponentView} component
 * @param {string} setting
 */
export function settingWriter(component, setting) {
  // Each value replaces the one from before typing began, so a setting keeps its place if it is blank for a moment.
  let base = "", written = "";
  /** @param {string} value */
  const write = async (value) => {
    const buffer = await open(component.file);
    if (buffer.text !== written) base = buffer.text;
    written = await call("rewrite", { text: base, subgraph: component.subgraph, component: component.member, setting, value });
    edit(buffer, written);
    return "";
  };
  return (/** @type {string} */ value) => (rewriting = rewriting.then(() => write(value)).catch((error) => error.message));
}

export async function saveAll() {
  const fault = await rewriting;
  if (fault) throw new Error(`Nothing was saved, because a setting is unfinished: ${fault}`);
  notify("");
  try {
    for (const buffer of unsaved()) {
      const file = await call("save", buffer);
      Object.assign(buffer, { saved: file.text, version: file.version });
    }
  } finally {
    changes.dispatchEvent(new Event("save"));
  }
}

async function discardAll() {
  if (!(await confirmed(`Discard the changes to ${Object.keys(drafts()).join(", ")}?`, "Discard changes"))) return;
  buffers.clear();
  changes.dispatchEvent(new Event("discard"));
}

/**
 * The Save and Discard buttons, which show while there is unsaved text.
 * @param {AbortSignal} signal
 */
export function saveControls(signal) {
  const note = el("span.unsaved");
  const controls = el("div.row", {}, note, button("Discard", discardAll), button("Save", saveAll));
  const update = () => {
    const count = unsaved().length;
    controls.hidden = count === 0;
    note.textContent = `${count} unsaved ${count === 1 ? "file" : "files"}`;
    note.title = Object.keys(drafts()).join("\n");
  };
  for (const event of ["edit", "save"]) changes.addEventListener(event, update, { signal });
  update();
  return controls;
}
