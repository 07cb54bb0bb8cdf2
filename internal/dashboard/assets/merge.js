// Merging pull requests. Each takes a request of its own, since the forge's pace can make a whole batch take an hour.

import { get, repeat } from "./api.js";
import { h } from "./dom.js";
import { pullLink } from "./pull.js";
import { count, number } from "./widgets.js";

/**
 * Asks for each merge in turn, until the page is left. One that must be checked first is asked for again, if that check pushed nothing.
 * @param {(() => Promise<MergeReport>)[]} asks
 * @param {AbortSignal} signal
 * @param {(report: HTMLElement) => void} tell is called with each piece of news
 */
export async function mergeEach(asks, signal, tell) {
  /** @type {Merging[]} */
  const tried = [];
  const ask = async (/** @type {number} */ i) => {
    const { repos, stopped } = await asks[i]();
    tried[i] = repos[0];
    tell(outcome(tried, asks.length, true));
    if (stopped) throw new Error(stopped);
  };
  tell(outcome(tried, asks.length, true));
  try {
    for (let i = 0; i < asks.length && !signal.aborted; i++) await ask(i);
    for (const [i, { job, stance }] of tried.entries()) {
      const check = job && stance === "stale" && (await endOf(job, signal));
      if (!check) continue;
      if (check.skipped || check.state === "failed") await ask(i);
      else if (check.delivery?.commit) tried[i].cause = "mm pushed a new commit to it. Read that, and merge again.";
      else tried[i].cause = `Job ${job} was to check it, and is ${check.state}.`;
    }
  } finally {
    tell(outcome(tried, asks.length, false));
  }
}

/**
 * @param {string} id of a job that checks a pull request
 * @param {AbortSignal} signal
 */
async function endOf(id, signal) {
  /** @type {Job | undefined} */
  let job;
  await repeat(signal, 1000, async () => {
    job = /** @type {Job} */ (await get("jobs/" + id, signal, { without: "parts" }));
    if (!["queued", "running"].includes(job.state)) return "done";
  });
  return signal.aborted ? undefined : job;
}

/**
 * @param {Merging[]} tried
 * @param {number} total
 * @param {boolean} going
 */
function outcome(tried, total, going) {
  const left = tried.filter((m) => !m.merged);
  const merged = `${number(tried.length - left.length)} of ${count(total, "pull request")}`;
  const look = going ? "running" : left.length || tried.length < total ? "warning" : "green";
  return h("div", "notice " + look, h("strong", "", going ? `Merging: ${merged} so far. Keep this page open.` : `Merged ${merged}`),
    left.map((m) => h("div", "", m.name, " ", m.url && pullLink(m.url), ": ", going && m.job ? "mm is checking it again." : m.cause)));
}
