// The systems, the filters and the reader's place, kept in the address so that Back, reload and links work.
//
// A place has the `turn` that the list starts from, and either the section that the reader is `at`, or the word of
// that turn to read `from`. `top` is how far down the window that was, in pixels; it stays out of the address.

const FILTERS = ["condition", "speaker", "error", "word", "phones", "differ", "order"];
const MENUS = ["system", "against"];
let isTyping = false; // so that a word is one step back, and not one for each letter
let scrollTimer;

const topOf = (node) => node.getBoundingClientRect().top;
const underMenu = () => document.querySelector("nav").offsetHeight + 12;

function here() {
  const isInView = (node) => node?.getBoundingClientRect().bottom > underMenu() + 1;
  const box = topOf(byId("turns")) <= underMenu() + 1 && [...byId("turns").children].find(({ steps }) => isInView(steps));
  if (box) {
    const column = topOf(box) < 0 && box.columns.find(({ drawing }) => isInView(drawing));
    return { turn: box.turn.id, from: column?.word, top: topOf(column?.word ? drawingAt(box, column.word) : box) };
  }
  const section = [...document.querySelectorAll("main > section")].find(isInView);
  const turn = drawn[0] ? matching[drawn[0]][0].id : undefined;
  const { id } = scrollY && section ? section : byId("top");
  return { at: id, turn, top: topOf(byId(id)) };
}

function remember(place, method = "replaceState") {
  const menus = MENUS.map((id) => [id, byId(id).selectedIndex > 0 && byId(id).selectedOptions[0].textContent]);
  const values = [...menus, ...FILTERS.map((name) => [name, filters[name].value])];
  values.push(["turn", place.turn], ["from", place.from], ["at", place.at]);
  history[method]({ top: place.top }, "", `#${new URLSearchParams(values.filter(([, value]) => value))}`);
}

// Scroll to a place that is on the page, and return what stands there.
function scrollToPlace({ at, turn, from, top }) {
  const box = turn && byId("turns").firstChild;
  const target = byId(at) || (box && from && drawingAt(box, from)) || box || byId("top");
  scrollBy(0, topOf(target) - (top ?? underMenu()));
  return target;
}

function show(place) {
  chooseSystems();
  filter();
  drawFrom(place.turn);
  return scrollToPlace(place);
}

// Take a step that Back undoes. `change` sets the controls. The keyboard follows the eye.
function jump(place, change) {
  remember(here());
  change?.();
  const target = change ? show(place) : scrollToPlace(place);
  if (!target.hasAttribute("tabindex")) target.tabIndex = -1;
  target.focus({ preventScroll: true });
  isTyping = false;
  remember(place, "pushState");
}

function setSystem(system) {
  if (byId("against").value === system) byId("against").value = byId("system").dataset.shown;
  byId("system").value = byId("system").dataset.shown = system;
}

function restore() {
  const values = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : `at=${location.hash.slice(1)}`);
  const missing = [];
  const choose = (select, wanted, property) => {
    const index = [...select.options].findIndex((option) => option[property] === wanted);
    if (wanted && index < 0) missing.push(wanted);
    select.selectedIndex = Math.max(index, 0);
  };
  for (const id of MENUS) choose(byId(id), values.get(id), "textContent");
  byId("system").dataset.shown = byId("system").value;
  chooseSystems();
  for (const name of FILTERS) {
    if (filters[name].options) choose(filters[name], values.get(name), "value");
    else filters[name].value = values.get(name) ?? "";
  }
  isTyping = false;
  show({ at: values.get("at"), turn: values.get("turn"), from: Number(values.get("from")), top: history.state?.top });
  say(missing.length ? `The link asks for ${missing.join(" and ")}, which this report does not have.` : "");
}

function showOnly(name, value) {
  jump({ at: "alignments" }, () => {
    byId("filters").reset();
    filters[name].value = value;
  });
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const link = linkAt(target);
  if (link || target.matches("nav a")) event.preventDefault();
  if (link?.turn) {
    jump({ turn: link.turn, from: link.from, at: link.from ? null : "alignments" }, () => {
      byId("filters").reset();
      setSystem(link.system);
    });
    byId("turns").firstChild.classList.add("chosen");
  } else if (link) showOnly("phones", link.phones);
  else if (target.dataset.filter) showOnly(target.dataset.filter, target.dataset.value);
  else if (target.matches("nav a")) {
    byId("links").hidePopover();
    jump({ at: target.hash.slice(1), turn: drawn[0] ? matching[drawn[0]][0].id : null });
  }
});

for (const id of MENUS) {
  byId(id).onchange = () => {
    const place = here();
    setSystem(byId("system").value);
    show(place);
    remember(place, "pushState");
  };
}

function refilter(isWord) {
  const place = { at: "alignments", top: topOf(byId("alignments")) };
  show(place);
  remember(place, isWord && isTyping ? "replaceState" : "pushState");
  isTyping = isWord;
}

byId("filters").onsubmit = (event) => event.preventDefault();
byId("filters").oninput = ({ target }) => FILTERS.includes(target.name) && refilter(target.name === "word");
byId("clear").onclick = () => {
  byId("filters").reset();
  refilter(false);
};
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(() => remember(here()), 150);
});
addEventListener("popstate", restore);
history.scrollRestoration = "manual";
restore();
