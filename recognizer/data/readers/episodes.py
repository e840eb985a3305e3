"""The 1996 and 1997 Hub-4 formats and UTF, which say the same things with different tags.

A turn is cut where a background starts or stops, and around what is overlapped or marked as not to be scored.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from recognizer.data.readers.annotations import Annotation, Request, Span, excluded, labels
from recognizer.data.readers.broadcasts import gaps, past_odd_stories, without_overlaps
from recognizer.data.readers.sgml import Tag, tags
from scoring.formats.stm import Turn
from scoring.labels import condition_of_factors
from scoring.text.conventions import from_ldc

Speakers = Mapping[str, Mapping[str, str]]  # attributes, by name in lower case
_IN_TEXT = {"fragment": "-", "hyphen": " ", "separator": " ", "nonlexeme": "%", "acronym": "_", "nonspeech": "{"}
_IN_TEXT |= {"acousticnoise": "[", "unclear": " (( ", "/unclear": " )) ", "foreign": " (( ", "/foreign": " )) "}
_SILENT = {"time", "sync", "wtime", "aside", "enamex", "timex", "numex", "nomex", "expand", "comment", "contraction"}
_SILENT |= {"pname", "mispronounced", "misspelling", "idiosyncratic", "period", "qmark", "comma", "recording_change"}
_SILENT |= {"bn_episode_trans", "conversation_trans", "episode", "utf", "section", "overlap", "noscore"}


def read_episodes(request: Request, speakers: Speakers | None = None) -> Iterator[Annotation]:
    """`speakers` is for the format whose turns do not give their speakers' sex and dialect."""
    unknown_tags: set[str] = set()

    def read(file: Path, text: str) -> Annotation:
        episode = _Episode(file.stem, speakers)
        for tag in tags(text, file):
            episode.take(tag)
        unknown_tags.update(episode.unknown_tags)
        return episode.transcript(file)

    for file in request.files_that_start(r"<(episode|utf)\s"):
        yield past_odd_stories(partial(read, file), request.text(file), request.notes)
    if unknown_tags:
        request.notes.append(f"These tags are not known, and were passed over: {', '.join(sorted(unknown_tags))}.")


