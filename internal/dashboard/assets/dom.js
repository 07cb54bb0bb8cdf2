// Every page is built by these functions. They make text nodes and never parse
// markup, and the Content-Security-Policy forbids the browser's ways to do so.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Child | Child[]} Children */
/** @typedef {Record<string, string | boolean | undefined>} Attributes */

// Characters that reorder or hide text. Prose keeps the joiners and selectors that scripts and emoji need.
const hiddenInProse = /((?:(?![\t\n\r])[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff\u{e0000}-\u{e007f}])+)/u;
const hiddenInCode = /((?:(?![\t\n ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}])+)/u;

/**
 * Returns text with a visible mark in place of each run of hidden characters.
 * @param {string} text
 * @param {RegExp} hidden
 */
function marked(text, hidden) {
  const all = document.createDocumentFragment();
  text.split(hidden).forEach((part, i) => {
    if (i % 2 === 0) return part && all.append(part);
    const names = [...part].map((c) => (c === "\r" ? "CR" : "U+" + c.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")));
    const mark = all.appendChild(document.createElement("span"));
    mark.className = part === "\r" ? "unseen usual" : "unseen";
    mark.textContent = names.slice(0, 4).join(" ") + (names.length > 4 ? ` and ${names.length - 4} more` : "");
  });
  return all;
}

/**
 * Returns code, or a file's name, with every character in sight.
 * @param {string} text
 */
export const exact = (text) => marked(text, hiddenInCode);

/** @param {Children[]} children */
function nodes(children) {
  const all = document.createDocumentFragment();
  for (const child of children.flat()) {
    if (child instanceof Node) all.append(child);
    else if (child || child === 0) all.append(marked(String(child), hiddenInProse));
  }
  return all;
}

/**
 * Makes an element. A string for its attributes is its class.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes
 * @param {Children[]} children
 */
export function h(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(nodes(children));
  return element;
}

/**
 * Replaces an element's children. The keyboard's focus stays on the link or button that had it.
 * @param {Element} element
 * @param {Children[]} children
 */
export function fill(element, ...children) {
  const identity = (/** @type {Element} */ control) => control.getAttribute("href") ?? control.textContent;
  const focused = document.activeElement;
  const had = focused && focused !== element && element.contains(focused) && identity(focused);
  element.replaceChildren(nodes(children));
  const same = had && [...element.querySelectorAll("a, button, summary")].find((control) => identity(control) === had);
  if (same instanceof HTMLElement) same.focus({ preventScroll: true });
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Fills an element only if its data has changed, so that a selection or an open fold outlives a poll.
 * @template Data
 * @param {Element} element
 * @param {Data} data
 * @param {(data: Data) => Children} draw
 */
export function refresh(element, data, draw) {
  const now = JSON.stringify(data);
  if (drawnFrom.get(element) === now) return;
  drawnFrom.set(element, now);
  fill(element, draw(data));
}

/**
 * @param {string} label
 * @param {(button: HTMLButtonElement) => void} press
 * @param {string} look
 */
export function button(label, press, look = "") {
  const element = h("button", { type: "button", class: look }, label);
  element.addEventListener("click", () => press(element));
  return element;
}

/**
 * Returns a link to another site, or only text unless the address is http or https.
 * @param {string} address
 * @param {string} label
 */
export function outsideLink(address, label, look = "") {
  if (!/^https?:\/\//i.test(address)) return h("span", "", address);
  return h("a", { href: address, rel: "noopener noreferrer", target: "_blank", title: address, class: look }, label);
}

/**
 * Returns a fold whose content is made when it is opened, and made again if that failed.
 * @param {Children} summary
 * @param {() => Children | Promise<Children>} content
 * @param {string} look
 */
export function fold(summary, content, look = "") {
  const body = h("div", "folded");
  const element = h("details", look, h("summary", "", summary), body);
  let made = false;
  element.addEventListener("toggle", async () => {
    if (!element.open || made) return;
    try {
      made = true;
      fill(body, await content());
    } catch (error) {
      made = false;
      fill(body, h("p", "error", messageOf(error)));
    }
  });
  return element;
}

/**
 * Adds items to an element a part at a time, with a button for the next part.
 * @param {HTMLElement} element
 * @param {number} total
 * @param {number} size
 * @param {(from: number, to: number) => Children} draw
 */
export function inParts(element, total, size, draw) {
  let shown = 0;
  const more = button("", () => next(), "more");
  const next = () => {
    element.append(nodes([draw(shown, (shown = Math.min(total, shown + size)))]));
    more.textContent = `Show more (${Math.floor((100 * shown) / total)}% shown)`;
    if (shown >= total) more.remove();
  };
  const all = nodes([element, more]);
  next();
  return all;
}

// A fenced block, which ends with the text if it is not closed, or a word between backticks.
const codeInProse = /(^```[^]*?(?:^```|(?![^]))|`[^`\n]+`)/m;

/**
 * Returns prose with its code in a font of fixed width. Every character stays, the backticks too.
 * @param {string} text
 */
const withCode = (text) => text.split(codeInProse).map((part, i) => (i % 2 ? h("code", part.startsWith("```") ? "fenced" : "", part) : part));

/**
 * Returns text of any length.
 * @param {string} text
 * @param {"prose" | "code"} look
 */
export function longText(text, look = "prose") {
  text = text.replaceAll("\r\n", "\n").trimEnd();
  // A part must not end between the halves of a character.
  const whole = (/** @type {number} */ at) => (/[\udc00-\udfff]/.test(text.charAt(at)) ? at + 1 : at);
  return inParts(h("div", { class: look, tabindex: look === "code" && "0" }), text.length, 50_000, (from, to) => {
    const part = text.slice(whole(from), whole(to));
    return look === "code" ? exact(part) : withCode(part);
  });
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
