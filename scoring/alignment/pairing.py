"""Match a hypothesis to its reference: utterances by id, and timed words by recording, channel and midpoint."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from scoring.alignment.align import Pair
from scoring.alignment.silences import cut_at_silences
from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.formats.rttm import Span
from scoring.formats.stm import Turn
from scoring.formats.trn import Utterance
from scoring.formats.uem import Region
from scoring.inputs import Transcripts
from scoring.spelling import caseless

Channel = tuple[str, str]  # a recording and one of its channels
Order = Callable[[list[Word]], list[Word]]  # puts the words of one channel in the order that they were said
_OTHER_NAME = {"a": "1", "b": "2", "1": "a", "2": "b"}


class Paired(NamedTuple):
    pairs: list[Pair]
    missing: list[str]  # the recordings, channels or utterances that the hypothesis lacks


def one_spelling() -> Callable[[str], str]:
    """A function that gives a name as it was first spelled, whatever its letter case this time."""
    first: dict[str, str] = {}
    return lambda name: first.setdefault(caseless(name), name)


def place_and_time(word: Word) -> tuple[str, str, float]:
    """The key that sorts a CTM."""
    return word.recording.casefold(), word.channel.casefold(), word.start


def in_time_order[Timed: (Word, Turn, Region, Span)](records: list[Timed]) -> list[Timed]:
    return sorted(records, key=attrgetter("start"))


def by_channel[Timed: (Word, Turn, Region, Span)](
    records: Iterable[Timed], order: Callable[..., list] = in_time_order
) -> dict[Channel, list[Timed]]:
    """Records under their channels, which come in order of appearance."""
    channels: dict[Channel, list[Timed]] = {}
    for channel, run in groupby(records, attrgetter("recording", "channel")):
        channels.setdefault(channel, []).extend(run)
    return {channel: order(listed) for channel, listed in channels.items()}


def channel_finder(known: Collection[Channel]) -> Callable[[Channel], Channel | None]:
    """A function that finds a channel among `known`: as written, else in any letter case, else with A, B for 1, 2."""
    folded: dict[Channel, Channel | None] = {}
    for recording, channel in known:
        key = caseless(recording), caseless(channel)
        folded[key] = None if key in folded else (recording, channel)

    def find(wanted: Channel) -> Channel | None:
        if wanted in known:
            return wanted
        recording, channel = map(caseless, wanted)
        return folded.get((recording, channel)) or folded.get((recording, _OTHER_NAME.get(channel, channel)))

    return find


def _unknown(channel: Channel, known: Collection[Channel], hypothesis: Transcripts) -> InputError:
    recording, name = channel
    if others := [repr(other) for owner, other in known if owner.casefold() == recording.casefold()]:
        cause = f"the reference has no channel {name!r} for {recording!r}, only {' and '.join(others)}"
    else:
        cause = f"the reference has no recording {recording!r}; its first is {next(iter(known))[0]!r}"
    return InputError(cause, hypothesis.path, hypothesis.first_line(channel))


def match_channels(
    known: Collection[Channel], hypothesis: Transcripts, order: Order = in_time_order
) -> tuple[dict[Channel, list[Word]], list[str]]:
    """The words of each of the reference's channels, and the names of those that have none."""
    find = channel_finder(known)
    matched: dict[Channel, list[Word]] = {channel: [] for channel in known}
    for channel, words in by_channel(hypothesis.words, order).items():
        target = find(channel)
        if target is None or (matched[target] and matched[target][0].channel.casefold() != channel[1].casefold()):
            raise _unknown(channel if target != channel else matched[target][0][:2], known, hypothesis)
        matched[target] = in_time_order(matched[target] + words) if matched[target] else words
    heard = {recording for (recording, _), words in matched.items() if words}
    missing = (f"{r} channel {c}" if r in heard else r for (r, c), words in matched.items() if not words)
    return matched, list(dict.fromkeys(missing))


def midpoint(word: Word) -> float:
    """The middle of a word. Alternatives are placed by their latest word."""
    if word.branches:
        return max(midpoint(part) for branch in word.branches for part in branch)
    return word.start + word.duration / 2


def as_sclite_reads(time: float) -> float:
    """sclite reads an STM's times in single precision, which decides where a midpoint on a turn's very end goes."""
    return float(np.float32(time)) if time < 2**16 else time


def pair_turns(turns: Iterable[Turn], hypothesis: Transcripts, order: Order) -> Paired:
    """Give each word to the first turn that ends after its midpoint; the last turn takes what is left.

    So a word between two turns belongs to the second. An ignored turn is dropped with its words.
    """
    channels = by_channel(turns)
    heard, missing = match_channels(channels, hypothesis, order)
    shares = []
    for channel, in_order in channels.items():
        words, first = heard[channel], 0
        for turn in in_order:
            stop = len(words) if turn is in_order[-1] else first
            end = as_sclite_reads(turn.end)
            while stop < len(words) and midpoint(words[stop]) < end:
                stop += 1
            shares.append((turn, words[first:stop]))
            first = stop
    return Paired(turn_pairs(shares), missing)


def turn_pairs(shares: Iterable[tuple[Turn, str | Sequence[Word]]]) -> list[Pair]:
    """Each turn that is scored with what was heard in it, numbered within its speaker's."""
    speaker_of, numbers, pairs = one_spelling(), Counter[str](), []
    for turn, heard in shares:
        if not turn.ignored:
            speaker = speaker_of(turn.speaker)
            name = f"{speaker}-{numbers[speaker]:03d}"
            numbers[speaker] += 1
            place = turn.recording, turn.channel, turn.start, turn.end
            pairs.append(Pair(turn.text, heard, name, speaker, *place, turn.labels))
    return pairs


def pair_words(reference: Iterable[Word], hypothesis: Transcripts, order: Order) -> Paired:
    """Cut two CTMs into turns at the silences that they share. Each channel counts as a speaker."""
    channels = by_channel(reference, order)
    heard, missing = match_channels(channels, hypothesis, order)
    pairs = [
        Pair(*piece, f"{'-'.join(channel)}-{number:04d}", "-".join(channel), *channel)
        for channel, said in channels.items()
        for number, piece in enumerate(cut_at_silences(said, heard[channel]))
    ]
    return Paired(pairs, missing)


def speaker_in_id(name: str) -> str:
    """What an utterance id has before its first `-`, or else its first `_`, or else all of it."""
    return name.partition("-" if "-" in name else "_")[0] or name


def match_utterances(reference: Sequence[Utterance], hypothesis: Transcripts) -> dict[str, str]:
    """The hypothesis's texts, in its order, under the reference's ids: as written, or else in any letter case."""
    known = {utterance.id for utterance in reference}
    folded: dict[str, str | None] = {}
    texts: dict[str, str] = {}
    path = hypothesis.path
    for name, text, line in hypothesis.utterances:
        if name not in known and not folded:
            for other in known:
                folded[caseless(other)] = None if caseless(other) in folded else other
        target = name if name in known else folded.get(caseless(name))
        if target is None:
            raise InputError(f"the reference has no utterance {name!r}; its first is {reference[0].id!r}", path, line)
        if target in texts:
            raise InputError(f"the utterance {name!r} is given twice", path, line)
        texts[target] = text
    return texts
