// What the parts of a graph's view share.

import { afterPause, call } from "./api.js";
import { abandonSetting, changes, drafts, open, saveAll } from "./buffers.js";
import { attempt } from "./dom.js";

/** @import {FlowCount, FlowView, GraphView, JobView} from "./types.js" */

/** @type {Map<string, {params: Record<string, string>, watch: Set<string>}>} */
const choices = new Map();

/**
 * A graph's parameters and watchers. Parameters may be secrets, so they last only as long as the page.
 * @param {string} path
 */
export function choicesFor(path) {
  const known = choices.get(path) ?? { params: Object.create(null), watch: new Set() };
  choices.set(path, known);
  return known;
}

/** @param {GraphView} graph */
const outlineOf = ({ components, flows }) => JSON.stringify([components.map((c) => [c.name, c.kind, c.phase]), flows.map((f) => [f.from, f.to])]);

/** Sends "graph", "job", "select" and "watch" when those change, and "data" to show a component's files. */
export class Session extends EventTarget {
  /** @type {GraphView} */
  graph = { picture: "", faults: [], params: [], components: [], flows: [], plan: "" };
  /** Set while the graph cannot be drawn, and the last picture stands in for it. */
  stale = false;
  /** @type {JobView} */
  job = { state: "new", resumable: false, run: null, output: "", watched: [] };
  /** @type {{component?: string, flow?: FlowView}} */
  selection = {};
  #compiles = 0;
  #polls = 0;

  /**
   * @param {string} path
   * @param {AbortSignal} signal
   */
  constructor(path, signal) {
    super();
    this.path = path;
    this.signal = signal;
    this.params = choicesFor(path).params;
    this.watch = choicesFor(path).watch;
    this.compileSoon = afterPause(() => attempt(() => this.compile()), signal);
    changes.addEventListener("edit", this.compileSoon, { signal });
  }

  /**
   * @param {string} events separated by blanks
   * @param {() => void} listener
   */
  on(events, listener) {
    for (const event of events.split(" ")) this.addEventListener(event, listener);
  }

  /** @param {string} event */
  send(event) {
    this.dispatchEvent(new Event(event));
  }

  async compile() {
    const turn = ++this.#compiles;
    /** @type {GraphView} */
    const graph = await call("graph", { path: this.path, params: this.params, drafts: drafts() });
    // A save is compared with the files as they were when they were shown.
    await Promise.all([...new Set(graph.components.map((c) => c.file))].filter(Boolean).map(open));
    if (turn !== this.#compiles) return;
    const last = this.graph;
    this.stale = !graph.picture && !!this.graph.picture;
    this.graph = this.stale ? { ...this.graph, faults: graph.faults } : graph;
    // A fault leaves no plan. While only settings change, the last plan's formats and picture are still the best guide.
    if (!graph.plan && outlineOf(graph) === outlineOf(last)) Object.assign(this.graph, { picture: last.picture, flows: last.flows });
    this.send("graph");
  }

  /** Reads the job's state, and goes on doing so while it runs. */
  async poll() {
    const turn = ++this.#polls, wasRunning = this.job.state === "running";
    const job = await call("job", { path: this.path });
    if (turn !== this.#polls || this.signal.aborted) return;
    this.job = job;
    this.send("job");
    if (job.state === "running") setTimeout(() => turn === this.#polls && attempt(() => this.poll()), 250);
    else if (wasRunning) dispatchEvent(new Event("jobended"));
  }

  async run() {
    await saveAll();
    await this.compile();
    await this.command("run", { params: this.params, watch: [...this.watch].filter((port) => this.graph.flows.some((f) => f.from === port)) });
  }

  /** @param {"run" | "stop" | "rollback"} name */
  async command(name, more = {}) {
    await call(name, { path: this.path, ...more });
    this.job = { ...this.job, state: "running" };
    await this.poll();
  }

  /** @param {Session["selection"]} selection */
  select(selection) {
    abandonSetting();
    this.selection = selection;
    this.send("select");
  }

  /** @param {FlowView} flow */
  isSelected(flow) {
    return flow.from === this.selection.flow?.from && flow.to === this.selection.flow.to;
  }

  /** @param {string} port */
  toggleWatch(port) {
    if (!this.watch.delete(port)) this.watch.add(port);
    this.send("watch");
  }

  /**
   * @param {FlowView} flow
   * @returns {FlowCount | undefined}
   */
  countOf(flow) {
    return this.job.run?.flows.find((f) => f.from === flow.from && f.to === flow.to);
  }
}
