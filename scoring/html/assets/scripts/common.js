// What the page's scripts share. They are joined into one, and a transcript's text only enters through textContent.
"use strict";

const byId = (id) => document.getElementById(id);
const shared = JSON.parse(byId("shared").textContent);
const parsed = new Map();

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function say(text) {
  Object.assign(byId("message"), { textContent: text, hidden: !text });
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

const counted = (number, noun, plural = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

function summary(turns, unit) {
  const [words, errors] = ["words", "errors"].map((key) => turns.reduce((total, turn) => total + turn[key], 0));
  const rate = words ? `${((100 * errors) / words).toFixed(1)}%, ` : "";
  return `${rate}${counted(errors, "error")} in ${counted(words, unit)}`;
}

function whereSpoken(turn) {
  return turn.span ? `${turn.channel.recording} ${turn.channel.name} · ${turn.span.map(clock).join("–")}` : turn.id;
}

// One result's name, labels, channels and turns.
function dataOf(system) {
  if (!parsed.has(system)) {
    const data = JSON.parse(byId(`data-${system}`).textContent);
    for (const [number, turn] of data.turns.entries()) {
      const [words, errors] = ["I", "C"].map((other) => turn.edits.replaceAll(other, "").length);
      Object.assign(turn, { number, words, errors, channel: data.channels[turn.channel] });
    }
    parsed.set(system, data);
  }
  return parsed.get(system);
}

// Make many items one stop of the Tab key. The arrows, Home and End move among them.
function rove(container, selector) {
  const items = () => [...container.querySelectorAll(selector)];
  const makeStop = (stop) => items().forEach((item) => (item.tabIndex = item === stop ? 0 : -1));
  makeStop(items()[0]);
  container.addEventListener("focusin", ({ target }) => target.matches(selector) && makeStop(target));
  container.addEventListener("keydown", (event) => {
    const [all, now] = [items(), items().indexOf(event.target)];
    const next = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: all.length - 1 }[event.key];
    if (now < 0 || next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    all[next]?.focus();
  });
}
