// Where a job's time went, worked out from the times of its log's entries.

import { h } from "./dom.js";
import { bar, duration } from "./widgets.js";
import { eventOf } from "./transcript.js";

const uses = {
  queued: "In the queue", prepare: "Preparing", model: "Model", tools: "Tools and commands",
  parts: "Parts", waiting: "Waiting for an answer", validate: "Checks", publish: "Publishing",
};

/** @typedef {keyof typeof uses} Use */

/**
 * Returns what the time goes to while no worker has the job.
 * @param {Use} last
 * @returns {Use}
 */
const unheld = (last) => (last === "waiting" || last === "parts" ? last : "queued");

export class Clock {
  /** @type {Partial<Record<Use, number>>} */
  #seconds = {};
  /** @type {Use} what the time since the last entry is going to */
  #doing = "queued";
  #last;
  /** @type {Use} what the stage of work begins with */
  #work;

  /** @param {Job} job */
  constructor(job) {
    this.#last = Date.parse(job.created);
    this.#work = job.spec.each ? "parts" : "tools";
  }

  /** @param {Entry} entry */
  add(entry) {
    if (entry.inherited) return; // its time was another job's
    const kind = eventOf(entry)?.kind;
    let use = this.#doing;
    if (kind === "reply" || kind === "compaction") use = "model";
    else if (kind === "result" || (entry.guided && !kind)) use = "tools";
    // Each attempt begins by preparing, and between two of them no worker had the job.
    else if (entry.kind === "stage" && entry.text === "prepare") use = unheld(use);
    // Two machines' clocks may disagree.
    const now = Math.max(this.#last, Date.parse(entry.time));
    this.#seconds[use] = (this.#seconds[use] ?? 0) + (now - this.#last) / 1000;
    this.#last = now;

    if (entry.kind === "stage") this.#doing = entry.text && entry.text in uses ? /** @type {Use} */ (entry.text) : this.#work;
    else if (entry.try && !entry.try.last) this.#doing = "prepare"; // a fresh workspace
    else if (kind === "question") this.#doing = "waiting";
    else if (kind) this.#doing = entry.agent?.calls ? "tools" : "model";
  }

  /** @param {Job} job */
  draw(job) {
    const seconds = { ...this.#seconds };
    const use = job.state === "queued" ? unheld(this.#doing) : this.#doing;
    seconds[use] = (seconds[use] ?? 0) + Math.max(0, (job.ended ? Date.parse(job.ended) : Date.now()) - this.#last) / 1000;
    const parts = /** @type {Use[]} */ (Object.keys(uses)).flatMap((name) => (seconds[name] ? [/** @type {[Use, number]} */ ([name, seconds[name]])] : []));
    return [
      bar(parts),
      h("ul", { class: "legend times", id: "times" },
        parts.map(([name, took]) => h("li", name, uses[name], h("span", "", duration(took)))),
        h("li", "total", "In all", h("span", "", duration(parts.reduce((sum, [, took]) => sum + took, 0))))),
    ];
  }
}
