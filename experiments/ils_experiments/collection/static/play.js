// Sends each form to the server, and shows the page that comes back. The game is on the server.
// Every press counts once, or the page says that it did not.
"use strict";

const RETRY_MS = 1000;
const TIMEOUT_MS = 15000;
const REACTION_MS = 100; // nobody responds to a result faster than this
const DOUBLE_CLICK_MS = 150; // a mouse's second click this soon is habit, and no second choice
const SETTLE_MS = 700; // for so long, a click on a new page may have been meant for the last one
const MAX_UNANSWERED = 8;
const AWAY_MS = 10 * 60 * 1000; // after this, somebody else may be at the computer
const RELOAD_MS = 60 * 1000; // a reload so soon after the last page is by the same person
const RETURN_MS = 5000;

let main = document.querySelector("main");
let shownAt = NaN; // unknown after a reload, as the trial may have been on show before
let lastClick = { at: -Infinity };
let lastActive = Date.now();
let unanswered = []; // choices, in order
let stepping = false; // whether any other form is on its way
let stalled = false;
let typedAhead = ""; // while the next page was on its way
let typingBeganEarly = false;

const find = (id) => document.getElementById(id);
const isEarly = () => unanswered.length > 0 || performance.now() - shownAt < REACTION_MS;

function say(text) {
  if (find("message")) find("message").textContent = text;
}

// Sending twice is safe: the server takes each step, and each choice, only once.
async function send(body, isWanted = () => true) {
  body.set("browser", main.dataset.browser);
  body.set("game", main.dataset.game);
  while (isWanted()) {
    try {
      const signal = AbortSignal.timeout?.(TIMEOUT_MS);
      const response = await fetch(location.href, { method: "POST", body, signal });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const next = page.querySelector("main[data-page]");
      if (next) {
        if (stalled) say("");
        stalled = false;
        return { next, refused: !response.ok };
      }
    } catch {
      // The network or the server is down.
    }
    if (!isWanted()) break;
    stalled = true;
    say("The server is not answering. Your game is safe, and this page will keep trying. " +
      "Until then, new choices do not count.");
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  return {};
}

function show(next) {
  const newTrial = next.dataset.trial !== main.dataset.trial;
  const message = next.querySelector("#message")?.textContent;
  const resumed = main.dataset.page === "whose";
  const samePage = next.dataset.page === main.dataset.page;
  if (samePage && next.dataset.page === "game") {
    // The controls stay, with the focus, a phone's keyboard and whatever has been typed.
    for (const part of newTrial ? next.querySelectorAll("[data-live], #question") : []) {
      find(part.id).replaceChildren(...part.childNodes);
    }
    Object.assign(main.dataset, next.dataset);
    if (message) say(message);
  } else if (samePage && next.dataset.page === "questions" && message) {
    say(message);
  } else {
    replacePage(next);
  }
  if (newTrial || !samePage) shownAt = resumed ? NaN : performance.now();
  remember();
}

function replacePage(next) {
  const from = main.dataset.page;
  main.replaceWith(next);
  main = next;
  scrollTo(0, 0);
  (find("amount") ?? main.querySelector("h1")).focus();
  if (typedAhead.trim() && find("amount")) {
    find("amount").value = typedAhead;
    typingBeganEarly = true;
  } else if (typedAhead.trim() && find("choose")) {
    say("The game had not begun, so that key did not count.");
  }
  typedAhead = "";
  if (from === "game") {
    // People are still clicking when the game ends.
    const controls = main.querySelectorAll("button, fieldset");
    controls.forEach((control) => (control.disabled = true));
    setTimeout(() => controls.forEach((control) => (control.disabled = false)), SETTLE_MS);
  }
  if (find("return") && (from === "game" || from === "questions")) {
    find("return").parentElement.append(" You will be taken there in a few seconds.");
    setTimeout(() => find("return")?.click(), RETURN_MS);
  }
}

async function step(fields) {
  if (stepping) return;
  stepping = true;
  const body = new URLSearchParams(fields);
  body.set("trial", main.dataset.trial);
  show((await send(body)).next);
  stepping = false;
}

// A choice is sent at once, with all that are still unanswered, so a slow line builds no queue.
async function choose(reply) {
  const box = find("amount");
  box?.focus();
  if (box && !reply.trim() && unanswered.length) return; // Enter, pressed twice
  if (stalled) return;
  if (unanswered.length >= MAX_UNANSWERED) {
    return say("That did not count. Please wait for the results of your last choices.");
  }
  const seconds = unanswered.length ? NaN : (performance.now() - shownAt) / 1000;
  const trial = (unanswered.at(-1)?.trial ?? main.dataset.trial - 1) + 1;
  const own = {
    trial,
    input: Math.random().toString(36).slice(2),
    choice: reply,
    response_time: seconds.toFixed(3),
    early: isEarly() || typingBeganEarly,
  };
  unanswered.push(own);
  if (box) box.value = "";
  typingBeganEarly = false;
  say("");

  const body = new URLSearchParams({ step: "choose", trial: unanswered[0].trial });
  for (const { trial, ...fields } of unanswered) {
    for (const [name, value] of Object.entries(fields)) body.append(name, value);
  }
  const { next, refused } = await send(body, () => unanswered.includes(own));
  if (!unanswered.includes(own)) return; // a later answer has overtaken this one

  const goesOn = !refused && next.dataset.page === "game";
  const lost = goesOn ? [] : unanswered.filter((other) => other.trial >= next.dataset.trial);
  unanswered = goesOn ? unanswered.filter((other) => other.trial > trial) : [];
  show(next);
  if (lost.length > (refused ? 1 : 0)) {
    say(`${find("message")?.textContent} What you entered after that did not count.`.trim());
  }
  if (refused && box && lost.length && !box.value) {
    box.value = lost[0].choice;
    box.select();
  }
}

// A reload goes straight back to the game only in the tab that was playing it just now.
function remember() {
  if (main.dataset.page === "whose") return;
  const game = main.dataset.trial ? main.dataset.game : null;
  sessionStorage.setItem(location.pathname, JSON.stringify({ game, at: Date.now() }));
}

function wasJustHere() {
  const how = performance.getEntriesByType("navigation")[0]?.type;
  const { game, at } = JSON.parse(sessionStorage.getItem(location.pathname)) ?? {};
  return how !== "navigate" && game === main.dataset.game && Date.now() - at < RELOAD_MS;
}

// A page that has been left open asks whose game it is, unless that would wipe typed answers.
setInterval(() => {
  const isPersonal = main.dataset.trial && main.dataset.page !== "whose";
  const typed = [...main.querySelectorAll("#answer :is(textarea, .number, :checked)")];
  const isBusy = unanswered.length || typed.some((field) => field.value);
  if (isPersonal && !isBusy && Date.now() - lastActive > AWAY_MS) step({ step: "ask" });
}, 1000);
for (const type of ["keydown", "click", "input", "scroll"]) {
  document.addEventListener(type, () => (lastActive = Date.now()));
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.id !== "choose") return step(new FormData(event.target));
  if (!stepping) choose(find("amount")?.value ?? event.submitter.value);
});

