// A graph: its picture, the inspector beside it, and the run's results below.

import { saveControls } from "./buffers.js";
import { canvas } from "./canvas.js";
import { graphSwitch } from "./code_view.js";
import { attempt, button, confirmed, el, fill } from "./dom.js";
import { drawer } from "./drawer.js";
import { inspector } from "./inspector.js";
import { statePill } from "./report.js";
import { Session } from "./session.js";
import { duration } from "./table.js";

/** @param {Session} session */
function jobControls(session) {
  const status = el("div.row.grow");
  const run = button("Run", () => session.run(), "primary");
  const stop = button("Stop", () => session.command("stop"), "danger");
  const rollBack = button("Roll back", async () => {
    if (await confirmed("Undo the whole job? Every output that it has committed goes back to what it was before.", "Undo the job")) await session.command("rollback");
  });
  session.on("job", () => {
    const { state, resumable, run: report } = session.job, running = state === "running";
    const seconds = report && (running ? (Date.now() - Date.parse(report.started)) / 1000 : report.seconds);
    fill(status, statePill(state), !!seconds && el("span.muted", {}, duration(Math.max(0, seconds))));
    run.textContent = resumable ? "Resume" : "Run";
    run.hidden = running;
    stop.hidden = !running;
    rollBack.hidden = !resumable;
  });
  return { status, buttons: [rollBack, stop, run] };
}

/** @param {import("./main.js").Visit} visit */
export async function graphView({ query: { path }, signal }) {
  const session = new Session(path, signal);
  const { status, buttons } = jobControls(session);
  const view = [
    el("header", {}, el("h1", {}, path), graphSwitch(path, "graph"), status, saveControls(signal), buttons),
    el("div.workbench", {}, canvas(session), drawer(session), inspector(session)),
  ];
  await Promise.all([session.compile(), session.poll()]);
  // The job may have been run from a terminal meanwhile.
  addEventListener("focus", () => attempt(() => session.poll()), { signal });
  return view;
}
