// All that needs a person, each with its cause and its next step.

import { get, post, repeat } from "./api.js";
import { button, fill, h, outsideLink, refresh } from "./dom.js";
import { mergeEach } from "./merge.js";
import { legend, pullNumber, stanceBadge } from "./pull.js";
import { retryJob } from "./retry.js";
import { attempt, batchAddress, batchLink, jobAddress, loading, number, shortRepo, when } from "./widgets.js";

const kinds = ["question", "conflict", "red_ci", "review", "ready", "stale", "failure"];

/** How many entries are shown. It outlasts the page, for the way back from a job. */
let most = 10;

/** @param {AbortSignal} signal */
export function inboxCard(signal) {
  const [head, list, news] = [h("header", "", h("h2", "", "Inbox")), h("div", "", loading()), h("div", { role: "status" })];
  const problem = h("p", { class: "error", role: "alert" });

  /** @type {Act} */
  const act = (label, work, look) => button(label, (b) => attempt(b, problem, () => work().finally(load)), look);
  const merge = async (/** @type {InboxEntry} */ e) => {
    if (!confirm(`Merge ${shortRepo(e.repo)} ${pullNumber(e.url)}, if it is green on its base as that is now?`)) return;
    await mergeEach([() => post(`inbox/${e.id}/merge`)], signal, (report) => fill(news, report));
  };
  const more = async () => void (most = Math.min(1000, most + 50));
  const load = async () => {
    /** @type {Inbox} */
    const inbox = await get("inbox", signal, { limit: most });
    refresh(head, [inbox.total, inbox.counts], () => [h("h2", "", "Inbox", inbox.total > 0 && h("span", "total", number(inbox.total))), legend(kinds, inbox.counts)]);
    refresh(list, [inbox.entries, inbox.total], () => [
      inbox.total ? h("ul", "entries", inbox.entries.map((e) => row(e, act, () => merge(e)))) : h("p", "padded faint", "Nothing needs you."),
      inbox.total > most && h("footer", "", h("small", "", `${number(inbox.entries.length)} of ${number(inbox.total)}`), most < 1000 && act("Show more", more)),
    ]);
  };
  return { element: h("section", { class: "card", id: "inbox" }, head, h("div", "news", problem, news), list), done: repeat(signal, 2000, load) };
}

/** @typedef {(label: string, work: () => Promise<unknown>, look?: string) => HTMLElement} Act makes a button */

/**
 * @param {InboxEntry} e
 * @param {Act} act
 * @param {() => Promise<void>} merge
 */
function row(e, act, merge) {
  return h("li", { "data-id": e.id }, stanceBadge(e.kind),
    h("div", "what",
      h("a", { href: e.job ? jobAddress(e.job) : batchAddress(e.batch) }, h("strong", "", e.repo ? shortRepo(e.repo) : "Batch " + e.batch), e.repo && e.title !== e.batch && " · " + e.title),
      h("span", "cause", e.cause),
      h("small", "dotted cause", h("span", "", when(e.since)), e.repo && e.batch && h("span", "", "batch ", batchLink(e.batch)), h("span", "", e.next))),
    h("div", "actions", stepOf(e, act, merge), e.url && outsideLink(e.url, "Open " + pullNumber(e.url), "button"),
      act("Dismiss", () => post(`inbox/${e.id}/dismiss`), "quiet")));
}

/**
 * Returns what stands for the command in which an entry's next step ends, if it has one.
 * @param {InboxEntry} e
 * @param {Act} act
 * @param {() => Promise<void>} merge
 */
function stepOf(e, act, merge) {
  const link = (/** @type {string} */ label, /** @type {string} */ href) => h("a", { href, class: "button" }, label);
  switch (e.action) {
    case "answer": return link("Answer", jobAddress(e.job));
    case "read": return link("Review", jobAddress(e.job));
    case "follow": return link("Follow the check", jobAddress(e.job));
    case "retry": return e.job ? act("Retry", () => retryJob(e.job, {})) : link("Open the batch", batchAddress(e.batch));
    case "merge": return act(e.kind === "ready" ? "Merge" : "Check and merge", merge);
    case "publish": return link("Review and publish", batchAddress(e.batch));
  }
}
