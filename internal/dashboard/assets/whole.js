// The parts of a whole job. The page holds only their counts and the rows in sight, however many there are.

import { get, repeat } from "./api.js";
import { button, exact, h, refresh } from "./dom.js";
import { keepInAddress } from "./kept.js";
import { badge, bar, choice, count, empty, jobAddress, loading, number, words } from "./widgets.js";

/** @type {State[]} in the order of the bar, where those that have ended come first */
const states = ["succeeded", "needs_review", "failed", "cancelled", "running", "queued"];

const pageSize = 25;

/** @param {Progress} progress */
export const progressBar = ({ counts, ended, total }) => bar(states.map((state) => [state, counts[state] ?? 0]),
  { role: "progressbar", "aria-label": "Parts ended", "aria-valuenow": String(ended), "aria-valuemax": String(total) });

/** @param {Progress} progress */
export function inBrief({ counts, ended, total, left_out }) {
  if (left_out && ended === total) return `${number(left_out)} of ${count(total, "part")} left out`;
  return `${number(ended)} of ${count(total, "part")} ended` + (counts.failed ? `, ${number(counts.failed)} failed` : "");
}

/**
 * Returns the card of a job's parts. Its filter and its place are kept in the address, for the way back from a part.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {URLSearchParams} query
 */
export function partsCard(id, signal, query) {
  const name = h("input", { type: "search", placeholder: "Name", "aria-label": "Name of a part", value: query.get("name") ?? "" });
  const labelled = [...states, "left_out"].map((s) => /** @type {[string, string]} */ ([s, words(s)]));
  const state = choice([["", "Any state"], ...labelled], { "aria-label": "State of a part" }, query.get("state") ?? "");
  const [summary, list] = [h("div", "padded"), h("div", "", loading())];
  const element = h("section", { class: "card", id: "parts" }, h("header", "", h("h2", "", "Parts"), name, state), summary, list);
  let asking = new AbortController();

  /** @type {Promise<void>} */
  const done = new Promise((_, fail) => {
    const load = (/** @type {number} */ offset) => {
      if (signal.aborted) return;
      asking.abort();
      asking = new AbortController();
      const mine = AbortSignal.any([signal, asking.signal]);
      const place = { name: name.value.trim(), state: state.value, offset };
      keepInAddress(place);
      const filter = place.state === "left_out" ? { ...place, state: "", left_out: "true" } : place;
      const turn = (/** @type {number} */ to) => {
        load(to);
        element.scrollIntoView({ block: "start" });
      };
      repeat(mine, 1500, async () => {
        /** @type {PartList} */
        const page = await get(`jobs/${id}/parts`, mine, { ...filter, limit: pageSize });
        if (offset > 0 && offset >= page.found) return load(Math.max(0, Math.ceil(page.found / pageSize) - 1) * pageSize);
        const over = !["queued", "running"].includes(page.state);
        element.hidden = over && !page.progress.total;
        refresh(summary, page.progress, overall);
        refresh(list, [page.parts, page.found, offset, page.progress.total], () => rows(page, offset, turn));
        if (over) return "done";
      }).catch(fail);
    };
    let typing = 0;
    state.addEventListener("change", () => load(0));
    name.addEventListener("input", () => {
      clearTimeout(typing);
      typing = setTimeout(() => load(0), 200);
    });
    load(Math.max(0, parseInt(query.get("offset") ?? "") || 0));
  });
  return { element, done };
}

/** @param {Progress} progress */
const overall = (progress) => progress.total > 0 && [
  h("strong", "", inBrief(progress)),
  progressBar(progress),
  h("ul", "legend", states.map((state) => Boolean(progress.counts[state]) && h("li", state, `${words(state)} ${number(progress.counts[state] ?? 0)}`))),
];

/**
 * @param {PartList} page
 * @param {number} offset
 * @param {(offset: number) => void} turn
 */
function rows({ parts, found, progress }, offset, turn) {
  if (!progress.total) return empty("No parts yet", "They are here once a worker has run the command that prints them.");
  if (!found) return empty("No part matches");
  const end = offset + parts.length;
  return [
    h("ul", "jobs", parts.map(row)),
    parts.length < found && h("footer", "", h("small", "", `${number(offset + 1)} to ${number(end)} of ${number(found)}`),
      offset > 0 && button("Previous", () => turn(Math.max(0, offset - pageSize))), end < found && button("Next", () => turn(end))),
  ];
}

/** @param {Part} part */
function row(part) {
  const why = part.left_out ? "Left out. " + part.left_out : part.detail;
  return h("li", "", h("a", { href: jobAddress(part.job) }, badge(part.state),
    h("span", "what", h("span", "mono", exact(part.name)), why && h("small", "", why)),
    part.verdict && h("small", "judged " + part.verdict, words(part.verdict))));
}
