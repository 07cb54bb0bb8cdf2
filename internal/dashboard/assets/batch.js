// One run of a batch: where each repository stands, and what can be done about that.

import { get, post, repeat } from "./api.js";
import { progress, runBadge, runOf, runsTable, stances } from "./batches.js";
import { diffView } from "./diff.js";
import { button, fill, fold, h, refresh } from "./dom.js";
import { keepInAddress } from "./kept.js";
import { mergeEach } from "./merge.js";
import { forgeSays, labelOf, legend, pullLink, stanceBadge } from "./pull.js";
import { attempt, awaitsParts, batchAddress, card, choice, compact, count, empty, heading, jobAddress, jobBadge, loading, number, table, when, why, words } from "./widgets.js";

/** The order of the table: what is at work, what needs a person, and then the rest. */
const urgency = [
  "running", "repairing", "waiting", "conflict", "red", "red_ci", "unchecked", "failed", "needs_review", "changes_requested", "draft", "blocked",
  "held", "ready", "stale", "awaits_ci", "queued", "succeeded", "merged", "closed", "cancelled", "skipped", "pending",
];

const repositories = (/** @type {number} */ n) => count(n, "repository", "repositories");

/** @typedef {(rows: BatchRepo[], whole?: boolean) => import("./dom.js").Children} Buttons returns those that act on some rows */

/** @param {import("./main.js").View} view */
export async function batchPage({ root, signal, name, query }) {
  const [path, run] = ["batches/" + encodeURIComponent(name), query.get("run") ?? ""];
  const [meta, actions, past, earlier] = [h("p", "meta"), h("div", "actions"), h("div"), h("div", { id: "runs" })];
  const [problem, news] = [h("p", { class: "error", role: "alert" }), h("div", { role: "status" })];
  const summary = h("section", { class: "card padded", id: "summary" }, loading());
  const [repos, groups] = [reposCard(query, run), groupsCard(signal)];
  fill(root, h("header", "job-head", h("div", "", heading(name), meta), actions), h("div", "news", problem, news),
    h("div", "stack", past, summary, repos.element, groups.element, earlier));

  let [busy, latest] = [false, 0];
  /** @type {import("./inbox.js").Act} one action at a time, whichever button is pressed */
  const act = (label, work, look) => button(label, (b) => busy || attempt(b, problem, async () => {
    busy = true;
    fill(news);
    await work().finally(() => (busy = false)).finally(load);
  }), look);

  const load = async () => {
    /** @type {Batch} */
    const { repos: all, ...batch } = await get(path, signal, { run });
    if (batch.run !== latest) {
      /** @type {BatchRun[]} */
      const runs = await get(path + "/runs", signal);
      fill(earlier, runs.length > 0 && card("Earlier runs", runsTable("Run", runs, (r) => h("a", { href: batchAddress(name, r.run) }, words(runOf(r))))));
      latest = batch.run;
    }
    const rows = all.toSorted((a, b) => urgency.indexOf(a.stance) - urgency.indexOf(b.stance));
    const buttons = buttonsOf(batch, path, act, (asks) => mergeEach(asks, signal, (report) => fill(news, report)));
    const stamp = [batch.run, batch.ended, batch.past].join();
    refresh(meta, batch, () => [runBadge(batch), h("span", "dotted", h("span", "", runOf(batch)), h("span", "", "started ", when(batch.started)),
      batch.ended && h("span", "", "ended ", when(batch.ended)), batch.tokens > 0 && h("span", "", compact(batch.tokens) + " tokens"))]);
    refresh(past, Boolean(batch.past), (is) => is && h("p", "notice queued", h("strong", "", "An earlier run"),
      "This is how it stood when the next began. ", h("a", { href: batchAddress(name) }, "Go to the latest run")));
    refresh(summary, batch, overall);
    refresh(actions, [stamp, rows.map((r) => [r.job, r.stance])], () => buttons(rows, true));
    repos.show(rows, buttons, stamp);
    groups.show(rows, buttons, stamp);
  };
  await repeat(signal, 2000, load);
}

/** @param {BatchRepo} r */
const held = (r) => r.held && r.files > 0 && ["succeeded", "needs_review"].includes(r.state);
/** @param {BatchRepo} r */
const retriable = (r) => r.state === "failed" || r.no_change || (Boolean(r.ended) && Boolean(r.parts?.left_out));
/** @param {BatchRepo} r is green as far as is known; the worker looks again before it merges */
const mergeable = (r) => r.pull && ["ready", "stale", "blocked", "awaits_ci", "succeeded"].includes(r.stance);

/**
 * @param {Omit<Batch, "repos">} batch
 * @param {string} path
 * @param {import("./inbox.js").Act} act
 * @param {(asks: (() => Promise<MergeReport>)[]) => Promise<void>} merge
 * @returns {Buttons}
 */
function buttonsOf({ run, ended, past }, path, act, merge) {
  // With these, the worker refuses an order from a page that is out of date, and the second of two.
  const read = { run, ended };
  return (rows, whole) => {
    if (past) return [];
    const [toPublish, toRetry, toMerge] = [ended ? rows.filter(held) : [], ended && whole ? rows.filter(retriable) : [], rows.filter(mergeable)];
    const label = (/** @type {string} */ verb, /** @type {BatchRepo[]} */ some) => (whole || rows.length > 1 ? `${verb} ${number(some.length)}` : verb);
    const place = (/** @type {BatchRepo[]} */ some) => (some.length > 1 ? repositories(some.length) : some[0].name);
    return [
      toRetry.length > 0 && act(label("Retry", toRetry), () => post(path + "/retry", read)),
      toPublish.length > 0 && act(label("Publish", toPublish), async () =>
        confirm(`Publish the held change in ${place(toPublish)}?`) && post(path + "/publish", { ...read, repos: toPublish.map((r) => r.repo) }), whole ? "primary" : ""),
      toMerge.length > 0 && act(label("Merge", toMerge), async () =>
        confirm(`Merge the pull request in ${place(toMerge)}? mm merges only what is green on its base as that is now.`) &&
        merge(toMerge.map((r) => () => post(path + "/merge", { ...read, repos: [r.repo] })))),
    ];
  };
}