@dataclass
class _Episode:
    """The state of reading one file, a tag at a time."""

    recording: str
    speakers: Speakers | None
    turns: list[Turn] = field(default_factory=list)
    sections: list[Span] = field(default_factory=list)  # those that have turns
    background: set[str] = field(default_factory=set)
    unknown_tags: set[str] = field(default_factory=set)
    root: Tag | None = None
    section: Tag | None = None
    turn: Tag | None = None
    unscored: Tag | None = None
    has_conditions: bool = False
    start: float = 0.0  # of the part of the turn that is being read
    text: str = ""  # of that part
    expansion: str = ""  # of the next word

    def take(self, tag: Tag) -> None:
        name = re.sub("^b_", "", re.sub("^e_", "/", tag.name))
        if name in ("episode", "utf"):
            if self.root or self.turns:
                raise tag.error(f"a second <{name}> starts here; keep each in a file of its own")
            self.root = tag
            self.recording = re.sub(r"\.[a-z]\w{1,3}$", "", tag.get("filename", "audio_filename")) or self.recording
        elif name in ("/episode", "/utf", "/section", "section", "turn", "segment") and self.turn:
            raise self.turn.error(f"this <{self.turn.name}> is never closed")
        elif name in ("/episode", "/utf"):
            self.root = None
        elif name in ("section", "/section"):
            self.section = tag if name == "section" else None
        elif name in ("turn", "segment"):
            self._open(tag)
        elif name == "background":
            self._change_background(tag)
        elif self.turn:
            self._inside_turn(name, tag, self.turn)
        elif name in ("/turn", "/segment"):
            raise tag.error(f"<{name}> closes nothing")
        elif words := tag.text.strip():
            line = tag.line + tag.text[: tag.text.index(words)].count("\n")
            raise tag._replace(line=line).error(f"these words are in no turn: {words.splitlines()[0][:40]}")

    def transcript(self, file: Path) -> Annotation:
        if unclosed := self.turn or self.root:
            raise unclosed.error(f"this <{unclosed.name}> is never closed; is the file cut short?")
        turns = without_overlaps(self.turns)
        turns += list(gaps(turns, self.sections, "fx" if self.has_conditions else ""))
        return Annotation(file, turns, covered=self.sections or None)

    def _open(self, tag: Tag) -> None:
        self.turn, self.start, self.text = tag, tag.span()[0], ""
        if self.section and self.section.span() not in self.sections[-1:]:
            self.sections.append(self.section.span())

    def _inside_turn(self, name: str, tag: Tag, turn: Tag) -> None:
        if not name:
            self.text += _expanded(tag.text, self.expansion)
            self.expansion = "" if tag.text.strip() else self.expansion
        elif name in _IN_TEXT:
            self.text += _IN_TEXT[name]
        elif name == "contraction":
            self.expansion = tag.need("e_form")
        elif name in ("overlap", "noscore") and not self.unscored:
            self.unscored = tag if tag.get("starttime", "s_time") else turn  # with no times, none of the turn is safe
            self._cut(turn, self.unscored.span()[0])
        elif self.unscored and self.unscored is not turn and name == "/" + self.unscored.name.removeprefix("b_"):
            self._cut(turn, self.unscored.span()[1], is_scored=False)
            self.unscored = None
        elif name in ("/turn", "/segment"):
            if self.unscored is turn:
                self.start = turn.span()[0]
            self._cut(turn, turn.span()[1], is_scored=not self.unscored)
            self.turn = self.unscored = None
        elif name.lstrip("/") not in _SILENT:
            self.unknown_tags.add(name.lstrip("/"))

    def _change_background(self, tag: Tag) -> None:
        time = tag.time("time", "starttime")
        kind = tag.choice("type", "music", "speech", "other") or tag.need("type")
        level = tag.choice("level", "off", "low", "high") or tag.need("level")
        after = self.background - {kind} if level == "off" else self.background | {kind}
        if self.turn and not self.unscored and after != self.background:
            self._cut(self.turn, time)
        self.background = after

    def _cut(self, turn: Tag, time: float, is_scored: bool = True) -> None:
        """End the part of the turn that is being read. Words that would have no time wait for the next part."""
        channel, words, last = turn.get("channel").lower() or "1", from_ldc(self.text), turn.span()[1]
        start, self.start = self.start, min(max(time, self.start), last)
        if start == self.start and start < last:
            return
        self.text = ""
        if not is_scored:
            if start < self.start:
                self.turns.append(excluded(self.recording, channel, start, self.start))
        elif words and start == last and start > turn.span()[0]:
            raise turn.error(f"a time inside this <{turn.name}> is at or after its end, and words follow it")
        elif words:
            name = turn.need("speaker").lower()
            described = self._labels(turn, name)
            self.turns.append(Turn(self.recording, channel, name, start, self.start, described, words, turn.line))

    def _labels(self, turn: Tag, name: str) -> tuple[str, ...]:
        fidelity, mode = turn.choice("fidelity", "high", "medium", "low"), turn.choice("mode", "planned", "spontaneous")
        speaker = turn.attributes if self.speakers is None else {"dialect": "native", **self.speakers.get(name, {})}
        sex = speaker.get("spkrtype") or speaker.get("sex")
        if not (self.section and (fidelity or mode)):
            return labels(sex=sex)
        self.has_conditions = True
        is_native = speaker.get("dialect", "").lower() == "native"
        return labels(condition_of_factors(is_native, fidelity, mode, self.background), sex)


def _expanded(text: str, form: str) -> str:
    """Text with its first word written out by a form such as `[we=>we]['re=>are]`."""
    if not form or not text.strip():
        return text
    blank, word, rest = re.split(r"(\S+)", text, maxsplit=1)
    done = ""
    for short, long in re.findall(r"\[([^\[\]]+?)=>([^\[\]]*)\]", form):
        if match := re.search(re.escape(short), word, re.IGNORECASE):
            done, word = f"{done}{word[: match.start()]}{long} ", word[match.end() :]
    return blank + done + word + rest
