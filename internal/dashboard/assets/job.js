// One job, followed to its end.

import { get, post, repeat } from "./api.js";
import { diffView } from "./diff.js";
import { button, exact, fill, fold, h, longText, refresh } from "./dom.js";
import { drafted } from "./kept.js";
import { pullCard, pullLink } from "./pull.js";
import { retryButtons, retryForm } from "./retry.js";
import { Clock } from "./times.js";
import { Transcript } from "./transcript.js";
import { Meter, usageOf } from "./usage.js";
import { judgement, Printed } from "./verdict.js";
import { partsCard } from "./whole.js";
import { attempt, awaitsParts, batchLink, card, facts, field, form, heading, isUpkeep, jobBadge, jobLink, loading, number, shortRepo, when, why } from "./widgets.js";

/** @param {State} state */
const ended = (state) => !["queued", "running", "waiting"].includes(state);

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {Promise<Job>}
 */
const getJob = (id, signal) => get("jobs/" + encodeURIComponent(id), signal, { without: "parts" });

/** @param {import("./main.js").View} view */
export async function jobPage(view) {
  const { root, signal, name } = view;
  fill(root, loading());
  await repeat(signal, 0, async () => {
    await follow(view, await getJob(name, signal));
    return "done";
  });
}

/**
 * @param {import("./main.js").View} view
 * @param {Job} job
 */
async function follow({ root, signal, query }, job) {
  const path = "jobs/" + job.id;
  const [head, question, outcome, details, times] = [h("header", "job-head"), h("div"), h("div", "stack"), h("div", "padded"), h("div", "padded")];
  const problem = h("p", { class: "error", role: "alert" });
  const transcript = new Transcript(path, signal, !ended(job.state));
  const [clock, meter, again] = [new Clock(job), new Meter(), h("div")];
  const parts = job.spec.each ? partsCard(job.id, signal, query) : undefined;
  const pull = job.spec.part || job.spec.hold ? undefined : pullCard(job.id, signal);
  const printed = new Printed(transcript);
  const changes = h("div", { id: "changes" });
  /** The position of the last verdict or try, with which the patch of a job at work may have changed. */
  let checked = 0;
  const tabs = tabsOf([transcript.element, changes], ended(job.state) && job.files ? 1 : 0, (tab) => {
    if (tab === changes) refresh(changes, [job.state, job.files, checked], () => diffView(path, signal, job));
  });
  fill(root, head, problem, h("div", "columns",
    h("div", "stack", question, pull?.element, request(job.spec), outcome, again, parts?.element, tabs.element),
    h("aside", "stack", card("Details", details), card("Where the time went", times))));

  const draw = () => {
    refresh(head, [job.state, job.title, awaitsParts(job)], () => header(job, problem));
    refresh(question, [job.state, job.question, job.question_number], () => job.state === "waiting" && answerForm(job));
    refresh(outcome, [job, printed.of(job)?.position], () => outcomeOf(job, printed));
    refresh(again, job.state, () => ended(job.state) && retryForm(job));
    refresh(details, [job, meter.read(job)], () => detailsOf(job, meter.read(job)));
    tabs.label(["Transcript", job.files ? `Changes (${number(job.files.length)})` : "Changes"]);
  };
  draw();

  let [after, caughtUp, connected] = [0, false, false];
  const drawTimes = () => caughtUp && fill(times, clock.draw(job));
  fill(times, loading());
  repeat(signal, 1000, async () => (ended(job.state) ? "done" : void drawTimes()));
  // What a job waits for changes with the workers and with its parts, of which its log says nothing.
  repeat(signal, 2000, async () => {
    if (ended(job.state)) return "done";
    if (job.state !== "queued") return;
    const now = await getJob(job.id, signal);
    if (job.state !== "queued" || now.state !== "queued") return;
    job = now;
    draw();
  });
  const followed = repeat(signal, 0, async () => {
    // After a failure, a reply that was held back would leave the page saying that it is not up to date.
    const known = connected && caughtUp ? job.state : "";
    connected = false;
    /** @type {LogPart} */
    const part = await get(path + "/log", signal, { after, clip: 600, while: known });
    // The record also changes with a new stage, and when a job is deferred.
    if (part.state !== job.state || (caughtUp && (!part.entries.length || part.entries.some((entry) => entry.kind !== "agent")))) job = await getJob(job.id, signal);
    for (const entry of part.entries) {
      transcript.add(entry, after);
      printed.add(entry, after);
      clock.add(entry);
      meter.add(entry);
      after = entry.position;
      if ((entry.gate || entry.try) && !ended(job.state)) checked = after;
    }
    [caughtUp, connected] = [!part.more, true];
    transcript.draw(caughtUp, job);
    if (caughtUp) draw();
    drawTimes();
    if (caughtUp && ended(part.state)) return "done";
  });
  await Promise.all([followed, parts?.done, pull?.done]);
}

/**
 * Returns a card that shows one of its panels at a time.
 * @param {HTMLElement[]} panels
 * @param {number} chosen
 * @param {(panel: HTMLElement) => void} onShow
 */
