// Filtering the turns and drawing them.

const STEPS_AT_ONCE = 2500; // words drawn before "Show more", so that a corpus of any size opens quickly
const filters = byId("filters").elements;
const DIFFERENCES = {
  any: (turn, rival) => turn.heard.split(" ").filter(Boolean).join() !== rival.heard.split(" ").filter(Boolean).join(),
  right: (turn, rival) => !turn.errors && rival.errors > 0,
  wrong: (turn, rival) => turn.errors > 0 && !rival.errors,
  better: (turn, rival) => turn.errors < rival.errors,
  worse: (turn, rival) => turn.errors > rival.errors,
};
const ORDERS = {
  worst: ([turn]) => turn.errors,
  apart: ([turn, rival = turn]) => Math.abs(turn.errors - rival.errors),
};
let systems; // the data of the chosen system, and of the one that it is set against
let matching; // for each turn that passes the filters, its versions: one from each of those systems
let matchesIn; // counts a column's matches, if a word or a phone is looked for
let drawn; // the first of `matching` that is on the page, and the first after those

function fill(select, choices) {
  const before = select.value;
  select.replaceChildren(new Option("All", ""), ...choices.map(([value, text]) => new Option(text, value)));
  select.value = choices.some(([value]) => value === before) ? before : "";
  select.disabled = !choices.length;
}

function chooseSystems() {
  const [system, against] = [byId("system").value, byId("against").value];
  for (const part of document.querySelectorAll("[data-system]")) part.hidden = part.dataset.system !== system;
  for (const option of byId("against").options) option.disabled = option.value === system;
  systems = (against && against !== system ? [system, against] : [system]).map(dataOf);
  const [{ name, labels, turns }, rival] = systems;
  const speakers = [...new Set(turns.map((turn) => turn.speaker))].sort();
  const differences = rival && {
    any: "Their words differ",
    right: `${name} right, ${rival.name} wrong`,
    wrong: `${rival.name} right, ${name} wrong`,
    better: `${name} has fewer errors`,
    worse: `${rival.name} has fewer errors`,
  };
  fill(filters.condition, labels.map(([label, heading]) => [label, `${label} ${heading}`]));
  fill(filters.speaker, speakers.map((speaker) => [speaker, speaker]));
  fill(filters.differ, Object.entries(differences ?? {}));
  byId("alignments").classList.toggle("comparing", Boolean(rival));
  const below = rival ? `then ${name}, then ${rival.name}` : "what was heard below";
  byId("key").textContent = `What was said is above, ${below}:`;
  byId("find").hidden = !turns.some((turn) => turn.span);
}

// The errors of each of the shown systems in some turns.
function scoresOf(turns) {
  const scores = systems.map(({ unit }, n) => summary(turns.map((versions) => versions[n]), unit));
  return scores.length > 1 ? scores.map((score, n) => `${systems[n].name} ${score}`).join("; ") : scores[0];
}

// Filtering

const plain = (word) => word.normalize().toLowerCase().replace(/^\((.+)\)$/, "$1").replace("’", "'");

// Nothing is written *. Mapping rules turn `uh` into `%hesitation`, which is found under either name.
function wordTest(term) {
  if (!term) return () => true;
  const spellings = ["*", "∗"].includes(term) ? ["", term] : [plain(term)];
  if (shared.hesitations.includes(plain(term))) spellings.push("%hesitation", `%${plain(term)}`);
  return (word) => spellings.includes(plain(word));
}

// The word box takes a word on either side, or what was said and what was heard, with or without an arrow.
function stepTest(text) {
  const terms = text.trim().split(/\s*(?:→|->)\s*|\s+/);
  const [isSaid, isHeard = isSaid] = terms.map(wordTest);
  if (terms.length === 1) return ({ said, heard }) => isSaid(said) || isSaid(heard);
  return ({ said, heard }) => terms.length === 2 && isSaid(said) && isHeard(heard);
}

function matchCounter() {
  const [text, phones, kinds] = [filters.word.value, filters.phones.value, filters.error.value.replace("none", "C")];
  if (!text.trim() && !phones) return null;
  const places = phones && Object.groupBy(shared.phones[phones], String);
  const fits = stepTest(text);
  return ({ steps, word }, turn) => {
    if (!steps.some((step) => step && fits(step) && (!kinds || kinds.includes(step.edit)))) return 0;
    return places ? (steps[0]?.said && places[[turn.number, word]]?.length) || 0 : 1;
  };
}

