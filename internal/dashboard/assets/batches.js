// Batches, and the schedules that start them.

import { get, repeat } from "./api.js";
import { button, fill, h, outsideLink, refresh } from "./dom.js";
import { badge, bar, batchLink, choice, compact, count, empty, heading, jobAddress, jobBadge, loading, number, table, when, words, why } from "./widgets.js";

/** @type {RepoState[]} in the order of the bar, where those that are done come first */
const states = ["succeeded", "skipped", "needs_review", "failed", "cancelled", "waiting", "running", "queued", "pending"];

/** @type {RepoState[]} in the order of the table */
const urgency = ["running", "waiting", "needs_review", "failed", "queued", "succeeded", "cancelled", "skipped", "pending"];

/**
 * @param {[string, number][]} parts
 * @param {number} done
 * @param {number} total
 */
const progress = (parts, done, total) =>
  bar(parts, { role: "progressbar", "aria-label": "Repositories done", "aria-valuenow": String(done), "aria-valuemax": String(total) });

/** @param {BatchSummary} batch */
const runOf = (batch) => (batch.dry_run ? "dry run " : "run ") + batch.run;

/** @param {import("./main.js").View} view */
export async function batchesPage({ root, signal }) {
  const list = h("div", "card", loading());
  fill(root, heading("Batches"), list);
  await repeat(signal, 2000, async () => {
    /** @type {ListedBatch[]} */
    const batches = await get("batches", signal);
    refresh(list, batches, () => {
      if (!batches.length) return empty("No batches yet", "A batch makes one change in many repositories. Start one with ", h("code", "", "mm-submit batch apply FILE"), ".");
      return table(["Batch", "State", "Progress", "Started"], batches.map((b) => [
        [h("strong", "", batchLink(b.name)), h("small", "", runOf(b))],
        [badge(b.state), b.detail && h("small", "", b.detail)],
        [progress([[b.state, b.done], ["pending", b.total - b.done]], b.done, b.total), h("small", "", `${number(b.done)} of ${number(b.total)}`)],
        when(b.started),
      ]));
    });
  });
}

/** @param {import("./main.js").View} view */
export async function batchPage({ root, signal, name }) {
  const meta = h("p", "meta");
  const summary = h("section", "card padded", loading());
  const search = h("input", { type: "search", placeholder: "Repository", "aria-label": "Repository" });
  const state = choice([["", "Any state"], ...urgency.map((s) => /** @type {[string, string]} */ ([s, words(s)]))], { "aria-label": "State" });
  const list = h("div");
  fill(root, heading(name), meta, h("div", "stack", summary, h("section", "card", h("header", "", h("h2", "", "Repositories"), search, state), list)));

  /** @type {BatchRepo[]} */
  let repos = [];
  let most = 100;
  const draw = () => {
    const part = search.value.trim().toLowerCase();
    const found = repos.filter((r) => r.repo.toLowerCase().includes(part) && (!state.value || r.state === state.value));
    const more = () => {
      most += 200;
      draw();
    };
    refresh(list, [found.slice(0, most), found.length], () => [
      found.length ? table(["Repository", "State", "Result", "Files", "Tokens", "Pull request"], found.slice(0, most).map(repoRow)) : empty("No repository matches"),
      found.length > most && h("footer", "", button("Show more", more)),
    ]);
  };
  search.addEventListener("input", draw);
  state.addEventListener("change", draw);

  await repeat(signal, 2000, async () => {
    /** @type {Batch} */
    const { repos: all, ...batch } = await get("batches/" + encodeURIComponent(name), signal);
    refresh(meta, batch, () => [badge(batch.state), h("span", "dotted", h("span", "", runOf(batch)), h("span", "", "started ", when(batch.started)),
      batch.ended && h("span", "", "ended ", when(batch.ended)), batch.tokens > 0 && h("span", "", compact(batch.tokens) + " tokens"))]);
    refresh(summary, batch, overall);
    repos = all.toSorted((a, b) => urgency.indexOf(a.state) - urgency.indexOf(b.state));
    draw();
  });
}

/** @param {Omit<Batch, "repos">} batch */
function overall(batch) {
  /** @type {[string, number][]} */
  const parts = states.map((state) => [state, batch.counts[state] ?? 0]);
  const done = parts.slice(0, states.indexOf("waiting")).reduce((sum, [, n]) => sum + n, 0);
  return [
    h("strong", "", `${number(done)} of ${count(batch.total, "repository", "repositories")} done`),
    progress(parts, done, batch.total),
    h("ul", "legend", parts.map(([state, n]) => n > 0 && h("li", state, `${words(state)} ${number(n)}`))),
    batch.detail && h("p", "faint", batch.detail),
  ];
}

/** @param {BatchRepo} r */
function repoRow(r) {
  const tokens = r.usage.input_tokens + r.usage.output_tokens;
  const result = r.no_change ? "no_change" : r.reason || r.verdict;
  return [
    h("strong", { title: r.repo }, r.job ? h("a", { href: jobAddress(r.job) }, r.name) : r.name),
    jobBadge({ state: r.state, waits_for: r.waits_for }),
    [result && words(result), why(r) && h("small", "", why(r))],
    r.files > 0 && number(r.files),
    tokens > 0 && compact(tokens),
    r.pull && [outsideLink(r.pull.url, "#" + r.pull.url.split("/").at(-1)), r.pull.state && " " + r.pull.state],
  ];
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
