// Sorting tables. Fitting figures to the screen, saving them, and following their links.

const PNG_SCALE = 600 / 96; // dots an inch, over those of CSS
const narrowScreen = matchMedia("(max-width: 700px)");

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const column = heading.cellIndex;
  const rising = heading.ariaSort ? heading.ariaSort === "descending" : column === 0;
  const number = (row) => parseFloat(row.cells[column].firstChild?.textContent);
  const name = (row) => row.cells[0].textContent;
  const order = (row, other) =>
    column ? number(row) - number(other) : name(row).localeCompare(name(other), "en", { numeric: true });
  const blank = (row) => column > 0 && Number.isNaN(number(row));
  const sign = rising ? 1 : -1;
  body.append(...[...body.rows].sort((row, other) => blank(row) - blank(other) || sign * order(row, other) || 0));
  for (const cell of heading.parentElement.cells) cell.ariaSort = null;
  heading.ariaSort = rising ? "ascending" : "descending";
}

// Each figure is drawn twice: to span the page, and for a paper's column or a telephone.
function fitFigures() {
  for (const figure of document.querySelectorAll("figure")) {
    figure.drawings ??= { wide: figure.querySelector("svg"), column: figure.querySelector("template").content.firstChild };
    const drawing = figure.drawings[narrowScreen.matches ? "column" : "wide"];
    if (!drawing.isConnected) figure.querySelector("svg").replaceWith(drawing);
    if (!drawing.querySelector("a[tabindex]")) rove(drawing, "a");
  }
}

async function save(figure, { save: kind, size }) {
  const svg = figure.drawings[size].cloneNode(true);
  for (const link of svg.querySelectorAll("a")) link.replaceWith(...link.childNodes);
  let blob = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  if (kind === "png") {
    const image = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
    await image.decode();
    const canvas = Object.assign(element("canvas"), { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    blob = await new Promise((resolve) => canvas.toBlob(resolve));
  }
  const download = `${figure.dataset.name}${size === "wide" ? "-wide" : ""}.${kind}`;
  Object.assign(element("a"), { href: URL.createObjectURL(blob), download }).click();
}

// What a link in a figure stands for: a bar of a timeline, or a confusion of two phones.
function linkAt(target) {
  const [kind, ...parts] = target.closest?.("svg a")?.href.baseVal.split("-") ?? [];
  if (kind === "#turn") {
    const { turns, unit } = dataOf(parts[0]);
    const turn = turns[parts[1]];
    const tip = [[turn.speaker, ...turn.labels].join(" · "), whereSpoken(turn), summary([turn], unit)].join("\n");
    return { system: parts[0], turn: turn.id, from: Number(parts[2]), tip };
  }
  const phones = `${parts[0]} → ${parts[1] || "*"}`;
  return kind ? { phones, tip: `${phones}, ${counted(shared.phones[phones].length, "time")}` } : null;
}

function showTip(target, left, top) {
  const [link, tip] = [linkAt(target), byId("tip")];
  tip.hidden = !link;
  if (!link) return;
  tip.textContent = target.closest("a").ariaLabel = link.tip;
  tip.style.left = `${Math.max(Math.min(left + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${top + 14}px`;
}

document.addEventListener("mousemove", ({ target, clientX, clientY }) => showTip(target, clientX, clientY));
document.addEventListener("focusin", ({ target }) => {
  const { left, bottom } = target.getBoundingClientRect();
  showTip(target, left, bottom);
});
document.addEventListener("click", ({ target }) => {
  if (target.dataset.save) save(target.closest("figure"), target.dataset);
  else if (target.closest(".sortable thead th")) sortBy(target.closest("th"));
});
narrowScreen.onchange = fitFigures;
fitFigures();
