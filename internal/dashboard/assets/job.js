// One job, followed to its end.

import { get, post, repeat } from "./api.js";
import { diffView } from "./diff.js";
import { button, exact, fill, fold, h, longText, outsideLink, refresh } from "./dom.js";
import { attempt, batchLink, card, compact, count, facts, field, form, heading, jobAddress, jobBadge, loading, number, shortRepo, when, why } from "./widgets.js";
import { Clock } from "./times.js";
import { Transcript } from "./transcript.js";
import { judgement } from "./verdict.js";

/** @param {State} state */
const ended = (state) => !["queued", "running", "waiting"].includes(state);

/** @param {import("./main.js").View} view */
export async function jobPage({ root, signal, name }) {
  fill(root, loading());
  await repeat(signal, 0, async () => {
    await follow(root, signal, await get("jobs/" + encodeURIComponent(name), signal));
    return "done";
  });
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {Job} job
 */
async function follow(root, signal, job) {
  const path = "jobs/" + job.id;
  const [head, question, outcome, details, times] = [h("header", "job-head"), h("div"), h("div", "stack"), h("div", "padded"), h("div", "padded")];
  const problem = h("p", { class: "error", role: "alert" });
  const transcript = new Transcript(path, signal, !ended(job.state));
  const clock = new Clock(job.created);
  const changes = h("div", { id: "changes" });
  /** The position of the last verdict, with which the patch of a job at work may have changed. */
  let checked = 0;
  const tabs = tabsOf([transcript.element, changes], ended(job.state) && job.files ? 1 : 0, (tab) => {
    if (tab === changes) refresh(changes, [job.state, job.files, checked], () => diffView(path, signal, job));
  });
  fill(root, head, problem, h("div", "columns",
    h("div", "stack", question, request(job.spec), outcome, tabs.element),
    h("aside", "stack", card("Details", details), card("Where the time went", times))));

  const draw = () => {
    refresh(head, [job.state, job.title], () => header(job, problem));
    refresh(question, [job.state, job.question], () => job.state === "waiting" && answerForm(job));
    refresh(outcome, job, outcomeOf);
    refresh(details, [job, transcript.usage], () => detailsOf(job, ended(job.state) ? job.usage : transcript.usage));
    tabs.label(["Transcript", job.files ? `Changes (${number(job.files.length)})` : "Changes"]);
  };
  draw();

  let [after, caughtUp, connected] = [0, false, false];
  const drawTimes = () => caughtUp && fill(times, clock.draw(job));
  fill(times, loading());
  repeat(signal, 1000, async () => (ended(job.state) ? "done" : void drawTimes()));
  // What a job waits for changes with the workers, of which its log says nothing.
  repeat(signal, 2000, async () => {
    if (ended(job.state)) return "done";
    if (job.state !== "queued") return;
    /** @type {Job} */
    const now = await get(path, signal);
    if (job.state === "queued" && now.state === "queued") refresh(outcome, (job = now), outcomeOf);
  });
  await repeat(signal, 0, async () => {
    // After a failure, a reply that was held back would leave the page saying that it is not up to date.
    const known = connected && caughtUp ? job.state : "";
    connected = false;
    /** @type {LogPart} */
    const part = await get(path + "/log", signal, { after, clip: 600, while: known });
    // The record also changes with a new stage, and when a job is deferred.
    if (part.state !== job.state || (caughtUp && (!part.entries.length || part.entries.some((entry) => entry.kind !== "agent")))) job = await get(path, signal);
    for (const entry of part.entries) {
      transcript.add(entry, after);
      clock.add(entry);
      after = entry.position;
      if (entry.gate && !ended(job.state)) checked = after;
    }
    [caughtUp, connected] = [!part.more, true];
    transcript.draw(caughtUp, job.state);
    if (caughtUp) draw();
    drawTimes();
    if (caughtUp && ended(part.state)) return "done";
  });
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
  const line = [...(job.title || job.spec.title || job.spec.request || job.spec.run || "").trim().slice(0, 400).split("\n")[0]];
  const retry = async () => void (location.hash = jobAddress((await post(`jobs/${job.id}/retry`)).id));
  const cancel = async () => void (confirm("Cancel this job? None of its work will be published.") && (await post(`jobs/${job.id}/cancel`)));
  return [
    h("div", "", heading(line.slice(0, 100).join("") + (line.length > 100 ? "…" : "")),
      h("p", "meta", h("span", { role: "status" }, jobBadge(job)), h("span", "dotted",
        h("span", { title: job.spec.repo }, shortRepo(job.spec.repo)), h("span", "mono", job.id), h("span", "", "submitted ", when(job.created))))),
    ended(job.state) ? button("Retry", (b) => attempt(b, problem, retry)) : button("Cancel", (b) => attempt(b, problem, cancel), "danger"),
  ];
}

/** @param {Job} job */
function answerForm(job) {
  const text = h("textarea", { name: "answer", rows: "3", required: true });
  const send = async () => void (await post(`jobs/${job.id}/answer`, { text: text.value }));
  return h("section", "card asking waiting", h("h2", "", "The agent asks"), h("div", "padded", longText(job.question), form("Answer", send, field("Your answer", text))));
}

/** @param {Spec} spec */
function request(spec) {
  const text = spec.request.length > 1200 ? [h("div", "prose", spec.request.slice(0, 400) + "…"), fold("The whole request", () => longText(spec.request))] : longText(spec.request);
  return card("Request", h("div", { class: "padded", id: "request" }, spec.request && text,
    facts([["Command", spec.run && longText(spec.run, "code")], ["Must pass", spec.checks && longText(spec.checks.join("\n"), "code")]]),
    spec.background && fold("Background", () => longText(spec.background ?? "")),
    spec.config && fold("Job config", () => longText(spec.config ?? "", "code"))));
}

/** @param {Job} job */
function outcomeOf(job) {
  const title = job.reason ? `Failed: ${job.reason.replaceAll("_", " ")}` : job.skipped ? "Skipped" : "Queued";
  return [
    why(job) && h("p", "notice " + (job.skipped ? "skipped" : job.state), h("strong", "", title), why(job)),
    Boolean(job.verdict || job.findings?.length) && card(job.verdict ? "Verdict" : "Findings", h("div", { class: "padded", id: "verdict" }, judgement(job))),
    job.answer && card("The model's answer", h("div", "padded", longText(job.answer))),
  ];
}

/**
 * @param {Job} job
 * @param {Usage} usage
 */
function detailsOf({ spec, base, delivery, ...job }, usage) {
  const at = (/** @type {{branch: string, commit: string}} */ ref) => [h("span", "mono", exact(ref.branch)), h("small", "mono", ref.commit.slice(0, 12))];
  return facts([
    ["Repository", h("span", "mono", spec.repo.split(/(?<=\/)/).flatMap((part) => [exact(part), h("wbr")]))],
    ["Base", base.commit && at(base)],
    ["Published", delivery ? at(delivery) : ended(job.state) && (spec.hold ? "nothing: a dry run" : "nothing")],
    ["Pull request", delivery?.url && outsideLink(delivery.url, "#" + delivery.url.split("/").at(-1))],
    ["Batch", spec.batch && batchLink(spec.batch)],
    ["Retry of", job.retry_of && h("a", { href: jobAddress(job.retry_of), class: "mono" }, job.retry_of)],
    ["Profile", spec.profile],
    ["Model", spec.model],
    ["Pool", spec.pool],
    ["Attempts", job.attempts > 1 && job.attempts],
    ["Tokens", usage.requests > 0 && [`${compact(usage.input_tokens)} in, ${compact(usage.output_tokens)} out`, h("small", "", count(usage.requests, "request"))]],
    ["Ended", job.ended && when(job.ended)],
  ]);
}
