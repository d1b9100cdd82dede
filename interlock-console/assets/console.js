// Fetches the screens that the server renders, keeps them live, and sends their forms as JSON.
// The server escapes every value, and the page's policy lets no script in a screen run.

import { keepDraft, markSaved, restoreDraft, selectLine } from "./editor.js";
import { morph } from "./morph.js";

const POLL_MS = 1500;
const TYPING_MS = 250;
const TOAST_MS = 5000;

/** @typedef {{ id: string, rule: string }} Pending */
/**
 * How the reader left a screen: how far down, and the changed fields by id.
 * @typedef {{ scroll: number, typed: Map<string, string | boolean> }} Memory
 */

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @param {string} selector
 * @param {ParentNode} root
 * @returns {HTMLElement[]}
 */
const all = (selector, root = document) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

const main = byId("main");
const unlockDialog = /** @type {HTMLDialogElement} */ (byId("unlock"));
const keysDialog = /** @type {HTMLDialogElement} */ (byId("keys"));
const screens = all("[data-screen]").map((link) => link.dataset.screen ?? "");
const liveScreens = all("[data-screen][data-live]").map((link) => link.dataset.screen);
/**
 * By the key of an entry in the history. It is not stored there, since what was typed may be a secret.
 * @type {Map<string, Memory>}
 */
const memories = new Map();
let isUnlocked = false;
/** What `main` holds. While that is an error or another address's screen, every poll tries again. */
let shown = { key: "", hash: "", screen: "", isError: true };
/** Whether the link that is being followed leaves the reader where they are on the page. */
let staysPut = false;
/** How many screens are on their way. A live update waits for them. */
let loading = 0;
/** Counts requests for a screen, so that a slow answer cannot replace a newer one. */
let latestView = 0;
let latestPost = 0;
let typing = 0;
let toastTimer = 0;

/**
 * @param {string} path
 * @param {Record<string, string>} [body]
 * @returns {Promise<Response>}
 */
async function call(path, body) {
  const headers = { "content-type": "application/json", "x-interlock-token": sessionStorage.getItem("token") ?? "" };
  try {
    const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
    byId("offline").hidden = true;
    return response;
  } catch (error) {
    byId("offline").hidden = false;
    throw error;
  }
}

/**
 * A refusal from the web framework is plain text, and must not be read as markup.
 * @param {Response} response
 * @returns {Promise<DocumentFragment>}
 */
async function fragmentOf(response) {
  const template = document.createElement("template");
  if (response.headers.get("content-type")?.startsWith("text/html")) template.innerHTML = await response.text();
  else template.content.append(await response.text());
  localise(template.content);
  return template.content;
}

/**
 * @param {Date} time
 * @param {string} [short] The window of a chart, whose times have no seconds.
 */
function inWords(time, short) {
  const isToday = time.toDateString() === new Date().toDateString();
  /** @type {Intl.DateTimeFormatOptions} */
  const day = short === "7d" || !(isToday || short) ? { month: "short", day: "numeric" } : {};
  return time.toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit", second: short ? undefined : "2-digit", hourCycle: "h23" });
}

