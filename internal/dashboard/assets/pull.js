// Where a pull request stands.

import { get, repeat } from "./api.js";
import { h, outsideLink, refresh } from "./dom.js";
import { card, facts, jobLink, number, when, words } from "./widgets.js";

/** @type {Record<string, [string, string]>} the label and the look of each stance and kind of entry that is not a job's state */
const stances = {
  ready: ["Ready to merge", "green"], merged: ["Merged", "finished"], closed: ["Closed", "cancelled"], held: ["Held", "output"],
  stale: ["To be checked", "queued"], repairing: ["Being repaired", "running"], awaits_ci: ["Waiting for CI", "running"],
  conflict: ["Conflict", "red"], red: ["Red", "red"], red_ci: ["Red CI", "red"], unchecked: ["Not checked", "red"], failure: ["Failed", "red"],
  review: ["Needs review", "warning"], changes_requested: ["Changes requested", "warning"], blocked: ["Blocked", "warning"],
  question: ["Question", "waiting"], draft: ["Draft", "warning"],
};

export const labelOf = (/** @type {string} */ stance) => stances[stance]?.[0] ?? words(stance);
export const lookOf = (/** @type {string} */ stance) => stances[stance]?.[1] ?? stance;

/** @param {string} stance */
export const stanceBadge = (stance) => h("span", { class: "badge " + lookOf(stance), "data-stance": stance }, labelOf(stance));

/**
 * Returns the counts that are not zero. Any that the order lacks come last, so that they always add up.
 * @param {string[]} order
 * @param {Record<string, number>} counts
 */
export const legend = (order, counts) => h("ul", "legend", [...new Set([...order, ...Object.keys(counts)])].map((stance) =>
  counts[stance] > 0 && h("li", { class: lookOf(stance), "data-stance": stance }, `${labelOf(stance)} ${number(counts[stance])}`)));

/**
 * Returns a pull request's number as its forge writes it. Where they are merge requests, #1 is an issue.
 * @param {string} url
 */
export const pullNumber = (url) => (/\/-\/merge_requests\/\d+$/.test(url) ? "!" : "#") + url.split("/").at(-1);

/** @param {string} url */
export const pullLink = (url) => outsideLink(url, pullNumber(url));

/**
 * Returns what the forge says of a pull request, a few words for each thing.
 * @param {Pull} pull
 */
export function forgeSays({ state, review, ci, conflict }) {
  const said = state === "open" ? [state, review !== "none" && review?.replaceAll("_", " "), conflict && "conflicts", ci && ci !== "none" && "CI " + ci] : [state];
  return said.filter(Boolean).join(", ");
}

/**
 * Returns the card of a job's pull request, which is empty while it has none.
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function pullCard(id, signal) {
  const element = h("div", { id: "pull" });
  const look = async () => {
    /** @type {JobsPull | null} */
    const pull = await get(`jobs/${id}/pull`, signal);
    refresh(element, pull, () => pull && card("Its pull request now", h("div", "padded",
      h("p", "verdict", stanceBadge(pull.stance), pull.cause),
      facts([
        ["On the forge", [pullLink(pull.url), " " + forgeSays(pull), pull.looked && h("small", "", "as seen ", when(pull.looked))]],
        ["Made by", pull.job !== id && pull.job && jobLink(pull.job)],
        ["Last checked by", pull.checked_by !== id && pull.checked_by !== pull.job && pull.checked_by && jobLink(pull.checked_by)],
      ]))));
    if (pull?.stance === "merged") return /** @type {const} */ ("done");
  };
  return { element, done: repeat(signal, 3000, look) };
}
