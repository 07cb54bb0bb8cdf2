import { get, repeat } from "./api.js";
import { fill, h, refresh } from "./dom.js";
import { badge, bar, empty, heading, jobAddress, loading, table, when } from "./widgets.js";

/** @param {import("./main.js").View} view */
export async function workersPage({ root, signal }) {
  const list = h("div", "card", loading());
  fill(root, heading("Workers"), list);
  await repeat(signal, 2000, async () => {
    /** @type {RunningWorker[]} */
    const workers = await get("workers", signal);
    refresh(list, workers, () => (!workers.length ? none() : table(["Host", "State", "Jobs", "Pools", "Models", "Version", "Started"], workers.map((w) => [
      [h("strong", "", w.host), h("small", "mono", w.id)],
      [readiness(w), trouble(w) && h("small", "", trouble(w))],
      [busy(w), ...(w.jobs ?? []).map((id) => h("small", "mono", h("a", { href: jobAddress(id) }, id)))],
      w.pools.join(", "), w.models.join(", ") || "none", w.version, when(w.started),
    ]))));
  });
}

const none = () => empty("No worker is taking jobs", "Start one with ", h("code", "", "mm-worker --allow-repo PATTERN"), ".");
const readiness = (/** @type {RunningWorker} */ w) => badge(w.ready ? "ready" : "not_ready");
const trouble = (/** @type {RunningWorker} */ w) =>
  (w.limited ? "Takes only some jobs: " : "") + (w.problem || Object.entries(w.down ?? {}).map(([need, cause]) => `${need} is down: ${cause}`).join("; "));
const busy = (/** @type {RunningWorker} */ w) => `${w.jobs?.length ?? 0} of ${w.concurrency} busy`;

/** @param {RunningWorker[]} workers */
export function workersInBrief(workers) {
  if (!workers.length) return none();
  const most = 6;
  const troubledFirst = workers.toSorted((a, b) => Number(a.ready) - Number(b.ready));
  return h("ul", "workers", troubledFirst.slice(0, most).map((w) => {
    const jobs = w.jobs?.length ?? 0;
    return h("li", "", h("strong", "", w.host), readiness(w), bar([["running", jobs], ["pending", w.concurrency - jobs]]), h("small", "", trouble(w) || busy(w)));
  }), workers.length > most && h("li", "", h("a", { href: "#/workers" }, `All ${workers.length}`)));
}
