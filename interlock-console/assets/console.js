// Fetches the screens that the server renders, keeps them live, and sends their forms as JSON.
// The server escapes every value, and the page's policy lets no script in a screen run.

const POLL_MS = 1500;
const TYPING_MS = 250;
const TOAST_MS = 5000;

/** @typedef {{ id: string, rule: string }} Pending */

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
/**
 * The markup that each live element was last given, before this script added to it.
 * @type {WeakMap<Element, string>}
 */
const lastMarkup = new WeakMap();
/**
 * Unsaved policies by file, each with the version that it began from. They outlive a change of screen.
 * @type {Map<string, Record<string, string>>}
 */
const drafts = new Map();
let isUnlocked = false;
let shownScreen = "";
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
  return template.content;
}

/** Puts times in the reader's zone, and moves countdowns on. */
function showTimes() {
  for (const element of all("time[datetime]:not([title])")) {
    const time = new Date(element.getAttribute("datetime") ?? "");
    const isToday = time.toDateString() === new Date().toDateString();
    /** @type {Intl.DateTimeFormatOptions} */
    const day = element.dataset.short === "7d" || !(isToday || element.dataset.short) ? { month: "short", day: "numeric" } : {};
    element.title = time.toString();
    element.textContent = time.toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit", second: element.dataset.short ? undefined : "2-digit", hourCycle: "h23" });
  }
  for (const element of all("[data-until]")) {
    const seconds = Math.max(0, Math.round((Date.parse(element.dataset.until ?? "") - Date.now()) / 1000));
    element.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
  }
}

