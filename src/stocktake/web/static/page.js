// Conveniences only: every page works without this file.
"use strict";

const PAGE_OF_ITEMS = 50;
const REFRESH_MS = 60_000;
const REDRAW_MS = 2_000;

async function fetchPage(address) {
  const reply = await fetch(address).catch(() => null);
  return reply?.ok ? new DOMParser().parseFromString(await reply.text(), "text/html") : null;
}

// Keyboard focus goes to the same link or button in what replaces its own part of the page.
function swap(old, next) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  old.replaceWith(next);
  offerCopies(next);
  if (!focused) return;
  const name = (one) => one.getAttribute("href") ?? one.getAttribute("aria-label");
  const alike = [...next.querySelectorAll(focused.tagName)].filter((one) => name(one) === name(focused));
  (alike.find((one) => one.className === focused.className) ?? alike[0])?.focus({ preventScroll: true });
}

// The list of sources is left open on a wall. It must not look current once it isn't.
async function refresh() {
  const next = await fetchPage(location.href);
  const main = document.querySelector("main");
  if (next) {
    swap(main, next.querySelector("main"));
    document.title = next.title;
  } else {
    main.querySelector("h1").textContent = "The dashboard does not answer. This list is old.";
  }
}
if (document.querySelector("[data-live]")) setInterval(refresh, REFRESH_MS);

// An answer that takes long comes in parts, each within the server's time limit.
async function keepWorking() {
  let shownAt = Date.now();
  while (document.querySelector("[data-working]")) {
    const next = await fetchPage(location.href);
    const part = next?.querySelector("[data-part]");
    if (!part) return;
    // A link that is replaced under the pointer can't be clicked.
    if (part.querySelector("[data-working]") && Date.now() - shownAt < REDRAW_MS) continue;
    swap(document.querySelector("[data-part]"), part);
    shownAt = Date.now();
  }
}

function offerCopies(within) {
  if (!navigator.clipboard) return;
  for (const command of within.querySelectorAll("code.command")) {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "copy", textContent: "Copy" });
    button.setAttribute("aria-label", `Copy ${command.textContent}`);
    button.onclick = () => navigator.clipboard.writeText(command.textContent).then(() => (button.textContent = "Copied"));
    command.after(button);
  }
}
offerCopies(document);
keepWorking();

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (search && event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    search.select();
  }
});

const mark = document.querySelector(".page mark");
if (mark) {
  const page = mark.closest(".page");
  page.scrollTop = mark.offsetTop - page.clientHeight / 3;
}

// A search of a large catalog answers in parts, each within the server's time limit.
async function keepSearching() {
  const found = document.querySelector("#found");
  const rows = found?.querySelector("tbody");
  let onward;
  while ((onward = document.querySelector("[data-paused]")) && rows.children.length < PAGE_OF_ITEMS) {
    onward.textContent = "Searching…";
    const next = await fetchPage(onward.href);
    if (!next) {
      onward.textContent = "Keep searching";
      return;
    }
    rows.append(...next.querySelectorAll("#found tbody tr"));
    found.hidden = !rows.children.length;
    document.querySelector("#onward").replaceChildren(...next.querySelector("#onward").childNodes);
  }
}
keepSearching();
