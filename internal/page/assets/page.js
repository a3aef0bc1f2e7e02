// @ts-check
// Keeps an open page current, and says how old it is. Every page and form works without this.

const upkeep = document.body.dataset.upkeep;
const base = document.body.dataset.base ?? "";
const age = document.getElementById("age");
const stale = document.getElementById("stale");

/** Milliseconds of silence after which the page is called stale: three heartbeats, or for a saved file a quarter of an hour. */
const patience = upkeep === "file" ? 900_000 : 15_000;
/** When the server was last heard from, by this device's clock. */
let heard = upkeep === "file" ? Date.parse(age?.dataset.at ?? "") : Date.now();
const drawn = heard;

/** @param {number} ms @returns {string} */
function span(ms) {
  const s = Math.max(0, Math.floor(ms / 1000));
  if (s < 60) return `${s} s`;
  if (s < 7200) return `${Math.floor(s / 60)} min`;
  return s < 172_800 ? `${Math.floor(s / 3600)} h` : `${Math.floor(s / 86_400)} days`;
}

/** @returns {void} */
function showAge() {
  if (!age || !stale?.lastElementChild) return;
  const silence = Date.now() - heard;
  const late = silence > patience;
  const state = late ? "Stale" : upkeep === "file" ? "Snapshot" : upkeep === "still" ? "Connected" : "Live";
  const old = upkeep === "still" ? Date.now() - drawn : silence;
  age.textContent = `${state} · ${upkeep === "still" ? "drawn" : "updated"} ${old < 7000 ? "just now" : span(old) + " ago"}`;
  document.body.classList.toggle("stale", late);
  if (stale.hidden === late) {
    stale.hidden = !late;
    stale.lastElementChild.textContent = upkeep === "file"
      ? "This snapshot is old. Its numbers may no longer be true."
      : "This page is stale: sezwho is not answering, or you are signed out. Its numbers may no longer be true.";
  }
}

/** @param {string} markup @returns {DocumentFragment} */
function parse(markup) {
  const holder = document.createElement("template");
  holder.innerHTML = markup;
  return holder.content;
}

/**
 * Makes a node like another in place, so that focus, scrolling, open folds and typed text survive.
 * An open form is left alone: it must go on vouching only for what was seen when it was opened.
 * @param {Node} old @param {Node} fresh @returns {void}
 */
function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep], :popover-open") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open") continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  /** @type {(node: Node) => string} */
  const kind = (node) => node.nodeName + (node instanceof Element ? node.id : "");
  const spare = [...old.childNodes];
  const pairs = [...fresh.childNodes].map((child) => {
    const i = spare.findIndex((node) => kind(node) === kind(child));
    return [i < 0 ? child : spare.splice(i, 1)[0], child];
  });
  spare.forEach((node) => node.remove());
  pairs.forEach(([kept, child], i) => {
    if (old.childNodes[i] !== kept) old.insertBefore(kept, old.childNodes[i] ?? null);
    if (kept !== child) morph(kept, child);
  });
}

/** @param {Element | null} fresh @returns {void} */
function apply(fresh) {
  const old = fresh && document.getElementById(fresh.id);
  if (old) morph(old, fresh);
}

/** @returns {string | undefined} */
const position = () => document.getElementById("pending")?.dataset.position;
let shown = position();
let fetched = drawn;
let fetching = false;

/** @param {MessageEvent<string>} event @returns {Promise<void>} */
async function hear(event) {
  [...parse(event.data).children].forEach(apply);
  const now = position();
  // Ages and budgets move with no write.
  if (upkeep === "fetch" && (now !== shown || Date.now() - fetched > 30_000)) {
    if (fetching) return;
    fetching = true;
    const reply = await read(location.href);
    fetching = false;
    if (reply === null) return;
    apply(parse(reply).getElementById("content"));
    [shown, fetched] = [now, Date.now()];
  }
  heard = Date.now();
  showAge();
}

/** @type {EventSource | undefined} */
let source;
let connected = 0;

/**
 * A hidden tab gives up its connection, since a browser has only six for each server.
 * So does one that has heard nothing: a phone that changes networks is not told that its connection has gone.
 * @returns {void}
 */
function connect() {
  if (document.hidden || Date.now() - Math.max(heard, connected) > patience) source?.close();
  if (!document.hidden && (!source || source.readyState === EventSource.CLOSED)) {
    source = new EventSource(`${base}/live?page=${upkeep}`);
    source.onmessage = hear;
    connected = Date.now();
  }
}

/** Gives up on an answer that never comes, which would hold up all later ones. @param {string} url @returns {Promise<string | null>} */
const read = (url) => fetch(url, { signal: AbortSignal.timeout(60_000) }).then((r) => (r.ok ? r.text() : null)).catch(() => null);

/** Adds what a running agent prints, and keeps the end in view for a reader who is there. @returns {Promise<void>} */
async function follow() {
  const log = /** @type {HTMLElement | null} */ (document.querySelector("[data-follow]"));
  const following = document.getElementById("following");
  if (!log) return;
  while (log.dataset.follow) {
    await new Promise((wake) => setTimeout(wake, 1000));
    if (document.hidden) continue;
    const reply = await read(log.dataset.follow);
    const part = reply && parse(reply).firstElementChild;
    if (following) following.textContent = part ? "Following the agent…" : "The rest of this log cannot be read just now. Reload the page to learn why.";
    if (!(part instanceof HTMLElement)) continue;
    const atEnd = scrollY > 0 && innerHeight + scrollY >= document.body.scrollHeight - 200;
    log.dataset.follow = part.dataset.follow ?? "";
    if (part.childNodes.length === 0) continue;
    log.append(...part.childNodes);
    if (atEnd) scrollTo(0, document.body.scrollHeight);
  }
  following?.remove();
}

if (age) {
  showAge();
  setInterval(showAge, 1000);
}
if (age && upkeep !== "file") {
  connect();
  setInterval(connect, 10_000);
  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", () => source?.close());
  follow();
}

document.getElementById("filters")?.addEventListener("change", ({ target }) => target instanceof HTMLSelectElement && target.form?.requestSubmit());

// Landing may run checks for a while, and a second tap must not send the form twice.
document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.ariaBusy) event.preventDefault();
  else if (form.method === "post") form.ariaBusy = "true";
});
addEventListener("pageshow", () => document.querySelectorAll("[aria-busy]").forEach((form) => form.removeAttribute("aria-busy")));

const back = document.getElementById("back");
if (back && history.length > 1) {
  back.hidden = false;
  back.onclick = () => history.back();
}
