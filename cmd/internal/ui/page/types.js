// What the server sends. The Go types of the same names say more.

/**
 * @typedef {{path: string, kind: "graph" | "format" | "transform" | "text" | "data"}} ListedFile
 * @typedef {{name: string, files: ListedFile[], unlisted: number}} Listing
 * @typedef {{file: string, line: number, column: number, message: string, hint: string, component: string, setting: string}} Fault
 * @typedef {{name: string, default: string, inherited: boolean, missing: boolean}} Parameter
 * @typedef {{name: string, text: string, help: string, choices: ?string[], file: string}} SettingView
 * @typedef {{name: string, kind: string, summary: string, phase: number, depth: number, file: string, line: number,
 *   subgraph: string, member: string, settings: SettingView[], hasData: boolean}} ComponentView
 * @typedef {{from: string, to: string, format: string, depth: number}} FlowView
 * @typedef {{picture: string, faults: Fault[], params: Parameter[], components: ComponentView[], flows: FlowView[], plan: string}} GraphView
 * @typedef {{from: string, to: string, records: number, bytes: number, bytes_estimated?: boolean, partitions?: number[], skew?: number}} FlowCount
 * @typedef {{name: string, rejected: number, saved_rejects?: number, spilled_bytes: number, cpu_seconds?: number, notes?: string[]}} ComponentCount
 * @typedef {{id: string, job: string, graph: string, status: string, error: string, started: string, seconds: number,
 *   resumedAt: number, flows: FlowCount[], components: ?ComponentCount[]}} RunView
 * @typedef {{state: string, resumable: boolean, run: ?RunView, output: string, watched: string[]}} JobView
 * @typedef {{columns: string[], rows: {text: string, kind?: string}[][], more: boolean, misfits: string[]}} Table
 */

export {};
