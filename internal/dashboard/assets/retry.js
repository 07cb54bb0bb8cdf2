// The ways to go on from a job that has ended. Only what is typed here is sent, since the page has the job's secrets masked.

import { post } from "./api.js";
import { button, h } from "./dom.js";
import { drafted } from "./kept.js";
import { attempt, choice, field, form, jobAddress } from "./widgets.js";

/**
 * Says what a retry would do to the commits that a job has published; "" if it leaves them alone.
 * @param {Job} job
 */
function replaces({ delivery, spec, state }) {
  const own = delivery && delivery.kind !== "push" && spec.deliver !== "push" && state !== "failed";
  return own && !spec.batch && !spec.each ? `The new job's change will replace this one's on the branch ${delivery.branch}.` : "";
}

/** @typedef {{continue?: boolean, text?: string, config?: string, model?: string}} Difference */

/**
 * Retries a job, and opens the new one.
 * @param {string} id
 * @param {Difference} difference
 */
export async function retryJob(id, difference) {
  location.hash = jobAddress((await post(`jobs/${id}/retry`, difference)).id);
}

/**
 * @param {Job} job
 * @param {Difference} difference
 */
async function retry(job, difference) {
  if (difference.continue || !replaces(job) || confirm("Start this job again? " + replaces(job))) await retryJob(job.id, difference);
}

/** @param {Job} job */
const canDiffer = ({ spec, state, reason }) => !spec.part && !spec.publishes && reason !== "publish" && !(spec.each && state === "succeeded");

/**
 * @param {Job} job
 * @param {HTMLElement} problem
 */
export function retryButtons(job, problem) {
  const label = job.spec.each && job.state !== "succeeded" && job.reason !== "publish" ? "Retry what is left" : "Retry";
  return [
    job.reason === "budget" && !job.spec.each && canDiffer(job) &&
      button("Continue", (b) => attempt(b, problem, () => retry(job, { continue: true })), "primary"),
    !job.spec.part && button(label, (b) => attempt(b, problem, () => retry(job, {}))),
  ];
}

/** @param {Job} job */
export function retryForm(job) {
  if (!canDiffer(job)) return null;
  const { each, model: own } = job.spec;
  const goesOn = !each && ["budget", ""].includes(job.reason) && job.state !== "cancelled";
  const start = choice([["stopped", "Where this job stopped"], ["began", "Where this job began"]], { name: "start" }, goesOn ? "stopped" : "began");
  const text = h("textarea", { name: "text", rows: "3" });
  const model = h("input", { name: "model", placeholder: own || "the same", spellcheck: "false", autocapitalize: "off" });
  const config = h("textarea", { name: "config", rows: "3", class: "mono", placeholder: "maxTurns: 80", spellcheck: "false" });
  const send = () => retry(job, { continue: start.value === "stopped", text: text.value, model: model.value, config: config.value });
  const changes = form("Start the new job", send,
    field("More words", text, "They are added to the request."),
    h("div", "pair",
      !each && field("Start from", start, "Where it stopped, the files and the conversation are kept. The budgets are new."),
      field("Model", model)),
    field("Job config", config, "YAML in place of this job's whole config. Leave it empty to keep that, with its secrets."));
  const element = h("details", { class: "card again", id: "again" },
    h("summary", "", each ? "Retry what is left, with changes" : "Continue, or retry with changes"), h("div", "padded", changes));
  drafted("retry " + job.id, changes);
  return element;
}
