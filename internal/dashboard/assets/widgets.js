// The small pieces that several pages share.

import { fill, h, messageOf } from "./dom.js";

/** @typedef {import("./dom.js").Children} Children */

/** @param {string} name such as needs_review */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** @param {string} state of a job, a batch or a worker */
export const badge = (state) => h("span", "badge " + state, words(state));

/** @param {{waits_for?: Wait}} job that waits for its parts is queued, but at work */
export const awaitsParts = (job) => job.waits_for?.kind === "parts";

/** @param {{state: RepoState, skipped?: string, waits_for?: Wait}} job */
export function jobBadge(job) {
  if (awaitsParts(job)) return h("span", "badge running", "Running parts");
  // One that was skipped has succeeded, but must not look as if it had done its work.
  return badge(job.skipped && job.state === "succeeded" ? "skipped" : job.state);
}

/**
 * Returns counts of jobs with those that were skipped taken out of those that succeeded.
 * @param {Counts} counts
 * @returns {Counts}
 */
export const skippedApart = (counts) => ({ ...counts, succeeded: (counts.succeeded ?? 0) - (counts.skipped ?? 0) });

/** @param {{keeps?: string}} job that only keeps up a pull request, as one that does a person's follow-up does not */
export const isUpkeep = ({ keeps }) => Boolean(keeps) && keeps !== "following";

const plain = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
export const number = plain.format;
export const compact = short.format;

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun, plural = noun + "s") => `${number(n)} ${n === 1 ? noun : plural}`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const s = Math.round(seconds);
  return s < 3600 ? `${Math.floor(s / 60)} min ${s % 60} s` : `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
}

/** @param {string} moment */
function relative(moment) {
  const seconds = (Date.parse(moment) - Date.now()) / 1000;
  const minutes = Math.round(Math.abs(seconds) / 60);
  if (Math.abs(seconds) < 60) return seconds > 5 ? "within a minute" : "just now";
  const span = minutes < 60 ? `${minutes} min` : minutes < 2880 ? `${Math.round(minutes / 60)} h` : `${Math.round(minutes / 1440)} days`;
  return seconds > 0 ? "in " + span : span + " ago";
}

/** @param {string} moment */
export const when = (moment) => h("time", { datetime: moment, title: new Date(moment).toLocaleString() }, relative(moment));

export function updateTimes() {
  for (const time of document.querySelectorAll("time")) time.textContent = relative(time.dateTime);
}

/** @param {string} repo returned as owner/name, or as the name of its folder */
export function shortRepo(repo) {
  const parts = repo.replace(/(\.git)?\/*$/, "").split(/[/:]/);
  return parts.slice(/^(\/|file:)/.test(repo) ? -1 : -2).join("/");
}

/** @param {string} id */
export const jobAddress = (id) => "#/jobs/" + encodeURIComponent(id);

/** @param {string} id */
export const jobLink = (id) => h("a", { href: jobAddress(id), class: "mono" }, id);

/** @param {string} name */
export const batchAddress = (name, run = 0) => "#/batches/" + encodeURIComponent(name) + (run ? "?run=" + run : "");

/** @param {string} name */
export const batchLink = (name) => h("a", { href: batchAddress(name) }, name);

/**
 * Returns a page's heading, and names the tab after it.
 * @param {string} text
 */
export function heading(text) {
  document.title = text + " · mm";
  return h("h1", "", text);
}

/**
 * @param {Children} title
 * @param {Children[]} content
 */
export const card = (title, ...content) => h("section", "card", h("h2", "", title), ...content);

/**
 * @param {string} title
 * @param {Children[]} advice
 */
export const empty = (title, ...advice) => h("div", "empty", h("strong", "", title), h("p", "", ...advice));

export const loading = () => h("p", "empty", "Loading…");

/**
 * Returns a table. At a phone's width each row becomes a block, with the heads as labels.
 * @param {string[]} heads
 * @param {Children[][]} rows
 */
export function table(heads, rows) {
  const cells = (/** @type {Children[]} */ row) => row.map((cell, i) => h("td", { "data-head": heads[i] }, cell));
  return h("table", "",
    h("thead", "", h("tr", "", heads.map((head) => h("th", { scope: "col" }, head)))),
    h("tbody", "", rows.map((row) => h("tr", "", cells(row)))));
}

/** @param {[string, Children][]} pairs those with no value are left out */
export const facts = (pairs) => h("dl", "facts", pairs.flatMap(([name, value]) => (value ? [h("dt", "", name), h("dd", "", value)] : [])));

/**
 * Returns a bar whose parts have these looks and sizes.
 * @param {[string, number][]} parts
 * @param {import("./dom.js").Attributes} attributes
 */
export function bar(parts, attributes = { "aria-hidden": "true" }) {
  const total = parts.reduce((sum, [, size]) => sum + size, 0);
  return h("div", { class: "bar", ...attributes }, parts.filter(([, size]) => size > 0).map(([look, size]) => {
    const part = h("span", look);
    part.style.flexGrow = String((1000 * size) / total);
    return part;
  }));
}

/**
 * @param {[string, string][]} options values and their labels
 * @param {import("./dom.js").Attributes} attributes
 */
export const choice = (options, attributes, chosen = "") =>
  h("select", attributes, options.map(([value, label]) => {
    const option = h("option", { selected: value === chosen }, label);
    option.value = value;
    return option;
  }));

/**
 * Returns a form that is sent once at a time, by Ctrl-Enter too. If sending
 * fails, it says why, and keeps what was typed.
 * @param {string} label of its button
 * @param {() => Promise<void>} send
 * @param {Children[]} fields
 */
export function form(label, send, ...fields) {
  const problem = h("p", { class: "error", role: "alert" });
  const go = h("button", "primary", label);
  const element = h("form", "", ...fields, problem, go);
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  });
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(go, problem, () => send().then(() => void element.dispatchEvent(new Event("sent"))));
  });
  return element;
}

/**
 * Does what a button stands for, unless that is under way, and puts any failure into problem.
 * @param {HTMLButtonElement} control
 * @param {HTMLElement} problem
 * @param {() => Promise<unknown>} act
 */
export async function attempt(control, problem, act) {
  // A button that was really disabled would lose the keyboard's focus.
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  fill(problem);
  await act().catch((error) => fill(problem, messageOf(error)));
  control.ariaDisabled = null;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Children[]} hint
 */
export const field = (label, control, ...hint) => h("label", "field", h("span", "", label), control, hint.length > 0 && h("small", "", ...hint));

/** Says why a job stands where it does; "" if there is nothing to say. */
export const why = (/** @type {{detail: string, waits_for?: Wait}} */ job) => (job.waits_for ? "Waits for " + job.waits_for.detail : job.detail);
