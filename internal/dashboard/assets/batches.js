// The list of batches, and the schedules that start them.

import { get, repeat } from "./api.js";
import { fill, h, refresh } from "./dom.js";
import { legend, lookOf } from "./pull.js";
import { bar, batchLink, empty, heading, loading, number, table, when, words } from "./widgets.js";

/** In the order of the bar: what is well, what needs a person, what is under way. */
export const stances = [
  "merged", "ready", "succeeded", "held", "skipped", "closed", "needs_review", "changes_requested", "draft", "blocked", "stale",
  "conflict", "red", "red_ci", "unchecked", "failed", "cancelled", "waiting", "awaits_ci", "repairing", "running", "queued", "pending",
];

/** @param {BatchRun} run */
export const progress = (run) => bar(stances.map((stance) => [lookOf(stance), run.stances[stance] ?? 0]),
  { role: "progressbar", "aria-label": "Repositories done", "aria-valuenow": String(run.done), "aria-valuemax": String(run.total) });

/** @param {BatchRun} run whose words are such as "waiting for 2 answers, a dry run" */
export const runBadge = (run) => h("span", "badge " + run.words.split(/\W/)[0], words(run.words.split(", ")[0]));

/** @param {BatchRun} run */
export const runOf = (run) => ["run " + run.run, ...run.words.split(", ").slice(1)].join(", ");

/**
 * @param {string} head
 * @param {BatchRun[]} runs
 * @param {(run: BatchRun) => import("./dom.js").Children} link
 */
export const runsTable = (head, runs, link) => table([head, "State", "Repositories", "Started"], runs.map((run) => [
  link(run),
  [runBadge(run), h("small", "", `${number(run.done)} of ${number(run.total)} done`), run.detail && h("small", "", run.detail)],
  [progress(run), legend(stances, run.stances)],
  when(run.started),
]));

/** @param {import("./main.js").View} view */
export async function batchesPage({ root, signal }) {
  const list = h("div", { class: "card", id: "batches" }, loading());
  fill(root, heading("Batches"), list);
  await repeat(signal, 2000, async () => {
    /** @type {BatchRun[]} */
    const batches = await get("batches", signal);
    refresh(list, batches, () => {
      if (!batches.length) return empty("No batches yet", "A batch makes one change in many repositories. Start one with ", h("code", "", "mm-submit batch apply FILE"), ".");
      return runsTable("Batch", batches, (run) => [h("strong", "", batchLink(run.name)), h("small", "", runOf(run))]);
    });
  });
}

/** @param {import("./main.js").View} view */
export async function schedulesPage({ root, signal }) {
  const list = h("div", "card", loading());
  fill(root, heading("Schedules"), list);
  await repeat(signal, 5000, async () => {
    /** @type {Schedule[]} */
    const schedules = await get("schedules", signal);
    refresh(list, schedules, () => {
      if (!schedules.length) return empty("No schedules yet", "A schedule applies a batch at set times. Add one with ", h("code", "", 'mm-submit schedule add FILE --cron "0 3 * * *"'), ".");
      return table(["Batch", "When", "Next run", "Last run"], schedules.toSorted((a, b) => Date.parse(a.next) - Date.parse(b.next)).map((s) => [
        h("strong", "", s.last ? batchLink(s.name) : s.name),
        [h("code", "", s.cron), h("small", "", s.time_zone)],
        [when(s.next), h("small", "", new Date(s.next).toLocaleString([], { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit", timeZoneName: "short" }))],
        s.last ? [when(s.last), h("small", "", s.result)] : h("span", "faint", "not yet"),
      ]));
    });
  });
}