/** @returns {{ screen: string, query: string }} */
function route() {
  const [screen = "", query = ""] = location.hash.replace(/^#\/?/, "").split("?");
  return { screen: screens.includes(screen) ? screen : "activity", query };
}

/** @returns {Promise<DocumentFragment | undefined>} */
async function fetchScreen() {
  const { screen, query } = route();
  const number = ++latestView;
  const fragment = await fragmentOf(await call(`/api/view/${screen}?${query}`));
  return number === latestView ? fragment : undefined;
}

/** @param {Map<string, string>} [typed] What to put back into the fields with these ids. */
async function showScreen(typed) {
  const code = /^#\/unlock\/(.+)/.exec(location.hash)?.[1];
  if (code) {
    // The code must not stay in the address or the history.
    history.replaceState(null, "", "#/activity");
    await unlock(code);
  }
  clearTimeout(typing);
  loading += 1;
  const fragment = await fetchScreen().finally(() => (loading -= 1));
  if (!fragment) return;
  const focused = document.activeElement?.id;
  all("[data-live], [data-filtered]", fragment).forEach((element) => lastMarkup.set(element, element.innerHTML));
  main.replaceChildren(fragment);
  for (const area of main.querySelectorAll("textarea")) area.value = typed?.get(area.id) ?? area.value;
  restoreDraft();
  if (shownScreen !== route().screen) scrollTo(0, 0);
  shownScreen = route().screen;
  for (const link of all("[data-screen]")) {
    if (link.dataset.screen === route().screen) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  document.title = `${main.querySelector("h1")?.textContent ?? "Console"} · Interlock`;
  showTimes();
  (all("[data-wanted]")[0] ?? (focused ? document.getElementById(focused) : null))?.focus();
  all("#drawer")[0]?.scrollIntoView({ block: "nearest" });
  for (const form of main.querySelectorAll("form")) if ("auto" in form.dataset) void post(form, null);
}

/** @returns {HTMLTextAreaElement | null} */
const editor = () => main.querySelector("textarea#text");

/** Notes the draft, and numbers its lines. */
function keepDraft() {
  const area = editor();
  if (!area?.form) return;
  const fields = fieldsOf(area.form, null);
  if (area.value === area.defaultValue) drafts.delete(fields.file);
  else drafts.set(fields.file, fields);
  byId("gutter").textContent = area.value.split("\n").map((_, at) => at + 1).join("\n");
  byId("gutter").scrollTop = area.scrollTop;
}

function restoreDraft() {
  const area = editor();
  if (!area?.form) return;
  const draft = drafts.get(fieldsOf(area.form, null).file);
  if (draft) {
    area.value = draft.text;
    area.form.querySelector("[name=version]")?.setAttribute("value", draft.version);
  }
  area.addEventListener("scroll", () => (byId("gutter").scrollTop = area.scrollTop));
  keepDraft();
}

/** @param {number} line */
function selectLine(line) {
  const area = editor();
  if (!area) return;
  const lines = area.value.split("\n");
  const start = lines.slice(0, Math.max(0, line - 1)).reduce((sum, text) => sum + text.length + 1, 0);
  area.focus();
  area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  area.scrollTop = (line - 5) * parseFloat(getComputedStyle(area).lineHeight);
}

/**
 * Replaces the parts that have changed, keeping what was typed in them and where the focus was.
 * @param {string} selector
 */
async function refresh(selector) {
  if (loading > 0 || !main.querySelector(selector)) return;
  const fragment = await fetchScreen();
  for (const fresh of fragment ? all(selector, fragment) : []) {
    const current = document.getElementById(fresh.id);
    const selection = getSelection();
    const isSelecting = selection && !selection.isCollapsed && current?.contains(selection.anchorNode);
    if (!current || isSelecting || lastMarkup.get(current) === fresh.innerHTML) continue;
    const focused = current.contains(document.activeElement) ? document.activeElement?.id : "";
    const typed = new Map([...current.querySelectorAll("input")].filter((input) => input.id).map((input) => [input.id, input.value]));
    lastMarkup.set(current, fresh.innerHTML);
    current.replaceChildren(...fresh.childNodes);
    for (const input of current.querySelectorAll("input")) input.value = typed.get(input.id) ?? input.value;
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
  showTimes();
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @returns {Record<string, string>}
 */
const fieldsOf = (form, submitter) => Object.fromEntries([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 */
async function post(form, submitter) {
  clearTimeout(typing);
  const number = ++latestPost;
  const fields = fieldsOf(form, submitter);
  submitter?.setAttribute("aria-busy", "true");
  const path = submitter?.getAttribute("formaction") ?? form.dataset.post ?? "";
  const response = await call(path, fields).finally(() => submitter?.removeAttribute("aria-busy"));
  const fragment = await fragmentOf(response);
  if (response.status === 403) return unlockDialog.showModal();
  const version = all("[data-version]", fragment)[0]?.dataset.version;
  if (version) {
    form.querySelector("[name=version]")?.setAttribute("value", version);
    form.querySelector("textarea")?.replaceChildren(fields.text);
    drafts.delete(fields.file);
    keepDraft();
  }
  if (form.dataset.into) {
    if (number === latestPost) document.getElementById(form.dataset.into)?.replaceChildren(fragment);
    return showTimes();
  }
  byId("toast").replaceChildren(fragment);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
  await Promise.all([refresh("[data-live]"), pollState()]);
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const query = new URLSearchParams(Object.entries(fieldsOf(form, null)).filter(([, value]) => value));
  history.replaceState(null, "", `#/${form.dataset.filter}?${query}`);
  void refresh("[data-live], [data-filtered]");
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
  if (hasChanged && !isExpected) await showAfterLockChange();
}

/** Shows the screen again with what this tab may now see, and with what was typed. */
async function showAfterLockChange() {
  const changed = [...main.querySelectorAll("textarea")].filter((area) => area.value !== area.defaultValue);
  await showScreen(new Map(changed.map((area) => [area.id, area.value])));
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const review = target.closest("[data-review]");
  if (event.key === "Escape" && review instanceof HTMLElement) review.focus();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || target.closest("input, textarea, select, dialog")) return;
  const reviews = all("[data-review]");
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
    await call("/api/relock", {});
    sessionStorage.removeItem("token");
    await pollState();
  } else if (button.id === "lock" || "unlock" in button.dataset) {
    unlockDialog.showModal();
  } else if (button.id === "alerts") {
    const wantsOn = button.getAttribute("aria-pressed") !== "true";
    localStorage.setItem("alerts", wantsOn && (await Notification.requestPermission()) === "granted" ? "on" : "off");
    await pollState();
  } else if (button.id === "theme") {
    const isDark = (document.documentElement.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
    document.documentElement.dataset.theme = isDark ? "light" : "dark";
    localStorage.setItem("theme", document.documentElement.dataset.theme);
  }
}

document.addEventListener("keydown", onKey);
document.addEventListener("click", (event) => {
  const button = /** @type {Element} */ (event.target).closest("button");
  // The second half of a double click would land on the review that has moved up.
  if (event.detail > 1 && button?.closest("[data-review]")) event.preventDefault();
  else if (button) void onButton(button);
});
document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.dataset.filter) filter(form);
  else if (form.dataset.post) await post(form, event.submitter);
  else if (await unlock(fieldsOf(form, null).code ?? "")) {
    form.reset();
    await showAfterLockChange();
  }
});
document.addEventListener("input", (event) => {
  const form = /** @type {Element} */ (event.target).closest("form");
  if (!form || !(form.dataset.filter || "auto" in form.dataset)) return;
  keepDraft();
  clearTimeout(typing);
  typing = setTimeout(() => (form.dataset.filter ? filter(form) : void post(form, null)), TYPING_MS);
});
addEventListener("hashchange", () => void showScreen());
addEventListener("beforeunload", (event) => {
  if (drafts.size > 0) event.preventDefault();
});

/** Each round waits for the last, so that a slow server is not buried. */
async function poll() {
  await Promise.allSettled([pollState(), document.hidden ? undefined : refresh("[data-live]")]);
  setTimeout(poll, POLL_MS);
}

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
setInterval(showTimes, 1000);
await pollState(true);
await showScreen();
setTimeout(poll, POLL_MS);
