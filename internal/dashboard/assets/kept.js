// What outlasts leaving a page: its filters, in the address; its place, with the history's entry; and drafts, with the tab.

/**
 * Puts a page's filters into its address, in place of those that were there.
 * @param {Record<string, string | number>} filters those with no value are left out
 */
export function keepInAddress(filters) {
  const query = String(new URLSearchParams(Object.entries(filters).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))));
  history.replaceState(history.state, "", (location.hash.split("?")[0] || "#/") + (query && "?" + query));
}

// A browser would scroll before the page has its data.
history.scrollRestoration = "manual";

/** The name of the history's entry that is shown. By the time that a page is left, the history is at another. */
let entry = "";

/** Notes how far the page is scrolled, and which link has the keyboard's focus. */
export function leavePlace() {
  if (entry) sessionStorage.setItem(entry, JSON.stringify({ top: scrollY, link: document.activeElement?.getAttribute("href") }));
  entry = "";
}

/**
 * Goes to where this entry of the history was left, as soon as the page has grown that far, unless the user moves first.
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function takePlace(root, signal) {
  if (typeof history.state !== "string") history.replaceState("place " + unique(), "");
  entry = history.state;
  /** @type {{top: number, link?: string}} */
  const { top, link } = JSON.parse(sessionStorage.getItem(entry) ?? '{"top": 0}');
  scrollTo(0, top);
  if (!top && !link) return;
  const growth = new ResizeObserver(() => {
    scrollTo(0, top);
    const had = [...root.querySelectorAll("a")].find((a) => a.getAttribute("href") === link);
    had?.focus({ preventScroll: true });
    if (scrollY >= top - 1 && (had || !link)) growth.disconnect();
  });
  growth.observe(root);
  signal.addEventListener("abort", () => growth.disconnect());
  for (const move of ["wheel", "pointerdown", "keydown"]) addEventListener(move, () => growth.disconnect(), { signal, passive: true });
}

export const unique = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * Keeps what is typed into a form until it has been sent or reset, and puts back what was typed before.
 * @param {string} name
 * @param {HTMLFormElement} form
 */
export function drafted(name, form) {
  const key = "draft " + name;
  /** @type {Record<string, string>} */
  const typed = JSON.parse(sessionStorage.getItem(key) ?? "{}");
  for (const control of form.querySelectorAll("input, textarea, select")) {
    const field = /** @type {HTMLInputElement} */ (control);
    if (!(field.name in typed) || field.value === typed[field.name]) continue;
    field.value = typed[field.name];
    field.closest("details")?.setAttribute("open", "");
  }
  const keep = () => {
    // If the new draft is too large to keep, the old one must not come back in its place.
    sessionStorage.removeItem(key);
    try {
      sessionStorage.setItem(key, JSON.stringify(Object.fromEntries(new FormData(form))));
    } catch {}
  };
  form.addEventListener("input", keep);
  for (const end of ["sent", "reset"]) form.addEventListener(end, () => sessionStorage.removeItem(key));
  return form;
}
