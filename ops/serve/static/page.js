// Every page works without this. It keeps a page current, and loads a diff's parts in place.
"use strict";

const notice = document.getElementById("connection");
const isBusy = () => Boolean(document.querySelector("#result .busy"));
const diffOf = (page) => page.getElementById("main")?.dataset.diff;
const FIELDS = "textarea, select, input:not([type=hidden])";
const CONTROLS = `a, button, summary, [tabindex], ${FIELDS}`;

async function load(address) {
  const response = await fetch(address, { signal: AbortSignal.timeout(20000) });
  if (response.status === 401) throw new Error("signed out");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("result")) throw new Error("not our page");
  return page;
}

// A region with `data-live` is replaced when its value there changes, or, with no value, its content.
// That waits while somebody types in it, unless it has `data-urgent`.
const regionsOf = (page) => [...page.querySelectorAll("[data-live]")];
const versionOf = (region) => region.dataset.live || region.outerHTML;
const shown = new Map(regionsOf(document).map((region) => [region.id, versionOf(region)]));

function isInUse(region) {
  const isEdited = (field) =>
    field.matches("[type=radio], [type=checkbox]") ? field.checked : field.value !== (field.defaultValue ?? field.value);
  return [...region.querySelectorAll(FIELDS)].some((field) => field === document.activeElement || isEdited(field));
}

// What is open, focused or scrolled to stays so.
function replace(region, fresh) {
  const names = (all) => all.map((each, n) => {
    const name = (other) => other.querySelector("summary")?.textContent ?? other.textContent;
    return `${all.slice(0, n).filter((other) => name(other) === name(each)).length} ${name(each)}`;
  });
  const within = (selector) => [...region.querySelectorAll(selector)];
  const opened = names(within("details")).filter((_, n) => within("details")[n].open);
  const position = within(CONTROLS).indexOf(document.activeElement);
  const label = document.activeElement.textContent;
  const scrolled = within(".scroll, .screen").map((each) => each.scrollLeft);
  for (const each of [fresh, ...regionsOf(fresh)]) shown.set(each.id, versionOf(each));
  region.className = fresh.className;
  region.replaceChildren(...fresh.cloneNode(true).childNodes);
  names(within("details")).forEach((name, n) => { within("details")[n].open ||= opened.includes(name); });
  within(".scroll, .screen").forEach((each, n) => { each.scrollLeft = scrolled[n] ?? 0; });
  const successor = within(CONTROLS)[position];
  if (successor?.textContent === label || successor?.tagName === "PRE") successor.focus({ preventScroll: true });
}

// The server shows a result unasked only once.
function keepResultOf(page) {
  const id = page.querySelector("#result .card")?.dataset.id;
  const address = new URL(location);
  address.searchParams.set("did", id);
  if (id) history.replaceState(null, "", address);
}

async function refresh() {
  const wasBusy = isBusy();
  const page = await load(location.href);
  keepResultOf(page);
  const isOver = wasBusy && !page.querySelector("#result .busy");
  if ((isOver || diffOf(page) !== diffOf(document)) && !isInUse(document)) return location.reload();
  for (const fresh of regionsOf(page)) {
    const region = document.getElementById(fresh.id);
    if (!region || shown.get(fresh.id) === versionOf(fresh)) continue;
    if (region.matches("[data-urgent]") || !isInUse(region)) replace(region, fresh);
  }
  document.title = page.title;
  document.body.dataset.seconds = page.body.dataset.seconds;
}

// Each look fetches the whole state, so there is nothing to miss while the connection is lost.
async function keepCurrent() {
  for (;;) {
    const seconds = isBusy() ? 1 : Number(document.body.dataset.seconds);
    if (!seconds) return;
    await new Promise((wake) => {
      setTimeout(wake, 1000 * seconds);
      document.onvisibilitychange = window.ononline = wake;
    });
    if (document.hidden) continue;
    try {
      await refresh();
      notice.textContent = "";
    } catch (error) {
      notice.textContent = error.message === "signed out"
        ? "The token has been renewed. Open the new address that night serve prints."
        : "The connection is lost, so this page is out of date. It catches up by itself.";
    }
  }
}

async function loadInPlace(link) {
  const old = document.getElementById(link.dataset.loads);
  if (old.querySelector("textarea")?.value && !confirm("Discard the comment that you have begun?")) return;
  const page = await load(link.href).catch(() => null);
  const part = page?.getElementById(old.id);
  if (!part || diffOf(page) !== diffOf(document)) return location.assign(link.href);
  if (!old.isConnected) return;
  part.querySelector("[data-top]")?.remove();
  const line = link.closest("form")?.dataset.line;
  const hadFocus = old.contains(document.activeElement);
  old.replaceWith(part, ...(old.matches(".part") || !part.nextElementSibling ? [] : [part.nextElementSibling]));
  const next = part.querySelector("textarea") ?? (hadFocus && (document.getElementById(line) ?? part));
  if (next) (next.querySelector("a") ?? next).focus();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-loads]");
  if (link) loadInPlace(link);
  if (event.target.closest("#result .close")) {
    history.replaceState(null, "", event.target.href);
    document.getElementById("result").replaceChildren();
  } else if (!link) return;
  event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const isOther = (field) => field.form !== event.target && field.value !== field.defaultValue;
  const begun = [...document.querySelectorAll("textarea")].some(isOther);
  if (begun && !confirm("Discard the other text that you have begun?")) event.preventDefault();
});

document.addEventListener("toggle", (event) => {
  const link = event.target.open && event.target.querySelector(":scope > summary + .more > a[data-loads]");
  if (link) loadInPlace(link);
}, true);

// A screen reader says what came of a button only if the focus goes there.
addEventListener("load", () => {
  if (document.querySelector("#result .card")) document.getElementById("result").focus({ preventScroll: true });
});

keepResultOf(document);
keepCurrent();