document.addEventListener("beforeinput", ({ target }) => {
  if (target.id !== "amount") return;
  const replacesAll = target.selectionEnd - target.selectionStart === target.value.length;
  if (replacesAll) typingBeganEarly = isEarly();
});

// The second half of a double click must not play the next trial, or answer the next page.
// Within a page, every tap counts, as every key press does.
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button || event.detail === 0) return; // a key
  const since = event.timeStamp - lastClick.at;
  const near = Math.hypot(event.x - lastClick.x, event.y - lastClick.y) < 30;
  const isTap = event.pointerType === "touch";
  const mayBeSecond = event.detail > 1 || (isTap && near);
  const doubled = !isTap && button === lastClick.button && since < DOUBLE_CLICK_MS;
  const stray = main !== lastClick.main && since < SETTLE_MS;
  if (mayBeSecond && (doubled || stray)) {
    event.preventDefault();
    if (find("choose")) say("A double click counts once.");
  } else {
    lastClick = { button, main, at: event.timeStamp, x: event.x, y: event.y };
  }
});

// The letter or digit printed on a key. Layouts that type another sign there go by its place.
function nameOf({ key, code }) {
  if (/^[a-z0-9]$/i.test(key)) return key.toUpperCase();
  if (key.length === 1 && /^Digit/.test(code)) return code.at(-1);
  return /^\p{L}$/u.test(key) && /^Key/.test(code) ? code.at(-1) : null;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (stepping && event.key.length === 1) typedAhead += event.key;
  if (stepping && typedAhead && event.key === "Enter") typedAhead += " ";
  const button = [...main.querySelectorAll("[aria-keyshortcuts]")].find((choice) =>
    choice.getAttribute("aria-keyshortcuts").split(" ").includes(nameOf(event)),
  );
  if (button || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (button && !event.repeat) button.click();
});

// The back button can revive a page from memory, as it was.
addEventListener("pageshow", (event) => event.persisted && location.reload());

if (find("resume") && !main.querySelector("[data-in-doubt]") && wasJustHere()) {
  step({ step: "resume" });
} else {
  remember();
}
find("amount")?.focus();
