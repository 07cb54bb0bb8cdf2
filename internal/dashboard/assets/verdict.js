// A verdict, with what it rests on.

import { exact, fill, h, inParts, longText, messageOf } from "./dom.js";
import { count, duration, facts, number, words } from "./widgets.js";

/** @type {Record<Verdict, string>} */
const meanings = {
  "": "",
  green: "The checks pass and the tests are intact.",
  unchecked: "mm found no checks to run in this repository.",
  no_worse: "Some checks fail. Everything that fails also fails without this change.",
  suspect: "The change weakens a test, leaves work undone, or does something else that a person should look at.",
  red: "The change does not pass the checks.",
};

/**
 * @param {Verdict} verdict
 * @param {Finding[]} findings
 */
function meaning(verdict, findings) {
  const has = (/** @type {string} */ kind) => findings.some((f) => f.kind === kind);
  if (verdict === "green" && has("no_change")) return "The checks pass, but the model changed nothing.";
  if (verdict === "unchecked" && has("not_checked")) return "The checks may have missed a part of the change.";
  return meanings[verdict];
}

/** Printed finds in a job's log what the checks printed when they failed, such as a compiler's errors. */
export class Printed {
  /** @type {Map<string, import("./transcript.js").Held>} by the tree that was checked */
  #entries = new Map();
  /** The tree whose output went to the model, and so is in its next message and not with the verdict. */
  #told = "";
  #transcript;

  /** @param {import("./transcript.js").Transcript} transcript */
  constructor(transcript) {
    this.#transcript = transcript;
  }

  /**
   * @param {Entry} entry
   * @param {number} after the position of the entry before it
   */
  add(entry, after) {
    const tree = entry.gate?.evidence?.tree ?? "";
    if (tree && entry.text) this.#entries.set(tree, { ...entry, after });
    // Going back to a tree repeats its verdict, and a new try's first message is about something else.
    if (entry.gate || entry.try) this.#told = this.#entries.has(tree) ? "" : tree;
    if (!this.#told || (entry.agent ?? entry.guided?.event)?.kind !== "user") return;
    this.#entries.set(this.#told, { ...entry, after });
    this.#told = "";
  }

  /** @param {Judgement} judged */
  of = ({ verdict, evidence }) => (verdict === "green" ? undefined : this.#entries.get(evidence?.tree ?? ""));

  /** @param {Judgement} judged */
  draw(judged) {
    const entry = this.of(judged);
    if (!entry) return null;
    const text = h("div");
    this.#transcript.textOf(entry).then((whole) => fill(text, longText(whole, "code")), (error) => fill(text, h("p", "error", messageOf(error))));
    return h("div", "printed", h("small", "", entry.gate ? "What the checks printed" : "What the model was told of it"), text);
  }
}

/**
 * @param {Judgement} judged
 * @param {import("./dom.js").Child} [printed]
 */
export function judgement({ verdict, evidence, findings = [] }, printed) {
  const tests = evidence?.tests;
  const coverage = evidence?.coverage;
  const onBase = tests?.added_fail_on_base;
  return [
    verdict && h("p", "verdict", h("span", "badge " + verdict, words(verdict)), meaning(verdict, findings)),
    findings.length > 0 && h("ul", "findings", findings.map((f) => h("li", "", h("strong", "", words(f.kind)), " ", h("code", "", exact(f.subject)), h("div", "prose", f.detail)))),
    printed,
    evidence?.checks && h("ul", "checks", evidence.checks.map(check)),
    facts([
      ["Tests", tests && `${number(tests.run)} run` + (tests.skipped ? `, ${number(tests.skipped)} skipped` : "")],
      ["Failing", names(tests?.failing)],
      ["Fixed", names(tests?.fixed)],
      ["Added", tests?.added && [names(tests.added), onBase !== undefined && h("small", "", onBase ? "They fail without the change." : "They pass without the change too.")]],
      ["Changed", names(tests?.changed)],
      ["Coverage", coverage && `The tests ran ${number(coverage.covered)} of ${count(coverage.changed, "changed line")}`],
      ["Not covered", names(coverage?.uncovered)],
      ["New dependencies", names(evidence?.dependencies_added)],
      ["Linters not run", names(evidence?.linters_not_run)],
      ["Notes", evidence?.notes?.map((note) => h("div", "", note))],
    ]),
  ];
}

/** @param {Check} c */
function check(c) {
  const [look, sign, result] = c.passed ? ["green", "✓", "passed"] : c.fails_on_base ? ["no_worse", "✕", "failed, and fails without the change too"] : ["red", "✕", "failed"];
  return h("li", look, h("span", { class: "sign", "aria-hidden": "true" }, sign), h("span", "mono", exact(c.command)),
    h("small", "", `${c.required ? "required, " : ""}${result} · ${duration(c.seconds)}`));
}

/** @param {string[] | undefined} all */
const names = (all) => all && inParts(h("div", "names"), all.length, 20, (from, to) => all.slice(from, to).map((name) => h("code", "", exact(name))));