function filter() {
  const [condition, speaker, error, differ] = ["condition", "speaker", "error", "differ"].map((name) => filters[name].value);
  const [{ turns }, rival] = systems;
  const hasKind = (turn) => [...error].some((kind) => turn.edits.includes(kind));
  let matches = 0;
  matchesIn = matchCounter();
  matching = turns
    .filter((turn) => (!condition || turn.labels.includes(condition)) && (!speaker || turn.speaker === speaker))
    .map((turn) => (rival ? [turn, rival.turns[turn.number]] : [turn]))
    .filter((versions) => !error || (error === "none" ? versions.every((turn) => !turn.errors) : versions.some(hasKind)))
    .filter((versions) => !differ || DIFFERENCES[differ](...versions))
    .filter((versions) => {
      const before = matches;
      for (const column of matchesIn ? columnsOf(versions) : []) matches += matchesIn(column, versions[0]);
      return !matchesIn || matches > before;
    });
  const size = ORDERS[filters.order.value];
  if (size) matching.sort((first, second) => size(second) - size(first));
  const share = `${matching.length.toLocaleString("en")} of ${counted(turns.length, "turn")}`;
  const hint = matchesIn && !matches && "words are as they were scored, and mapping rules may respell or remove some";
  const count = matchesIn ? `${counted(matches, "match", "matches")} in ${share}` : share;
  byId("count").textContent = `${count}: ${hint || scoresOf(matching)}`;
}

// Drawing

// Start the list at a turn or, if the filters leave that out, at the next one that was spoken.
function drawFrom(id) {
  const number = systems[0].turns.find((turn) => turn.id === id)?.number ?? NaN;
  const first = matching.findIndex(([turn]) => (filters.order.value ? turn.number === number : turn.number >= number));
  drawn = [Math.max(first, 0), Math.max(first, 0)];
  stop();
  byId("turns").replaceChildren();
  drawMore(1);
}

// Add turns at the end, or with -1 at the start, and return the first that was added.
function drawMore(direction) {
  const boxes = [];
  for (let steps = 0; steps < STEPS_AT_ONCE && (direction > 0 ? drawn[1] < matching.length : drawn[0] > 0); ) {
    const versions = matching[direction > 0 ? drawn[1]++ : --drawn[0]];
    boxes.push(drawTurn(versions));
    steps += versions[0].edits.length + 25;
  }
  if (direction > 0) byId("turns").append(...boxes);
  else byId("turns").prepend(...boxes.toReversed());
  byId("earlier").hidden = !drawn[0];
  byId("more").hidden = drawn[1] === matching.length;
  return boxes[0];
}

function drawTurn(versions) {
  const [turn, rival] = versions;
  const [box, header, steps] = [element("article", "turn"), element("header"), element("div", "steps")];
  Object.assign(box, { turn, steps, columns: columnsOf(versions), tabIndex: -1, drawnSteps: 0 });
  header.append(element("b", "", turn.speaker), ...turn.labels.map((label) => element("span", "label", label)));
  header.append(element("span", "", whereSpoken(turn)), element("span", "score", scoresOf([versions])));
  box.append(header, steps);
  if (rival) {
    const names = ["said", ...systems.map(({ name }) => name)];
    steps.appendChild(element("span", "rows")).append(...names.map((name) => element("span", "", name)));
  }
  if (turn.span && audioOf(turn.channel)) makePlayable(box);
  drawSteps(box);
  if (box.matches(".playable")) rove(steps, ".step");
  return box;
}

function drawColumn(column, box) {
  const { steps, said } = column;
  const edits = steps.map((step) => step?.edit ?? "C");
  const drawing = element("span", steps.length > 1 ? "step" : `step ${edits[0]}`);
  drawing.append(element("span", "", said || (edits.includes("I") ? "∗" : "")));
  if (steps.length > 1 || edits[0] !== "C") {
    drawing.append(...steps.map((step, n) => element("span", edits[n], step?.heard || (edits[n] === "D" ? "∗" : ""))));
  }
  drawing.classList.toggle("found", matchesIn?.(column, box.turn) > 0);
  if (steps[0]?.confidence != null) drawing.title = `confidence ${steps[0].confidence}`;
  if (box.matches(".playable")) Object.assign(drawing, { role: "button", tabIndex: -1 });
  return (column.drawing = Object.assign(drawing, { column }));
}

function drawSteps(box) {
  box.querySelector(".rest")?.remove();
  const added = box.columns.slice(box.drawnSteps, box.drawnSteps + STEPS_AT_ONCE).map((column) => drawColumn(column, box));
  box.drawnSteps += added.length;
  box.steps.append(...added);
  if (box.drawnSteps < box.columns.length) {
    const text = `${counted(box.columns.length - box.drawnSteps, `more ${systems[0].unit}`)}…`;
    box.steps.appendChild(element("button", "link rest", text)).onclick = () => drawSteps(box).focus();
  }
  return added[0];
}

// The drawing of a word of a turn, by its number in the reference.
function drawingAt(box, word) {
  const column = box.columns.find((column) => column.word >= word);
  while (column && !column.drawing) drawSteps(box);
  return column?.drawing;
}

byId("more").onclick = () => drawMore(1).focus();
byId("earlier").onclick = () => drawMore(-1).focus();
