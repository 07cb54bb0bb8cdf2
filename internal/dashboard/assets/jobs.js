// The queue at a glance.

import { get, repeat } from "./api.js";
import { activityCard } from "./chart.js";
import { button, fill, h, refresh } from "./dom.js";
import { inboxCard } from "./inbox.js";
import { keepInAddress } from "./kept.js";
import { inBrief, progressBar } from "./whole.js";
import { awaitsParts, card, choice, empty, heading, isUpkeep, jobAddress, jobBadge, loading, number, shortRepo, skippedApart, when, why, words } from "./widgets.js";
import { workersInBrief } from "./workers.js";

/** @type {RepoState[]} */
const states = ["running", "waiting", "needs_review", "queued", "succeeded", "skipped", "failed", "cancelled"];

/** @param {string} state on the pages, a job that was skipped is not among those that succeeded */
const asked = (state) => (["succeeded", "skipped"].includes(state) ? { state: "succeeded", skipped: String(state === "skipped") } : { state, skipped: "" });

/** @param {import("./main.js").View} view */
export async function jobsPage({ root, signal, query }) {
  const tiles = h("div", "tiles");
  const inbox = inboxCard(signal);
  const atWork = h("div", "stack");
  const workers = h("div", "", loading());
  const activity = activityCard(signal);
  /** @type {Counts | undefined} */
  let counted;
  let chosen = "";
  const drawTiles = () => refresh(tiles, [counted, chosen], () => counted && states.slice(0, -1).map((state) => tile(state, counted?.[state] ?? 0, state === chosen)));
  const all = jobList(signal, query, ({ state, repo }) => {
    inbox.element.hidden = atWork.hidden = Boolean(state || repo);
    chosen = state;
    drawTiles();
  });
  const title = heading("Jobs");
  title.className = "unshown";
  fill(root, title, inbox.element, h("h2", "", "Jobs, of all runs"), tiles,
    h("div", "columns", h("div", "stack", atWork, all.element), h("aside", "stack", activity.element, card("Workers", workers))));

  const glance = async () => {
    /** @type {[Counts, RunningWorker[], JobList, JobList]} */
    const [counts, serving, queued, running] = await Promise.all([
      get("counts", signal), get("workers", signal), get("jobs", signal, { state: "queued", limit: 25 }), get("jobs", signal, { state: "running", limit: 5 }),
    ]);
    counted = skippedApart(counts);
    drawTiles();
    refresh(workers, serving, workersInBrief);
    const [inParts, total] = [queued.jobs.filter(awaitsParts), counts.running ?? 0];
    refresh(atWork, [inParts, running.jobs, total], () => [
      inParts.length > 0 && card("Running in parts", rows(inParts)),
      running.jobs.length > 0 && card(["Running", total > running.jobs.length && h("a", { href: "#/?state=running" }, "All " + number(total))], rows(running.jobs)),
    ]);
  };
  await Promise.all([repeat(signal, 2000, glance), inbox.done, all.done, activity.done]);
}

/**
 * @param {RepoState} state
 * @param {number} n
 * @param {boolean} chosen
 */
const tile = (state, n, chosen) =>
  h("a", { class: `tile ${state} ${n ? "" : "none"}`, href: chosen ? "#/" : "#/?state=" + state, "aria-current": chosen && "true" },
    h("span", "", words(state)), h("strong", "", number(n)));

/** @param {ListedJob[]} jobs */
function rows(jobs) {
  return h("ul", "jobs", jobs.map((job) => {
    const result = job.reason ? "reason: " + job.reason : job.verdict && "verdict: " + job.verdict;
    const progress = awaitsParts(job) || job.progress?.left_out ? job.progress : undefined;
    const cause = awaitsParts(job) ? "" : why(job) || result.replaceAll("_", " ");
    return h("li", "", h("a", { href: jobAddress(job.id) },
      jobBadge(job),
      h("span", "what", h("strong", "", isUpkeep(job) && "Upkeep: ", job.headline),
        h("small", "dotted", h("span", { title: job.repo }, shortRepo(job.repo)), job.batch && h("span", "", "batch " + job.batch),
          progress && h("span", "", inBrief(progress)), cause && !job.cause && h("span", { title: cause }, cause)),
        job.cause && h("small", "cause", job.cause),
        progress && !job.ended && progressBar(progress)),
      when(job.ended ?? job.created)));
  }));
}

/**
 * Returns the list of all jobs, with its filters. They are kept in the address, for reloads and links.
 * @param {AbortSignal} signal
 * @param {URLSearchParams} query
 * @param {(filter: {state: string, repo: string}) => void} onFilter
 */
function jobList(signal, query, onFilter) {
  const state = choice([["", "Any state"], ...states.map((s) => /** @type {[string, string]} */ ([s, words(s)]))], { "aria-label": "State" }, query.get("state") ?? "");
  const repo = h("input", { type: "search", placeholder: "Repository", "aria-label": "Repository", value: query.get("repo") ?? "" });
  const list = h("div", "", loading());
  const element = h("section", { class: "card", id: "all" }, h("header", "", h("h2", "", "All jobs"), repo, state), list);
  /** @type {string[]} where each page that was turned to begins */
  let trail = query.get("after")?.split(" ") ?? [];
  let asking = new AbortController();

  /** @type {Promise<void>} */
  const done = new Promise((_, fail) => {
    const load = () => {
      asking.abort();
      asking = new AbortController();
      const mine = AbortSignal.any([signal, asking.signal]);
      const filter = { state: state.value, repo: repo.value.trim() };
      const filtered = Boolean(filter.state || filter.repo);
      keepInAddress({ ...filter, after: trail.join(" ") });
      onFilter(filter);
      const turn = (/** @type {string[]} */ to) => {
        trail = to;
        load();
        element.scrollIntoView({ block: "start" });
      };
      repeat(mine, 2000, async () => {
        /** @type {JobList} */
        const page = await get("jobs", mine, { ...filter, ...asked(filter.state), after: trail.at(-1) ?? "", limit: 25 });
        refresh(list, [page, filtered, trail], () => [
          page.jobs.length ? rows(page.jobs) : nothing(filtered, page.next),
          Boolean(trail.length || page.next) && h("footer", "",
            trail.length > 0 && button("Newer", () => turn(trail.slice(0, -1))),
            page.next && button("Older", () => turn([...trail, page.next]))),
        ]);
      }).catch(fail);
    };
    let typing = 0;
    const filter = () => {
      if (signal.aborted) return;
      trail = [];
      load();
    };
    state.addEventListener("change", filter);
    repo.addEventListener("input", () => {
      clearTimeout(typing);
      typing = setTimeout(filter, 200);
    });
    load();
  });
  return { element, done };
}

/**
 * @param {boolean} filtered
 * @param {string} next
 */
function nothing(filtered, next) {
  if (next) return empty("No match among these jobs", "Older jobs have not been searched yet.");
  if (filtered) return empty("No job matches", "Try another state, or a shorter part of the repository's name.");
  return empty("No jobs yet", h("a", { href: "#/new" }, "Submit one here"), ", or with ", h("code", "", 'mm-submit "fix the failing test"'), ".");
}
