// Playing a turn, and finding its audio.

const MARGIN = 0.15; // seconds played before a clicked word
const player = byId("player");
const chosenFiles = new Map(); // the addresses of the files that the reader chose, by the name that they matched
const seekable = new Map(); // for each link to a server, the promise of an address that can be played from anywhere
let playing;

const namesOf = ({ recording, name }) => [`${recording}.${name}`, recording].map((text) => text.normalize().toLowerCase());
const audioOf = (channel) => namesOf(channel).map((name) => chosenFiles.get(name)).find(Boolean) ?? channel.link;

// A browser seeks by asking for a range of bytes. Where the server ignores that, the whole file is kept in memory.
async function download(link) {
  const response = await fetch(link, { headers: { Range: "bytes=0-0" } });
  if (!response.ok) throw new Error(response.statusText);
  return response.status === 206 ? link : URL.createObjectURL(await response.blob());
}

async function addressOf(channel) {
  const link = audioOf(channel);
  if (!new URL(link, location).protocol.startsWith("http")) return link;
  if (!seekable.has(link)) {
    say(`Loading the audio of ${channel.recording}…`);
    seekable.set(link, download(link));
    seekable.get(link).then(() => say(""), () => seekable.delete(link));
  }
  return seekable.get(link);
}

function makePlayable(box) {
  const button = Object.assign(element("button", "play"), { title: "Play or stop this turn" });
  button.onclick = () => (playing?.box === box ? stop() : play(box, box.turn.span[0]));
  box.steps.onclick = box.steps.onkeydown = (event) => {
    const column = event.target.closest(".step")?.column;
    if (!column || (event.key && !["Enter", " "].includes(event.key))) return;
    event.preventDefault();
    // A deleted word has no time of its own, so it takes that of the last word heard before it.
    const timed = box.columns.slice(0, box.columns.indexOf(column) + 1).findLast(({ start }) => start !== null);
    play(box, Math.max((timed ? timed.start / 100 : box.turn.span[0]) - MARGIN, 0));
  };
  box.classList.add("playable");
  box.firstChild.prepend(button);
}

async function play(box, from) {
  stop();
  say("");
  const { channel, span } = box.turn;
  const attempt = (playing = { box, end: Math.max(span[1], from + 1) });
  box.classList.add("playing");
  try {
    const address = await addressOf(channel);
    if (playing !== attempt) return; // another click took over
    if (player.getAttribute("src") !== address || player.error) player.src = address;
    player.currentTime = from;
    await player.play();
    if (playing !== attempt) return;
    if (player.duration > from) return follow();
    say(`The audio of ${channel.recording} ends at ${clock(player.duration)}, before this turn. Is it the right file?`);
  } catch {
    if (playing !== attempt) return;
    const where = location.protocol === "file:" ? "is missing" : "is not in the folder that is served";
    say(`The audio of ${channel.recording} ${where}, or this browser cannot play it. “Find audio…” lets you choose it.`);
  }
  stop();
}

function stop() {
  player.pause();
  clearTimeout(playing?.timer);
  playing?.box.classList.remove("playing");
  playing?.box.querySelector(".now")?.classList.remove("now");
  playing = null;
}

// Mark the word that is sounding, and stop at the end of the turn.
function follow() {
  const { box, end } = playing;
  if (player.ended || player.currentTime >= end) return stop();
  box.querySelector(".now")?.classList.remove("now");
  box.columns.findLast(({ start }) => start !== null && start <= 100 * player.currentTime)?.drawing?.classList.add("now");
  playing.timer = setTimeout(follow, 30);
}

// Match files to recordings by name, or else by their name less what marks a copy, and return what became of each.
function matchFiles(files) {
  const channels = [...byId("system").options].flatMap(({ value }) => dataOf(value).channels);
  const wanted = new Set(channels.flatMap(namesOf));
  const endings = byId("files").accept.split(","); // by type would not do: Linux takes .stm for a format of music
  const audio = files.filter(({ name }) => endings.some((ending) => name.toLowerCase().endsWith(ending)));
  const matched = new Map();
  for (const mark of [/$^/, /(\s*\(\d+\)|[\s-]+copy(\s\d+)?)+$/]) {
    for (const file of audio) {
      const name = file.name.normalize().toLowerCase().replace(/\.[^.]*$/, "").replace(mark, "").replace(/\s/g, "_");
      if (wanted.has(name) && !matched.has(name) && ![...matched.values()].includes(file)) matched.set(name, file);
    }
  }
  for (const [name, file] of matched) chosenFiles.set(name, URL.createObjectURL(file));
  const unmatched = channels.filter((channel) => !namesOf(channel).some((name) => chosenFiles.has(name)));
  return {
    "Matched": [...matched].map(([name, file]) => `${file.name} to ${name}`),
    "Not matched to a recording": audio.filter((file) => ![...matched.values()].includes(file)).map(({ name }) => name),
    "Not audio that a browser plays": files.filter((file) => !audio.includes(file)).map(({ name }) => name),
    "No file chosen for": [...new Set(unmatched.map(({ recording }) => recording))],
  };
}

byId("files").onchange = ({ target }) => {
  const few = (names) => names.slice(0, 8).join(", ") + (names.length > 8 ? ` and ${names.length - 8} more` : "");
  const outcomes = Object.entries(matchFiles([...target.files])).filter(([, names]) => names.length);
  byId("matched").textContent = outcomes.map(([outcome, names]) => `${outcome}: ${few(names)}.`).join(" ");
  target.value = "";
  say("");
  show(here());
};
byId("message").onclick = () => say("");
document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  stop();
  say("");
});
