// Chooses the page by the address's fragment, which a browser sends to no server.

import { signedIn, signIn, signOut } from "./api.js";
import { batchPage } from "./batch.js";
import { batchesPage, schedulesPage } from "./batches.js";
import { fill, h, messageOf } from "./dom.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { leavePlace, takePlace } from "./kept.js";
import { empty, field, form, heading, updateTimes } from "./widgets.js";
import { submitPage } from "./submit.js";
import { workersPage } from "./workers.js";

/**
 * What a page is given. Its work ends with the signal.
 * @typedef {{root: HTMLElement, signal: AbortSignal, name: string, query: URLSearchParams}} View
 */

/** @type {[RegExp, (view: View) => Promise<unknown>][]} */
const pages = [
  [/^\/?$/, jobsPage],
  [/^\/jobs\/([^/]+)$/, jobPage],
  [/^\/new$/, submitPage],
  [/^\/batches$/, batchesPage],
  [/^\/batches\/([^/]+)$/, batchPage],
  [/^\/schedules$/, schedulesPage],
  [/^\/workers$/, workersPage],
];

const main = /** @type {HTMLElement} */ (document.getElementById("page"));
let leaving = new AbortController();

async function show() {
  leavePlace();
  leaving.abort();
  const mine = (leaving = new AbortController());
  // Each page has a root of its own, so that a late reply cannot draw over the next.
  const root = h("div");
  main.replaceChildren(root);
  const problem = await takeToken();
  if (mine.signal.aborted) return;
  document.body.classList.toggle("signed-in", signedIn());
  if (!signedIn()) return signInPage(root, problem);

  const [path, query] = location.hash.slice(1).split("?");
  const section = "#/" + (path.split("/")[1] ?? "").replace(/^jobs$/, "");
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.getAttribute("href") === section ? "page" : null;
  main.focus({ preventScroll: true });
  takePlace(root, mine.signal);
  try {
    const [pattern, page] = pages.find(([pattern]) => pattern.test(path)) ?? [];
    if (!pattern || !page) throw new Error("there is no such page");
    await page({ root, signal: mine.signal, name: decodeURIComponent(pattern.exec(path)?.[1] ?? ""), query: new URLSearchParams(query) });
  } catch (error) {
    if (mine.signal.aborted) return;
    mine.abort();
    fill(root, heading("Nothing to show"), h("div", "card", empty(messageOf(error), h("a", { href: "#/" }, "Back to the jobs"))));
  }
}

/** Signs in with a token that the address has, takes it out of the address, and returns what went wrong. */
async function takeToken() {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!token) return "";
  history.replaceState(null, "", "#/");
  try {
    await signIn(decodeURIComponent(token));
    return "";
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * @param {HTMLElement} root
 * @param {string} problem
 */
function signInPage(root, problem) {
  const token = h("input", { type: "password", name: "token", autocomplete: "current-password", required: true });
  const send = async () => {
    await signIn(token.value.trim());
    show();
  };
  const ask = form("Sign in", send, field("Token", token));
  fill(/** @type {HTMLElement} */ (ask.querySelector(".error")), problem);
  fill(root, h("section", "card sign-in", heading("Sign in"), ask,
    h("p", "faint", "It is the worker's ", h("code", "", "MM_HTTP_TOKEN"), ". If that is not set, the worker made one, and its log names the file. As a rule:"),
    h("div", "code", "cat ~/.local/state/mm/http-token")));
  token.focus();
}

addEventListener("hashchange", show);
addEventListener("signedout", show);
addEventListener("storage", show); // another tab has signed in or out
addEventListener("pagehide", (event) => event.persisted || leavePlace());
document.getElementById("sign-out")?.addEventListener("click", () => {
  signOut();
  sessionStorage.clear(); // a draft may hold a secret
});
setInterval(updateTimes, 20_000);
show();
