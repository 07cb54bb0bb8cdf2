// A job's change, fetched and drawn a part at a time.

import { get, send } from "./api.js";
import { button, exact, fill, fold, h, inParts } from "./dom.js";
import { attempt, count, empty, number } from "./widgets.js";

const signs = { added: "+", deleted: "−", context: "", hunk: "", note: "", file: "" };

/**
 * @param {string} path of the job
 * @param {AbortSignal} signal
 * @param {Job} job
 */
export function diffView(path, signal, job) {
  const files = job.files ?? [];
  const rows = h("div", "diff");
  const problem = h("p", { class: "error", role: "alert" });
  const more = button("Loading…", () => attempt(more, problem, () => load({ after: next }, false)), "more");
  const fromStart = button("Show from the first file", () => attempt(fromStart, problem, () => load({}, true)), "more");
  let [next, latest] = [0, 0];

  /**
   * @param {{after?: number, file?: string}} place
   * @param {boolean} anew
   */
  const load = async (place, anew) => {
    const mine = ++latest;
    /** @type {DiffPart} */
    const part = await get(path + "/diff", signal, place).finally(() => (more.textContent = "Show more of the diff"));
    if (mine !== latest) return;
    if (anew) {
      fill(rows);
      fromStart.hidden = !place.file;
    }
    rows.append(h("div", "", part.rows.map(row)));
    if (!part.rows.length) fill(view, noPatch(job));
    next = part.next;
    more.hidden = !next;
  };
  const jump = async (/** @type {string} */ file) => {
    await load({ file }, true);
    fromStart.scrollIntoView({ block: "start" });
  };
  const download = async () => {
    const address = URL.createObjectURL(await (await send(path + "/patch")).blob());
    h("a", { href: address, download: job.id + ".patch" }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  };
  const fileRow = (/** @type {FileChange} */ file) => {
    const name = button("", () => attempt(name, problem, () => jump(file.path)), "link mono");
    name.append(exact(file.path));
    return h("li", "", name, h("small", "", file.status), tally([file]));
  };

  const fileList = () => inParts(h("ul"), files.length, 200, (from, to) => files.slice(from, to).map(fileRow));
  // The record of a job that is at work, or was cancelled, may have a patch but no list of files.
  const about = files.length ? fold([count(files.length, "file") + " changed", tally(files)], fileList) : h("p", "", "As it was last checked");
  const view = h("div", "", h("div", "files", about, button("Download", (b) => attempt(b, problem, download))), fromStart, rows, problem, more);
  fromStart.hidden = true;
  more.click();
  return view;
}

/** @param {Job} job */
function noPatch(job) {
  if (job.files?.length) return empty("The change was not kept", job.detail);
  return job.ended ? empty("No change to show") : empty("No change to show yet", "It is here once it has been checked.");
}

/** @param {FileChange[]} files */
function tally(files) {
  const sum = (/** @type {"added" | "deleted"} */ side) => number(files.reduce((n, file) => n + file[side], 0));
  return h("span", "tally", h("span", "green", "+" + sum("added")), h("span", "red", "−" + sum("deleted")));
}

/** @param {DiffRow} r */
function row(r) {
  // A newline in a file's name is spelled out, so that the name cannot pass for two.
  if (r.kind === "file") return h("h3", "", exact(r.text.replaceAll("\n", "\\n")));
  return h("div", { class: "row " + r.kind, "data-old": String(r.old ?? ""), "data-new": String(r.new ?? "") },
    h("span", "sign", r.continues ? "…" : signs[r.kind]), h("span", "text", exact(r.text)));
}
