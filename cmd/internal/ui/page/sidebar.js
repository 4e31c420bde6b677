// The list of the sandbox's files.

import { el, fill, route } from "./dom.js";
import { counted } from "./table.js";

/** @import {ListedFile, Listing} from "./types.js" */

const sections = { graph: "Graphs", format: "Formats", transform: "Transforms", data: "Data", text: "Other files" };
const mostShown = 300;

const links = el("div.links");
const search = el("input", { type: "search", placeholder: "Find a file", ariaLabel: "Find a file" });
const title = el("span.muted");

/** @param {ListedFile} file */
export const routeTo = ({ kind, path }) => route(kind === "graph" || kind === "data" ? kind : "code", { path });

/**
 * @param {HTMLElement} nav
 * @param {Listing} listing
 * @param {string} current the path being shown, or the view's name
 */
export function showSidebar(nav, listing, current) {
  const link = (/** @type {ListedFile} */ file) => {
    const cut = file.path.lastIndexOf("/");
    return el("a", { href: routeTo(file), title: file.path, ariaCurrent: file.path === current ? "page" : null },
      el("span", {}, file.path.slice(cut + 1)), el("small", {}, file.path.slice(0, Math.max(cut, 0)).split("/").pop()));
  };
  const list = () => fill(links,
    el("a", { href: route("history"), ariaCurrent: current === "history" ? "page" : null }, "Run history"),
    Object.entries(sections).flatMap(([kind, heading]) => {
      const files = listing.files.filter((f) => f.kind === kind && f.path.toLowerCase().includes(search.value.toLowerCase()));
      const left = Math.max(0, files.length - mostShown) + (kind === "data" ? listing.unlisted : 0);
      return files.length === 0 ? [] : [el("h3", {}, heading), ...files.slice(0, mostShown).map(link), left > 0 && el("p.muted", {}, `and ${counted(left, "more file")}`)];
    }));
  search.oninput = list;
  title.textContent = listing.name;
  list();
  if (!nav.contains(links)) fill(nav, el("div.brand", {}, el("img", { src: "icon.svg", alt: "" }), el("b", {}, "Weir"), title), search, links);
}
