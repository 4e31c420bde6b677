// Shows the view that the address names.

import { call, takeToken } from "./api.js";
import { changes, release, saveAll, unsaved } from "./buffers.js";
import { codeView } from "./code_view.js";
import { dataView } from "./data_view.js";
import { attempt, empty, fillLater, notify } from "./dom.js";
import { graphView } from "./graph_view.js";
import { historyView } from "./history_view.js";
import { routeTo, showSidebar } from "./sidebar.js";

/**
 * What a view is given. Its signal is aborted when the user leaves it.
 * @typedef {{query: Record<string, string>, listing: import("./types.js").Listing, signal: AbortSignal}} Visit
 */

const views = new Map([["graph", graphView], ["code", codeView], ["data", dataView], ["history", historyView]]);
const [nav, main] = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("nav, main")]);
let leaving = new AbortController();
/** @type {import("./types.js").Listing} */
let listing;

const currentQuery = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

async function listFiles() {
  listing = await call("files");
  const first = listing.files.find((f) => f.kind === "graph");
  if (!currentQuery().view && first) history.replaceState(null, "", routeTo(first));
  showSidebar(nav, listing, currentQuery().path ?? currentQuery().view);
}

function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  takeToken();
  release();
  notify("");
  fillLater(main, async () => {
    await listFiles();
    const query = currentQuery();
    document.title = `${query.path ?? listing.name} · Weir`;
    return views.get(query.view)?.({ query, listing, signal }) ?? empty("Choose a file. If there is no graph yet, weir init makes an example.");
  });
}

addEventListener("hashchange", show);
changes.addEventListener("discard", show);
addEventListener("jobended", () => attempt(listFiles));
addEventListener("beforeunload", (event) => unsaved().length > 0 && event.preventDefault());
addEventListener("keydown", (event) => {
  if (event.key === "s" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    attempt(saveAll);
  }
});
show();
