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
      if (job && stance === "stale" && (await leftAsItWas(job, signal))) await ask(i);
    }
  } finally {
    tell(outcome(tried, asks.length, false));
  }
}

/**
 * @param {string} id of a job that checks a pull request
 * @param {AbortSignal} signal
 */
async function leftAsItWas(id, signal) {
  let same = false;
  await repeat(signal, 1000, async () => {
    /** @type {Job} */
    const job = await get("jobs/" + id, signal, { without: "parts" });
    same = Boolean(job.skipped) || job.state === "failed";
    if (!["queued", "running"].includes(job.state)) return "done";
  });
  return same && !signal.aborted;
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
