// A job's log. The page holds every entry with its texts clipped, draws a window
// of rows, and fetches an entry in full when someone unfolds it.

import { get } from "./api.js";
import { button, exact, fill, fold, h, longText, refresh } from "./dom.js";
import { awaitsParts, count, duration, empty, words } from "./widgets.js";
import { judgement } from "./verdict.js";

/** @typedef {import("./dom.js").Children} Children */
/**
 * An entry, with the position to read on from to get it in full.
 * @typedef {Entry & {after: number}} Held
 */
/**
 * An entry, or one of its calls with that call's result.
 * @typedef {{entry: Held, call?: number, result?: Held, element?: HTMLElement}} Row
 */

const windowSize = 200;

/** @type {Record<string, string>} */
const foldedEvents = { system: "System prompt", user: "To the model", nudge: "Note to the model", compaction: "Summary of older history", result: "Result" };

/**
 * Returns what was said to or by the model, whether it leads or is led.
 * @param {Entry} entry
 */
export const eventOf = (entry) => entry.agent ?? entry.guided?.event;

export class Transcript {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Map<string, Row>} the calls that have no result yet */
  #open = new Map();
  #from = 0;
  #to = 0;
  #above = h("div", "paging");
  #list = h("ol", "steps");
  #below = h("div", "paging");
  #status = h("div");
  element = h("div", { id: "transcript" }, this.#above, this.#list, this.#below, this.#status);
  #path;
  #signal;
  /** Whether the window moves on with the log. */
  #following;

  /**
   * @param {string} path of the job
   * @param {AbortSignal} signal
   * @param {boolean} live
   */
  constructor(path, signal, live) {
    this.#path = path;
    this.#signal = signal;
    this.#following = live;
  }

  /**
   * @param {Entry} read
   * @param {number} after the position of the entry before it
   */
  add(read, after) {
    const entry = { ...read, after };
    const event = eventOf(entry);
    if (entry.inherited && !event) return; // it is there only for its files
    if (entry.try) this.#open.clear();
    const asked = event?.kind === "result" && this.#open.get(event.call_id ?? "");
    if (asked) {
      this.#open.delete(event.call_id ?? "");
      asked.result = entry;
      this.#redraw(asked);
    } else if (!event?.calls || event.text?.trim() || event.reasoning) {
      this.#rows.push({ entry });
    }
    event?.calls?.forEach(({ id }, call) => {
      const row = { entry, call };
      this.#rows.push(row);
      this.#open.set(id, row);
    });
  }

  /**
   * Shows what has been added.
   * @param {boolean} caughtUp
   * @param {Job} job
   */
  draw(caughtUp, job) {
    const total = this.#rows.length;
    // The page scrolls along only for someone who has scrolled to the end.
    const end = this.#status.getBoundingClientRect().bottom;
    const atEnd = scrollY > 0 && end > 0 && end < innerHeight + 20;
    if (!this.#following) this.#show(this.#from, Math.max(this.#to, Math.min(total, this.#from + windowSize)));
    // Rows are dropped in bulk, and seldom, since someone may be reading them.
    else if (caughtUp) this.#show(total - this.#from > (this.#to ? 5 : 1) * windowSize ? total - windowSize : this.#from, total);

    const doing = caughtUp ? activity(job) : `Reading the log: ${count(total, "step")} so far`;
    fill(this.#status, doing ? h("p", "live " + (awaitsParts(job) ? "running" : job.state), doing) : !total && empty("Nothing was logged"));
    if (this.#following && atEnd) this.#status.scrollIntoView({ block: "nearest" });
  }

  /**
   * Moves the window, and leaves alone the rows that stay in it.
   * @param {number} from
   * @param {number} to
   */
  #show(from, to) {
    const total = this.#rows.length;
    [from, to] = [Math.max(0, from), Math.min(total, to)];
    for (let i = this.#from; i < this.#to; i++) {
      if (i >= from && i < to) continue;
      this.#rows[i].element?.remove();
      this.#rows[i].element = undefined;
    }
    /** @type {HTMLElement | null} */
    let next = null;
    for (const row of this.#rows.slice(from, to).reverse()) next = row.element ??= this.#list.insertBefore(this.#row(row), next);
    [this.#from, this.#to] = [from, to];

    const move = (/** @type {number} */ start, /** @type {number} */ end) => {
      this.#following = end >= this.#rows.length;
      this.#show(start, end);
    };
    const toEnd = () => {
      move(this.#rows.length - windowSize, this.#rows.length);
      this.#list.lastElementChild?.scrollIntoView({ block: "center" });
    };
    refresh(this.#above, from, () => from > 0 && [
      button("Show earlier", () => move(from - windowSize, this.#to)), button("Go to the start", () => move(0, windowSize)),
      h("small", "", count(from, "step") + " above"),
    ]);
    refresh(this.#below, total - to, () => to < total && [
      button("Show later", () => move(this.#from, this.#to + windowSize)), button("Go to the end", toEnd),
      h("small", "", count(total - to, "step") + " below"),
    ]);
  }

  /** @param {Row} row */
  #redraw(row) {
    if (!row.element) return;
    const [old, now] = [row.element, this.#row(row)];
    const focused = old.contains(document.activeElement);
    old.replaceWith((row.element = now));
    if (old.querySelector("details")?.open) now.querySelector("details")?.setAttribute("open", "");
    if (focused) now.querySelector("summary")?.focus({ preventScroll: true });
  }

  /**
   * @param {Held} entry
   * @returns {Promise<Entry>}
   */
  async #whole(entry) {
    if (!entry.clipped) return entry;
    /** @type {LogPart} */
    const part = await get(this.#path + "/log", this.#signal, { after: entry.after, limit: 1 });
    return part.entries[0];
  }

  /** @param {Held} entry */
  async textOf(entry) {
    const whole = await this.#whole(entry);
    return eventOf(whole)?.text ?? whole.text ?? "";
  }

  /** @param {Row} row */
  #row(row) {
    const element = this.#step(row);
    element.classList.toggle("inherited", Boolean(row.entry.inherited));
    return element;
  }

  /** @param {Row} row */
  #step({ entry, call, result }) {
    const [event, gate] = [eventOf(entry), entry.gate];
    const textOf = () => this.textOf(entry);
    if (call !== undefined) return this.#call(entry, call, result);
    if (gate) return h("li", "", fold(summary("Verdict", h("span", "badge " + gate.verdict, words(gate.verdict))), async () => [...judgement(gate), entry.text && longText(await textOf(), "code")]));
    if (entry.kind === "stage") return h("li", "stage", words(entry.text ?? ""));
    if (entry.try) {
      const title = entry.try.last ? "The best try" : entry.try.ended ? "Another try" : "From the earlier job";
      return h("li", "try", h("div", "stage", title), h("div", "line", summary("", [entry.text])));
    }
    if (!event) {
      const line = summary(entry.kind === "warning" ? "Warning" : "", entry.text, entry.seconds);
      const long = /\n|.{200}/.test(entry.text ?? "");
      return h("li", entry.kind, long ? fold(line, async () => longText(await textOf())) : h("div", "line", line));
    }
    const gist = entry.guided?.subject ? "asks for " + entry.guided.subject : event.text;
    if (event.kind in foldedEvents) return h("li", "", fold(summary(foldedEvents[event.kind], gist), async () => longText(await textOf(), "code")));

    const thought = async () => longText(eventOf(await this.#whole(entry))?.reasoning ?? "");
    const said = h("div", "said", h("small", "", event.kind === "question" ? "The model asks" : "Model"), longText(event.text || "(an empty reply)"));
    if (entry.clipped && event.text?.endsWith("…")) said.append(fold("All of it", async () => longText(await textOf())));
    return h("li", "", event.reasoning && fold(summary("Reasoning", event.reasoning), thought, "reasoning"), Boolean(event.text?.trim() || !event.reasoning) && said);
  }

  /**
   * @param {Held} entry
   * @param {number} index
   * @param {Held | undefined} result
   */
  #call(entry, index, result) {
    const call = /** @type {Call} */ (entry.agent?.calls?.[index]);
    const failed = result?.agent?.failed;
    const line = summary(call.name, [h("span", "mono", exact(subjectOf(call).slice(0, 200))), call.reason && h("span", "why", call.reason)], result?.agent?.seconds, failed ? "failed" : "");
    return h("li", failed ? "call failed" : "call", fold(line, async () => {
      const [asked, answered] = await Promise.all([this.#whole(entry), result && this.#whole(result)]);
      const { args, reason, problem } = asked.agent?.calls?.[index] ?? call;
      return [
        reason && h("p", "prose", reason), problem && h("p", "error", problem),
        ...Object.entries(args ?? {}).flatMap(([name, value]) => [h("small", "", name), argument(value)]),
        h("small", "", !answered ? "no result so far" : failed ? "error" : "result"),
        answered && longText(answered.agent?.text || "(empty)", "code"),
      ];
    }));
  }
}

/** @param {Job} job */
function activity(job) {
  if (awaitsParts(job)) return "Its parts are at work, each with a transcript of its own";
  return job.state === "running" ? "Working" : job.state === "queued" ? "In the queue" : "";
}

/**
 * @param {string} label
 * @param {Children} gist
 * @param {number} [seconds]
 */
const summary = (label, gist, seconds, note = "") => [
  label && h("strong", "", label),
  h("span", "gist", typeof gist === "string" ? gist.slice(0, 200) : gist),
  h("small", "", [note, seconds && seconds >= 0.001 && duration(seconds)].filter(Boolean).join(" · ")),
];

/**
 * Returns what a call is about, on one line.
 * @param {Call} call
 */
function subjectOf({ args }) {
  if (Array.isArray(args?.steps)) return count(args.steps.length, "step");
  return ["action", "command", "symbol", "path", "url", "name", "question"].map((name) => args?.[name]).filter((value) => typeof value === "string").join(" ");
}

/**
 * Returns a call's argument: edits as what goes and what comes, and text as real lines.
 * @param {unknown} value
 */
function argument(value) {
  const isEdit = (/** @type {{old?: unknown, new?: unknown} | null} */ e) => typeof e?.old === "string" && typeof e.new === "string" && Object.keys(e).length === 2;
  if (!Array.isArray(value) || !value.every(isEdit)) return longText(typeof value === "string" ? value : JSON.stringify(value, null, 2), "code");
  return h("div", "edits", value.flatMap((edit) => [h("del", "", longText(edit.old, "code")), h("ins", "", longText(edit.new, "code"))]));
}
