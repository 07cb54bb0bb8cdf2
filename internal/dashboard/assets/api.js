// The token is sent in a header, and kept where only this origin can read it. A cookie
// would go to every port of the host, and along with the requests of other sites' pages.

import { messageOf, refresh } from "./dom.js";

const tokenKey = "mm-token";

export const signedIn = () => localStorage.getItem(tokenKey) !== null;

export function signOut() {
  localStorage.removeItem(tokenKey);
  dispatchEvent(new Event("signedout"));
}

/**
 * Keeps a token, if the worker takes it.
 * @param {string} token
 */
export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new Error("a token has only ASCII letters, digits and punctuation");
  await send("workers", {}, token).catch((error) => {
    if (error instanceof Refusal && error.status === 401) throw new Error("that is not this worker's token");
    throw error;
  });
  localStorage.setItem(tokenKey, token);
}

/** An answer that asking again would not change. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
export async function send(path, options = {}, token = localStorage.getItem(tokenKey)) {
  // A connection can die without a word, and the worker holds no request this long.
  const limit = AbortSignal.timeout(60_000);
  const signal = options.signal ? AbortSignal.any([options.signal, limit]) : limit;
  const headers = { Authorization: "Bearer " + token, "Content-Type": "application/json" };
  const reply = await fetch("api/" + path, { ...options, signal, headers }).catch(() => {
    throw new Error("the worker does not answer");
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && token === localStorage.getItem(tokenKey)) signOut();
  /** @type {{error?: string}} */
  const body = await reply.json().catch(() => ({})); // a proxy may have answered
  const message = body.error ?? `the server answered ${reply.status}`;
  throw reply.status < 500 && body.error ? new Refusal(reply.status, message) : new Error(message);
}

/**
 * @template Reply
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {Record<string, string | number>} query
 * @returns {Promise<Reply>}
 */
export async function get(path, signal, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return (await send(pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path, { signal })).json();
}

/**
 * @template [Reply=Job]
 * @param {string} path
 * @param {object} body
 * @returns {Promise<Reply>}
 */
export async function post(path, body = {}) {
  return (await send(path, { method: "POST", body: JSON.stringify(body) })).json();
}

/**
 * What is wrong with each loop that is failing.
 * @type {Map<object, string>}
 */
const troubles = new Map();

function showTroubles() {
  const [first] = troubles.values();
  const banner = /** @type {HTMLElement} */ (document.getElementById("trouble"));
  refresh(banner, first ?? "", (cause) => cause && `Not up to date: ${cause}. Trying again…`);
}

/**
 * Waits to be woken, or for the signal to end.
 * @param {(wake: () => void) => void} arrange
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
function until(arrange, signal) {
  return new Promise((done) => {
    const wake = () => {
      signal.removeEventListener("abort", wake);
      done();
    };
    if (signal.aborted) return done();
    signal.addEventListener("abort", wake);
    arrange(wake);
  });
}

/**
 * Repeats a step until it returns "done" or the signal ends. It outlasts an
 * outage, rests while the tab is hidden, and throws only a Refusal.
 * @param {AbortSignal} signal
 * @param {number} pause in milliseconds; it grows if the step is slow, unless it is 0
 * @param {() => Promise<"done" | void>} step
 */
export async function repeat(signal, pause, step) {
  try {
    while (!signal.aborted) {
      const began = performance.now();
      let rest = 1500;
      try {
        if ((await step()) === "done") return;
        rest = pause && Math.max(pause, 4 * (performance.now() - began));
        if (troubles.delete(step)) showTroubles();
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof Refusal) throw error;
        troubles.set(step, messageOf(error));
        showTroubles();
      }
      if (rest) await until((wake) => setTimeout(wake, rest), signal);
      // A browser gives a host six connections, which idle tabs must not use up.
      if (document.hidden) await until((wake) => document.addEventListener("visibilitychange", wake, { once: true, signal }), signal);
    }
  } finally {
    if (troubles.delete(step)) showTroubles();
  }
}