/** @param {Omit<Batch, "repos">} batch */
const overall = (batch) => [
  h("strong", "", `${number(batch.done)} of ${repositories(batch.total)} done`),
  progress(batch),
  legend(stances, batch.stances),
  batch.detail && h("p", "faint", batch.detail),
];

/**
 * Returns the table of repositories. Its filters are kept in the address, for the way back from a job.
 * @param {URLSearchParams} query
 * @param {string} run
 */
function reposCard(query, run) {
  const search = h("input", { type: "search", placeholder: "Repository", "aria-label": "Repository", value: query.get("repo") ?? "" });
  const options = urgency.map((s) => /** @type {[string, string]} */ ([s, labelOf(s)]));
  const stance = choice([["", "Any state"], ...options], { "aria-label": "State" }, query.get("state") ?? "");
  const list = h("div");
  let most = parseInt(query.get("rows") ?? "") || 100;
  let draw = () => {};
  const choose = () => {
    keepInAddress({ run, repo: search.value.trim(), state: stance.value, rows: most > 100 ? most : 0 });
    draw();
  };
  const more = () => {
    most += 200;
    choose();
  };
  search.addEventListener("input", choose);
  stance.addEventListener("change", choose);
  return {
    element: h("section", { class: "card", id: "repos" }, h("header", "", h("h2", "", "Repositories"), search, stance), list),
    show(/** @type {BatchRepo[]} */ rows, /** @type {Buttons} */ buttons, /** @type {string} */ stamp) {
      draw = () => {
        const part = search.value.trim().toLowerCase();
        const found = rows.filter((r) => (r.repo.toLowerCase().includes(part) || r.name.toLowerCase().includes(part)) && (!stance.value || r.stance === stance.value));
        const shown = found.slice(0, most);
        refresh(list, [shown, found.length, stamp], () => [
          found.length ? table(["Repository", "State", "Verdict and cause", "Pull request", "This run's job", ""], shown.map((r) => [...cells(r), buttons([r])])) : empty("No repository matches"),
          found.length > most && h("footer", "", button("Show more", more)),
        ]);
      };
      draw();
    },
  };
}

/** @param {BatchRepo} r */
function cells(r) {
  const tokens = r.usage.input_tokens + r.usage.output_tokens;
  const cause = r.waits_for ? why(r) : r.cause || (r.change_job === r.job && r.detail);
  const remark = r.skipped || r.reason;
  return [
    [h("strong", { title: r.repo }, r.change_job ? h("a", { href: jobAddress(r.change_job) }, r.name) : r.name), r.change_files > 0 && h("small", "", count(r.change_files, "file"))],
    awaitsParts(r) ? jobBadge(r) : stanceBadge(r.stance),
    [r.verdict && h("span", "judged " + r.verdict, words(r.verdict)), cause && h("small", "", cause)],
    r.pull && [pullLink(r.pull.url), " " + forgeSays(r.pull)],
    r.job && [h("a", { href: jobAddress(r.job) }, words(r.state) + (remark ? ` (${remark.replaceAll("_", " ")})` : "")), tokens > 0 && h("small", "", compact(tokens) + " tokens")],
  ];
}

/**
 * Returns a card with each diff once, and the repositories that have it.
 * @param {AbortSignal} signal
 */
function groupsCard(signal) {
  const [title, list, foot] = [h("h2"), h("ul", "groups"), h("div")];
  const element = h("section", { class: "card", id: "groups", hidden: true }, title, list, foot);
  /** @type {Map<string, {head: HTMLElement, item: HTMLElement}>} by digest. They outlive a poll, so that a diff stays open. */
  const drawn = new Map();
  let most = 20;
  const itemOf = (/** @type {BatchRepo} */ { digest = "", change_job }) => {
    let group = drawn.get(digest);
    if (!group) {
      const [head, path] = [h("div", "group"), "jobs/" + change_job];
      const diff = fold("Show the diff", async () => diffView(path, signal, await get(path, signal, { without: "parts" })));
      drawn.set(digest, (group = { head, item: h("li", "", head, diff) }));
    }
    return group;
  };
  const show = (/** @type {BatchRepo[]} */ rows, /** @type {Buttons} */ buttons, /** @type {string} */ stamp) => {
    const groups = [...Map.groupBy(rows.filter((r) => r.digest).toSorted((a, b) => a.name.localeCompare(b.name)), (r) => r.digest).values()];
    const shown = groups.sort((a, b) => b.length - a.length).slice(0, most);
    element.hidden = !groups.length;
    refresh(title, [groups.length, groups.flat().length], ([diffs, repos]) => `${count(diffs, "diff")} in ${repositories(repos)}`);
    refresh(list, shown.map(([first]) => first.digest), () => shown.map(([first]) => itemOf(first).item));
    for (const group of shown) {
      refresh(itemOf(group[0]).head, [group, stamp], () => [
        h("div", "", h("strong", "", `${count(group[0].change_files, "file")} in ${repositories(group.length)}`), h("small", "", group.map((r) => r.name).join(", "))),
        h("div", "actions", buttons(group)),
      ]);
    }
    fill(foot, groups.length > most && h("footer", "", button("Show more diffs", () => {
      most += 100;
      show(rows, buttons, stamp);
    })));
  };
  return { element, show };
}