function tabsOf(panels, chosen, onShow) {
  const choose = (/** @type {number} */ index) => {
    chosen = index;
    panels.forEach((panel, i) => {
      panel.hidden = i !== index;
      buttons[i].ariaPressed = String(i === index);
    });
    onShow(panels[index]);
  };
  const buttons = panels.map((_, i) => button("", () => choose(i)));
  return {
    element: h("section", "card", h("div", "tabs", buttons), panels),
    label(/** @type {string[]} */ labels) {
      labels.forEach((label, i) => (buttons[i].textContent = label));
      choose(chosen);
    },
  };
}

/**
 * @param {Job} job
 * @param {HTMLElement} problem
 */
function header(job, problem) {
  const { part, title, request, run, repo } = job.spec;
  const line = [...(part?.name || job.title || title || request || run || "").trim().slice(0, 400).split("\n")[0]];
  const sure = part ? "Cancel this part? It will be left out of the whole job." : "Cancel this job? None of its work will be published.";
  const cancel = async () => void (confirm(sure) && (await post(`jobs/${job.id}/cancel`)));
  return [
    h("div", "", heading((isUpkeep(job.spec) ? "Upkeep: " : "") + line.slice(0, 100).join("") + (line.length > 100 ? "…" : "")),
      h("p", "meta", h("span", { role: "status" }, jobBadge(job)), h("span", "dotted",
        part && h("span", "", "a part of job ", jobLink(part.job)),
        h("span", { title: repo }, shortRepo(repo)), h("span", "mono", job.id), h("span", "", "submitted ", when(job.created))))),
    h("div", "actions", ended(job.state) ? retryButtons(job, problem) : button("Cancel", (b) => attempt(b, problem, cancel), "danger")),
  ];
}

/** @param {Job} job */
function answerForm(job) {
  const text = h("textarea", { name: "answer", rows: "3", required: true });
  const send = async () => void (await post(`jobs/${job.id}/answer`, { text: text.value, question_number: job.question_number }));
  const answer = drafted(`answer ${job.id} ${job.question_number}`, form("Answer", send, field("Your answer", text)));
  return h("section", "card asking waiting", h("h2", "", "The agent asks"), h("div", "padded", longText(job.question), answer));
}

/** @param {Spec} spec */
function request(spec) {
  const text = spec.request.length > 1200 ? [h("div", "prose", spec.request.slice(0, 400) + "…"), fold("The whole request", () => longText(spec.request))] : longText(spec.request);
  const code = (/** @type {string | undefined} */ command) => command && longText(command, "code");
  const upkeep = isUpkeep(spec) && h("p", "faint", "mm started this job to keep up the pull request from ", h("code", "", exact(spec.head ?? "")),
    ". It merges that with its base, checks the result, and repairs it if it must. The pull request was made for this:");
  return card(upkeep ? "Upkeep" : "Request", h("div", { class: "padded", id: "request" }, upkeep, spec.request && text,
    facts([["Parts", code(spec.each)], ["Command", code(spec.run)], ["Each must pass", code(spec.each_check)], ["Must pass", code(spec.checks?.join("\n"))]]),
    spec.background && fold("Background", () => longText(spec.background ?? "")),
    spec.config && fold("Job config", () => longText(spec.config ?? "", "code"))));
}

/**
 * @param {Job} job
 * @param {Printed} printed
 */
function outcomeOf(job, printed) {
  const title = job.reason ? `Failed: ${job.reason.replaceAll("_", " ")}` : job.skipped ? "Skipped" : "Queued";
  return [
    !awaitsParts(job) && why(job) && h("p", "notice " + (job.skipped ? "skipped" : job.state), h("strong", "", title), why(job)),
    Boolean(job.verdict || job.findings?.length) && card(job.verdict ? "Verdict" : "Findings", h("div", { class: "padded", id: "verdict" }, judgement(job, printed.draw(job)))),
    job.answer && card("The model's answer", h("div", "padded", longText(job.answer))),
  ];
}

/**
 * @param {Job} job
 * @param {import("./usage.js").Spent} spent
 */
function detailsOf({ spec, base, delivery, ...job }, spent) {
  const at = (/** @type {{branch: string, commit: string}} */ ref) => [h("span", "mono", exact(ref.branch)), h("small", "mono", ref.commit.slice(0, 12))];
  return facts([
    ["Repository", h("span", "mono", spec.repo.split(/(?<=\/)/).flatMap((part) => [exact(part), h("wbr")]))],
    ["Base", base.commit && at(base)],
    ["Published", delivery ? at(delivery) : ended(job.state) && !spec.part && (spec.hold ? "nothing: a dry run" : "nothing")],
    ["Pull request", delivery?.url && pullLink(delivery.url)],
    ["Batch", spec.batch && batchLink(spec.batch)],
    ["Part", spec.part && h("span", "mono", exact(spec.part.name))],
    ["Continues", spec.continues && jobLink(spec.continues)],
    ["Retry of", job.retry_of !== spec.continues && job.retry_of && jobLink(job.retry_of)],
    ["Profile", spec.profile],
    ["Model", spec.model],
    ["Pool", spec.pool],
    ["Attempts", job.attempts > 1 && job.attempts],
    ["Tries", (spec.tries ?? 0) > 1 && "up to " + spec.tries],
    ["Tokens", usageOf(spent)],
    ["Ended", job.ended && when(job.ended)],
  ]);
}
