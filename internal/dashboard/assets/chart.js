// Jobs and tokens over time.

import { get, repeat } from "./api.js";
import { h, refresh } from "./dom.js";
import { choice, compact, count, loading, number, skippedApart, words } from "./widgets.js";

/** @type {Record<string, {step: string, periods: number}>} */
const spans = {
  "1 hour": { step: "2m", periods: 30 },
  "24 hours": { step: "1h", periods: 24 },
  "7 days": { step: "6h", periods: 28 },
  "30 days": { step: "24h", periods: 30 },
};

/** @type {RepoState[]} */
const ends = ["succeeded", "skipped", "needs_review", "failed", "cancelled"];

/** @param {AbortSignal} signal */
export function activityCard(signal) {
  const span = choice(Object.keys(spans).map((name) => [name, name]), { "aria-label": "Span of time" }, "24 hours");
  const body = h("div", "padded", loading());
  const load = async () => {
    const chosen = span.value;
    /** @type {Period[]} */
    const periods = await get("activity", signal, spans[chosen]);
    if (chosen !== span.value) return;
    refresh(body, periods, () => [
      chart(periods, chosen, (n) => count(n, "job") + " ended", ends, (p) => ends.map((state) => skippedApart(p.jobs)[state] ?? 0)),
      chart(periods, chosen, (n) => compact(n) + " tokens", ["input", "output"], (p) => [p.input_tokens, p.output_tokens]),
    ]);
  };
  span.addEventListener("change", () => repeat(signal, 0, () => load().then(() => /** @type {const} */ ("done"))));
  return { element: h("section", "card", h("header", "", h("h2", "", "Activity"), span), body), done: repeat(signal, 10_000, load) };
}

/** @param {number[]} values */
const sum = (values) => values.reduce((a, b) => a + b, 0);

/**
 * Returns a column for each period, stacked from the series.
 * @param {Period[]} periods
 * @param {string} span
 * @param {(total: number) => string} caption
 * @param {string[]} series
 * @param {(period: Period) => number[]} measure
 */
function chart(periods, span, caption, series, measure) {
  const values = periods.map(measure);
  const peak = Math.max(...values.map(sum));
  const totals = series.map((_, s) => sum(values.map((column) => column[s])));
  const columns = values.map((column, i) => {
    const start = new Date(periods[i].start).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const title = ["From " + start, ...series.map((name, s) => `${words(name)}: ${number(column[s])}`)].join("\n");
    return h("div", { title }, column.map((value, s) => {
      const part = h("span", series[s]);
      part.style.height = `${(100 * value) / peak}%`;
      return value > 0 && part;
    }));
  });
  return h("figure", "chart",
    h("figcaption", "", h("strong", "", caption(sum(totals))), peak > 0 && h("small", "", "peak " + compact(peak))),
    h("div", { class: "plot", role: "img", "aria-label": `${caption(sum(totals))} in ${span}` }, columns),
    h("div", "axis", h("small", "", span + " ago"), h("small", "", "now")),
    h("ul", "legend", series.map((name, s) => totals[s] > 0 && h("li", name, `${words(name)} ${compact(totals[s])}`))));
}
