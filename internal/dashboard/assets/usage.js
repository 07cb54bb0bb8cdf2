// What a job has asked of its models.

import { h } from "./dom.js";
import { eventOf } from "./transcript.js";
import { compact, count } from "./widgets.js";

/**
 * @param {Usage[]} all
 * @returns {Usage}
 */
function sum(all) {
  const of = (/** @type {keyof Usage} */ name) => all.reduce((n, usage) => n + (usage[name] ?? 0), 0);
  return { requests: of("requests"), input_tokens: of("input_tokens"), output_tokens: of("output_tokens") };
}

/** Meter adds up a job's log, which is ahead of its record while it runs. */
export class Meter {
  /** @type {Map<string, Usage>} by model; the log does not name the job's own, which is "" */
  #used = new Map();
  #model = "";

  /** @param {Entry} entry */
  add(entry) {
    if (entry.inherited) return;
    this.#model = entry.try?.model ?? this.#model;
    const usage = eventOf(entry)?.usage;
    if (usage?.requests) this.#used.set(this.#model, sum([this.#used.get(this.#model) ?? sum([]), usage]));
  }

  /**
   * @param {Job} job
   * @returns {Spent}
   */
  read(job) {
    const stored = job.usage_by_model ?? [];
    const logged = [...this.#used].map(([model, usage]) => ({ ...usage, model: model || job.spec.model || stored[0]?.model || "Its own model" }));
    const total = job.ended || job.spec.each ? job.usage : sum(logged);
    if (job.spec.each || sum(stored).requests === total.requests) return { total, models: stored };
    return { total, models: this.#model ? logged : [] };
  }
}

/** @typedef {{total: Usage, models: ModelUsage[]}} Spent */

const tokens = (/** @type {Usage} */ usage) => `${compact(usage.input_tokens)} in, ${compact(usage.output_tokens)} out`;

/** @param {Spent} spent */
export const usageOf = ({ total, models }) => total.requests > 0 && [
  tokens(total),
  h("small", "", count(total.requests, "request")),
  ...models.map((m) => h("div", "by-model", m.model, h("small", "", tokens(m)), h("small", "", count(m.requests, "request")))),
];