/** @param {ParentNode} root */
function showCountdowns(root) {
  for (const element of all("[data-until]", root)) {
    const seconds = Math.max(0, Math.round((Date.parse(element.dataset.until ?? "") - Date.now()) / 1000));
    element.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left ·`;
  }
}

/**
 * Puts the server's times in the reader's zone.
 * @param {ParentNode} root
 */
function localise(root) {
  for (const element of all("time[datetime]", root)) {
    const time = new Date(element.getAttribute("datetime") ?? "");
    element.title = time.toString();
    element.textContent = inWords(time, element.dataset.short);
  }
  for (const title of all("title[data-from]", root)) title.prepend(`From ${inWords(new Date(title.dataset.from ?? ""))}: `);
  for (const input of all("[data-second]", root)) {
    const time = new Date(parseInt(input.dataset.second ?? "") * 1000);
    const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
    input.setAttribute("value", local.toJSON()?.slice(0, "YYYY-MM-DDThh:mm".length) ?? "");
  }
  showCountdowns(root);
}

/** @returns {{ screen: string, query: string }} */
function route() {
  const [screen = "", query = ""] = location.hash.replace(/^#\/?/, "").split("?");
  return { screen: screens.includes(screen) ? screen : "activity", query };
}

/**
 * @param {string} pinned More of the query, which the screen asked to have sent with each update.
 * @returns {Promise<{ fragment: DocumentFragment, isError: boolean } | undefined>}
 */
async function fetchScreen(pinned) {
  const { screen, query } = route();
  const number = ++latestView;
  const response = await call(`/api/view/${screen}?${[query, pinned].filter(Boolean).join("&")}`);
  const fragment = await fragmentOf(response);
  return number === latestView ? { fragment, isError: !response.ok } : undefined;
}

/** The fields that a reader can change. A filter's are in the address, and the editor keeps its own. */
const fields = () => /** @type {HTMLInputElement[]} */ (all("form:not([data-filter], #editor) :is(input, textarea, select)[id]", main));

function remember() {
  const typed = new Map(fields().map((field) => [field.id, field.type === "checkbox" ? field.checked : field.value]));
  memories.set(shown.key, { scroll: scrollY, typed: new Map([...(memories.get(shown.key)?.typed ?? []), ...typed]) });
}

/** @param {Memory} memory */
function recall({ scroll, typed }) {
  for (const field of fields()) {
    const value = typed.get(field.id);
    if (typeof value === "boolean") field.checked = value;
    else if (value !== undefined) field.value = value;
  }
  scrollTo(0, scroll);
}

/** Shows the screen that the address names from scratch, as the reader left it if they have been there. */
async function showScreen() {
  const code = /^#\/unlock\/(.+)/.exec(location.hash)?.[1];
  if (code) {
    // The code must not stay in the address or the history.
    history.replaceState(null, "", "#/activity");
    await unlock(code);
  }
  clearTimeout(typing);
  loading += 1;
  const answer = await fetchScreen("").finally(() => (loading -= 1));
  if (!answer) return;
  if (main.hasChildNodes()) remember();
  if (!history.state) history.replaceState(crypto.randomUUID(), "");
  const { screen } = route();
  const scroll = staysPut && screen === shown.screen ? scrollY : 0;
  const focused = all("[data-opener]")[0]?.dataset.opener ?? document.activeElement?.id ?? "";
  shown = { key: history.state, hash: location.hash, screen, isError: answer.isError };
  staysPut = false;
  main.replaceChildren(answer.fragment);
  restoreDraft();
  recall(memories.get(shown.key) ?? { scroll, typed: new Map() });
  for (const link of all("[data-screen]")) {
    if (link.dataset.screen === screen) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  document.title = `${main.querySelector("h1")?.textContent ?? "Console"} · Interlock`;
  const wanted = all("[data-wanted]")[0];
  (wanted ?? (focused ? document.getElementById(focused) : null))?.focus({ preventScroll: true });
  wanted?.scrollIntoView({ block: "nearest" });
  for (const form of main.querySelectorAll("form")) if ("auto" in form.dataset) void post(form, null);
}

/** Brings the screen up to date in place. */
async function refresh() {
  if (loading > 0) return;
  if (shown.hash !== location.hash || shown.isError) return showScreen();
  const answer = await fetchScreen(all("[data-pin]")[0]?.dataset.pin ?? "");
  if (!answer || shown.hash !== location.hash) return;
  if (answer.isError) remember();
  shown.isError = answer.isError;
  const card = document.activeElement?.closest("[data-review], #drawer");
  morph(main, answer.fragment);
  // The button that had the focus has gone.
  if (card instanceof HTMLElement && !main.contains(document.activeElement)) card.focus({ preventScroll: true });
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @returns {Record<string, string>}
 */
const fieldsOf = (form, submitter) => Object.fromEntries([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));

/** @param {Node} content */
function toast(content) {
  byId("toast").replaceChildren(content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 */
async function post(form, submitter) {
  clearTimeout(typing);
  const number = ++latestPost;
  const sent = fieldsOf(form, submitter);
  submitter?.setAttribute("aria-busy", "true");
  const path = submitter?.getAttribute("formaction") ?? form.dataset.post ?? "";
  const response = await call(path, sent).finally(() => submitter?.removeAttribute("aria-busy"));
  const fragment = await fragmentOf(response);
  if (response.status === 403) return unlockDialog.showModal();
  const version = all("[data-version]", fragment)[0]?.dataset.version;
  if (version) markSaved(sent.text, version);
  if (!form.dataset.into) {
    toast(fragment);
  } else if (number === latestPost) {
    const target = document.getElementById(form.dataset.into);
    target?.replaceChildren(fragment);
    // On a narrow page the answer is below the form.
    if (submitter) target?.firstElementChild?.scrollIntoView({ block: "nearest" });
  }
  if (!("auto" in form.dataset)) await Promise.all([refresh(), pollState()]);
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const query = new URLSearchParams(Object.entries(fieldsOf(form, null)).filter(([, value]) => value));
  for (const input of form.querySelectorAll("input")) {
    if (input.value && "second" in input.dataset) query.set(input.name, String(Date.parse(input.value) / 1000));
  }
  history.replaceState(history.state, "", `#/${form.dataset.filter}?${query}`);
  shown.hash = location.hash;
  void refresh();
}

/**
 * @param {string} code
 * @returns {Promise<boolean>}
 */
async function unlock(code) {
  /** @type {{ token?: string, error?: string }} */
  const { token, error } = await (await call("/api/unlock", { code })).json();
  byId("unlock-error").textContent = error ?? "";
  if (!token) {
    if (!unlockDialog.open) unlockDialog.showModal();
    return false;
  }
  sessionStorage.setItem("token", token);
  unlockDialog.close();
  await pollState(true);
  return true;
}

/**
 * The first look adopts what is already waiting, so that turning alerts on brings no burst.
 * @param {Pending[]} pending
 */
function announce(pending) {
  const stored = localStorage.getItem("announced");
  const isOn = localStorage.getItem("alerts") === "on" && "Notification" in window && Notification.permission === "granted";
  byId("alerts").setAttribute("aria-pressed", String(isOn));
  for (const { id, rule } of pending.filter((review) => isOn && stored !== null && !stored.includes(review.id))) {
    new Notification("A call is waiting for you", { body: rule, tag: id }).addEventListener("click", () => {
      window.focus();
      location.hash = `#/reviews?id=${encodeURIComponent(id)}`;
    });
  }
  localStorage.setItem("announced", pending.map((review) => review.id).join(" "));
}

/** @param {boolean} isExpected Whether the caller knows that the lock may have changed. */
async function pollState(isExpected = false) {
  const token = sessionStorage.getItem("token");
  /** @type {{ unlocked: boolean, pending: Pending[] }} */
  const { unlocked, pending } = await (await call("/api/state")).json();
  // The answer is about a token that this tab no longer has.
  if (token !== sessionStorage.getItem("token")) return;
  const hasChanged = unlocked !== isUnlocked;
  isUnlocked = unlocked;
  byId("lock").textContent = unlocked ? "Re-lock" : "Unlock writes";
  byId("waiting").textContent = String(pending.length);
  byId("waiting").hidden = pending.length === 0;
  announce(pending);
  if (hasChanged && !isExpected) await showScreen();
}

/** Locks this tab first, so that it is locked even if the console does not answer. */
async function relock() {
  const told = call("/api/relock", {});
  sessionStorage.removeItem("token");
  isUnlocked = false;
  byId("lock").textContent = "Unlock writes";
  latestPost += 1;
  remember();
  main.replaceChildren();
  shown.isError = true;
  await Promise.allSettled([told, showScreen()]);
}

async function toggleAlerts() {
  const wantsOn = byId("alerts").getAttribute("aria-pressed") !== "true";
  const isOn = wantsOn && "Notification" in window && (await Notification.requestPermission()) === "granted";
  localStorage.setItem("alerts", isOn ? "on" : "off");
  if (wantsOn && !isOn) {
    const text = "The browser refused notifications. Allow them in its settings for this page, then try again.";
    toast(Object.assign(document.createElement("p"), { className: "notice bad", textContent: text }));
  }
  await pollState();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const review = target.closest("[data-review]");
  if (event.key === "Escape" && review instanceof HTMLElement) review.focus();
  else if (event.key === "Escape" && !target.closest("input, dialog")) all("#close")[0]?.click();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || target.closest("input, textarea, select, dialog")) return;
  const reviews = all("#reviews [data-review]");
  const at = reviews.findIndex((each) => each === review);
  const screen = screens[Number(event.key) - 1];
  if (event.key === "j") reviews[Math.min(at + 1, reviews.length - 1)]?.focus();
  else if (event.key === "k") reviews[Math.max(at - 1, 0)]?.focus();
  else if (event.key === "a" && review) all("[data-action=approve] button", review)[0]?.click();
  else if (event.key === "r" && review) all("[name=reason]", review)[0]?.focus();
  else if (event.key === "?") keysDialog.showModal();
  else if (screen) location.hash = `#/${screen}`;
  else return;
  event.preventDefault();
}

