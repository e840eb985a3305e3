"""One hypothesis beside its reference: which words are to be aligned with which, whatever the two formats."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from scoring.alignment.align import Pair
from scoring.alignment.pairing import (
    Paired,
    by_channel,
    match_channels,
    match_utterances,
    pair_turns,
    pair_words,
    place_and_time,
    speaker_in_id,
    turn_pairs,
)
from scoring.alignment.rules import Rules
from scoring.alignment.sharing import share_out
from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.formats.passages import joined
from scoring.formats.stm import Turn
from scoring.inputs import Transcripts
from scoring.names import without_path
from scoring.regions import Regions
from scoring.results import Result
from scoring.sides import as_turns, as_utterances, as_words, by_recording, in_form, is_timed, names_speakers, words_of
from scoring.speakers.cpwer import cp_word_errors
from scoring.text.forms import Form

_UNCOVERED = "the UEM covers none of the reference; compare their recordings, channels and times"


def _plain(words: Iterable[Word]) -> str:
    return " ".join(word.text for word in words)


@dataclass
class Comparison:
    said: Transcripts
    heard: Transcripts
    said_form: Form
    heard_form: Form
    rules: Rules
    regions: Regions | None = None
    guessed_times: bool = False  # the hypothesis is a CTM whose times cannot be relied on
    notes: list[str] = field(default_factory=list)  # for the user: what had to be assumed or left out

    @property
    def _has_times(self) -> bool:
        """Whether the hypothesis's words, in their form, have at least rough times."""
        return self.heard_form.keeps_times and bool(self.heard.words or is_timed(self.heard.as_passages()))

    def paired(self, speakers: Mapping[str, str] | None) -> Paired:
        """speakers: each utterance's, for a reference without times."""
        said, heard = self.said, self.heard
        if self.rules.by_time and not (said.words and (heard.words or not heard.names())):
            path = heard.path if said.words else said.path
            raise InputError("alignment by time needs a time for each word of both sides, so a CTM", path)
        if said.words:
            pairs, missing = self._by_channel()
        elif said.stm.turns or is_timed(said.passages):
            pairs, missing = self._by_turn()
        elif self.regions:
            raise InputError("a UEM needs a reference with times, such as an STM or a CTM", said.path)
        else:
            return self._by_utterance(speakers)
        silent = {passage.recording for passage in heard.passages} | {utterance.id for utterance in heard.utterances}
        return Paired(pairs, [name for name in missing if name not in silent])

    def _by_utterance(self, speakers: Mapping[str, str] | None) -> Paired:
        references = sorted(as_utterances(self.said, self.said_form))
        heard: Mapping[str, str | list[Word]]
        if self.heard.words and self._has_times:
            words = by_recording(self.heard.words)
            heard = {name: self.heard_form.words(words.get(name, [])) for name in self.heard.names()}
            nothing: str | list[Word] = []
        else:
            utterances = as_utterances(self.heard, self.heard_form)
            heard, nothing = match_utterances(references, replace(self.heard, utterances=utterances)), ""
        speaker_of = self._speaker_finder(speakers)
        pairs = [Pair(text, heard.get(name, nothing), name, speaker_of(name)) for name, text, _ in references]
        return Paired(pairs, [pair.id for pair in pairs if pair.id not in heard])

    def _speaker_finder(self, speakers: Mapping[str, str] | None) -> Callable[[str], str]:
        if speakers is not None:
            return speakers.__getitem__
        if not self.said.passages:
            return speaker_in_id
        named = {name: {p.speaker for p in listed} for name, listed in by_recording(self.said.passages).items()}
        return lambda name: (len(named[name]) == 1 and min(named[name])) or speaker_in_id(without_path(name))

    def _scored_turns(self) -> tuple[list[Turn], int]:
        """The reference's turns in their form, and how many the UEM cuts."""
        turns = as_turns(self.said, self.said_form)
        turns, cut = self.regions.restrict(turns) if self.regions else (turns, 0)
        return in_form(turns, self.said_form), cut

    def _in_regions(self, words: Iterable[Word], exact: bool) -> list[Word]:
        """A word with no exact time stays if its channel is scored; sharing out then settles where it belongs."""
        return list(filter(self.regions.holds if exact else self.regions.covers, words) if self.regions else words)

    def _heard_words(self, in_channels: bool) -> Transcripts:
        """The hypothesis as words in their form. They are not sorted again, which could part the halves of a word."""
        words = as_words(self.heard, self.heard_form)
        if not in_channels:
            words = [word._replace(channel="") if word.channel else word for word in words]
        elif self.heard.words:
            words.sort(key=place_and_time)
        else:
            words = [word for listed in by_channel(words, list).values() for word in listed]
        return replace(self.heard, words=self.heard_form.words(self._in_regions(words, bool(self.heard.words))))

    def _both_have_channels(self) -> bool:
        return (
            all(passage.channel for passage in self.said.passages)
            and not self.heard.utterances
            and all(passage.channel for passage in self.heard.passages if passage.text)
        )

    def _by_turn(self) -> Paired:
        turns, cut = self._scored_turns()
        if self.regions and all(turn.ignored for turn in turns):
            raise InputError("the UEM holds no whole turn of the reference" if cut else _UNCOVERED, self.said.path)
        if cut:
            self.notes.append(f"Turns that the UEM cuts, and that are therefore not scored: {cut}")
        in_channels = self._both_have_channels()
        heard = self._heard_words(in_channels)
        exact = self.said.stm.turns and self.heard.words and self._has_times and not self.guessed_times
        if exact or not heard.words:
            return pair_turns(turns, heard, list)
        if self.said.stm.turns and self.heard_form.keeps_times:
            self.notes.append("The words have no exact times, so alignment shared them out to the turns.")
        channels: dict[tuple[str, str], list[Turn]] = {}
        for turn in turns:
            channels.setdefault((turn.recording, turn.channel if in_channels else ""), []).append(turn)
        words, missing = match_channels(channels, heard, list)
        shares: list[tuple[Turn, str | list[Word]]] = []
        timed = self._has_times
        for channel, listed in channels.items():
            listed.sort(key=lambda turn: turn.start)
            shared = share_out(listed, words[channel], timed, self.rules, heard.path)
            shares += zip(listed, shared if timed else map(_plain, shared), strict=True)
        return Paired(turn_pairs(shares), missing)

    def _by_channel(self) -> Paired:
        """sclite cuts two CTMs where both are silent, which parts words that belong together if the clocks differ."""
        in_channels = self._both_have_channels()
        said = self.said.words if in_channels else [word._replace(channel="") for word in self.said.words]
        said = self.said_form.words(self._in_regions(sorted(said, key=place_and_time), exact=True))
        if self.regions and not said:
            raise InputError(_UNCOVERED, self.said.path)
        if self.regions and self.heard.names() and not self.heard.words:
            raise InputError(
                "with a UEM, a CTM reference needs a time for each word of the hypothesis", self.heard.path
            )
        heard = self._heard_words(in_channels)
        if self.rules.by_time:
            return pair_words(said, heard, list)
        channels = by_channel(said, list)
        words, missing = match_channels(channels, heard, list)
        pairs = []
        for channel, listed in channels.items():
            name = "-".join(filter(None, channel))
            share = words[channel] if self._has_times else _plain(words[channel])
            pairs.append(Pair(listed, share, f"{name}-0000", name, *channel))
        return Paired(pairs, missing)

    def attributed(self, name: str) -> Result | None:
        """The speaker-attributed word errors, if both sides say who spoke."""
        if not names_speakers(self.said) or not names_speakers(self.heard):
            return None
        said, _ = self._scored_turns()
        if not self._has_times and any(turn.ignored for turn in said):
            return None  # nothing says which words to leave out
        heard = []
        for passages in by_recording(self.heard.as_passages()).values():
            for passage in joined(passage for passage in passages if passage.text):
                words = self._in_regions(words_of(self.heard, [passage], self.heard_form), exact=True)
                heard += [
                    Turn(passage.recording, passage.channel, passage.speaker, word.start, word.end, (), word.text)
                    for word in self.heard_form.words(words)
                ]
        return cp_word_errors(said, heard, replace(self.rules, by_time=False), name, self.heard.path)
