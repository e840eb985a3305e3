"""`score`: from a reference and a hypothesis to a Result, as NIST's evaluations did it."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import accumulate

from scoring.alignment.align import Pair, align
from scoring.alignment.pairing import (
    Channel,
    Paired,
    by_channel,
    channel_finder,
    match_utterances,
    midpoint,
    pair_turns,
    pair_words,
    place_and_time,
    speaker_in_id,
)
from scoring.alignment.rules import Characters, Rules
from scoring.collector import collector_paused
from scoring.files import InputError, StrPath
from scoring.formats.ctm import Word
from scoring.formats.glm import Glm
from scoring.formats.marks import check_parentheses
from scoring.formats.stm import IGNORE
from scoring.formats.uem import Region, read_uem
from scoring.inputs import Source, Transcripts, check_comparable, check_has_ids, load
from scoring.results import Result
from scoring.text.mapping import Mapper, load_glm
from scoring.text.normalise import any_reading, spoken_texts, spoken_words, unmarked, unmarked_words


@collector_paused()
def score(
    reference: Source,
    hypothesis: Source,
    glm: StrPath | Glm | None = None,
    *,
    normalise: bool = False,
    uem: StrPath | Iterable[Region] | None = None,
    speakers: StrPath | Mapping[str, str] | None = None,
    characters: Characters | None = None,
    case_sensitive: bool = False,
    by_time: bool = False,
    tags: bool = False,
    formats: tuple[str | None, str | None] = (None, None),
    name: str | None = None,
) -> Result:
    """Align a hypothesis with its reference. The reference may mark optional words and fragments.

    Each is a path, a list of records, or `{utterance id: text}`. An STM or CTM goes with a CTM; trn and Kaldi text go
    with each other. Whatever the hypothesis lacks counts as deleted, and is named in `Result.missing`.

    glm: mapping rules, or "english" for ours. With rules, hyphenated words are split too.
    normalise: first put both sides into spoken form, for cased, punctuated text with digits.
    uem: score only the turns and words whose midpoints lie in these regions.
    speakers: each utterance's speaker, or Kaldi's utt2spk. By default, what its id has before a `-`, or else a `_`.
    characters: align "all" characters, or only the "non-ascii" ones, which keeps English words in Mandarin whole.
    by_time: pair the words of two CTMs by their times instead of their spelling.
    tags: read `word;tag` as `word`.
    formats: "stm", "ctm", "trn" or "kaldi" for each file, where its extension and its lines leave doubt.
    """
    said, heard = load(reference, formats[0]), load(hypothesis, formats[1])
    check_comparable(said, heard)
    if formats[0] is None:
        check_has_ids(said)
    if by_time and said.format != "ctm":
        raise InputError("alignment by time needs a time for each reference word, so a CTM", said.path)
    if uem is not None and said.utterances:
        raise InputError("a UEM needs a reference with times, an STM or a CTM", said.path)
    for record in said.texts():
        check_parentheses(record.text, said.path, record.line)
    mapping = None if glm is None else load_glm(glm)
    for side, role in ((said, "ref"), (heard, "hyp")):
        kind = side.format if side.format in ("stm", "ctm") else "trn"
        _prepare(side, role, Mapper(mapping, (kind, role), upper=not case_sensitive), normalise)

    if said.utterances:
        paired = _pair_utterances(said, heard, speakers)
    else:
        if uem is not None:
            _restrict(said, heard, read_uem(uem) if isinstance(uem, str | os.PathLike) else list(uem))
        # The words were sorted before they were mapped. To sort again could come between the halves of a split word.
        if said.format == "ctm":
            paired = pair_words(said.words, heard, list)
        else:
            paired = pair_turns(said.stm.turns, heard, list)
    rules = Rules(tags=tags, case_sensitive=case_sensitive, characters=characters, by_time=by_time)
    name = str(heard.path or "hypothesis") if name is None else name
    unit = "character" if characters else "word"
    turns = align(paired.pairs, rules, heard.path)
    return Result(turns, name, said.stm.labels, said.stm.categories, paired.missing, unit)


def _prepare(side: Transcripts, role: str, mapper: Mapper, normalise: bool) -> None:
    """Sort, normalise and map one side in place."""
    turns = sorted(side.stm.turns, key=lambda t: (t.recording, t.channel, t.start, t.end, t.speaker))
    texts: Iterable[str] = [record.text for record in (turns or side.utterances)]
    words: Iterable[Word] = sorted(side.words, key=place_and_time)
    if normalise:
        texts, words = spoken_texts(texts, is_reference=role == "ref"), spoken_words(words, is_reference=role == "ref")
    if normalise and role == "ref":
        texts = map(any_reading, texts)
    if role == "hyp":
        texts, words = map(unmarked, texts), unmarked_words(words)
    texts = map(mapper.text, texts)
    if turns:
        mapped = [replace(t, text=IGNORE if t.ignored else text) for t, text in zip(turns, texts, strict=True)]
        side.stm = replace(side.stm, turns=mapped)
    else:
        both = zip(side.utterances, texts, strict=True)
        side.utterances = [old if old.text is text else old._replace(text=text) for old, text in both]
    side.words = [new for word in words for new in mapper.word(word)]


def _pair_utterances(said: Transcripts, heard: Transcripts, speakers: StrPath | Mapping[str, str] | None) -> Paired:
    speaker_of: Callable[[str], str] = speaker_in_id
    if speakers is not None:
        path = None if isinstance(speakers, Mapping) else speakers
        table = (
            speakers if isinstance(speakers, Mapping) else {u.id: u.text for u in load(speakers, "kaldi").utterances}
        )
        for name, _, _ in said.utterances:
            if not table.get(name):
                raise InputError(f"no speaker is given for the utterance {name!r}", path)
        speaker_of = table.__getitem__
    texts = match_utterances(said.utterances, heard)
    pairs = [Pair(text, texts.get(name, ""), name, speaker_of(name)) for name, text, _ in sorted(said.utterances)]
    return Paired(pairs, [pair.id for pair in pairs if pair.id not in texts])


def _restrict(said: Transcripts, heard: Transcripts, regions: list[Region]) -> None:
    """Drop what lies outside the regions. A recording with no region is not scored at all."""
    channels = by_channel(regions)
    find = channel_finder(channels)
    starts = {channel: [region.start for region in found] for channel, found in channels.items()}
    reach = {channel: [0.0, *accumulate((region.end for region in found), max)] for channel, found in channels.items()}

    def inside(wanted: Channel, time: float) -> bool:
        channel = find(wanted)
        return channel is not None and time < reach[channel][bisect_right(starts[channel], time)]

    turns = [
        turn if inside((turn.recording, turn.channel), (turn.start + turn.end) / 2) else replace(turn, text=IGNORE)
        for turn in said.stm.turns
        if find((turn.recording, turn.channel))
    ]
    said.stm = replace(said.stm, turns=turns)
    for side in (said, heard):
        side.words = [word for word in side.words if inside(word[:2], midpoint(word))]
    if not said.words and all(turn.ignored for turn in turns):
        cause = "the UEM covers none of the reference; compare their recordings, channels and times"
        raise InputError(cause, said.path)