/** @param {HTMLButtonElement} button */
async function onButton(button) {
  if (button.dataset.copy) {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), TOAST_MS);
  } else if (button.dataset.line) {
    selectLine(Number(button.dataset.line));
  } else if ("close" in button.dataset) {
    button.closest("dialog")?.close();
  } else if ("keys" in button.dataset) {
    keysDialog.showModal();
  } else if (button.id === "lock" && isUnlocked) {
    await relock();
  } else if (button.id === "lock" || "unlock" in button.dataset) {
    unlockDialog.showModal();
  } else if (button.id === "alerts") {
    await toggleAlerts();
  } else if ("refresh" in button.dataset) {
    await refresh();
  } else if (button.id === "theme") {
    const isDark = (document.documentElement.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
    document.documentElement.dataset.theme = isDark ? "light" : "dark";
    localStorage.setItem("theme", document.documentElement.dataset.theme);
  }
}

document.addEventListener("keydown", onKey);
document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const button = target.closest("button");
  if (button) void onButton(button);
  staysPut = target.closest("a[data-stay]") !== null;
});
document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.dataset.filter) filter(form);
  else if (form.dataset.post) await post(form, event.submitter);
  else if (await unlock(fieldsOf(form, null).code ?? "")) {
    form.reset();
    await showScreen();
  }
});
document.addEventListener("input", (event) => {
  const { form, name } = /** @type {HTMLInputElement} */ (event.target);
  if (!form || !(form.dataset.filter || "auto" in form.dataset)) return;
  for (const input of form.querySelectorAll("input")) if (input.dataset.clearedBy === name) input.value = "";
  keepDraft();
  clearTimeout(typing);
  typing = setTimeout(() => (form.dataset.filter ? filter(form) : void post(form, null)), TYPING_MS);
});
// If the console does not answer, the next poll tries again.
addEventListener("hashchange", () => void Promise.allSettled([showScreen()]));

/** Each round waits for the last, so that a slow server is not buried. */
async function poll() {
  const isDue = liveScreens.includes(shown.screen) || shown.isError || shown.hash !== location.hash;
  await Promise.allSettled([pollState(), isDue && !document.hidden ? refresh() : undefined]);
  setTimeout(poll, POLL_MS);
}

history.scrollRestoration = "manual";
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
setInterval(() => showCountdowns(main), 1000);
setTimeout(poll, POLL_MS);
await pollState(true);
await showScreen();
