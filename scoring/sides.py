"""Each side in the shape that it is paired in: turns, timed words, or a text for each recording or utterance."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from scoring.formats.ctm import Word
from scoring.formats.passages import Passage, joined
from scoring.formats.stm import IGNORE, Turn
from scoring.formats.trn import Utterance
from scoring.inputs import Transcripts
from scoring.text.forms import Form
from scoring.text.timed import as_timed_words

_STEPS_BACK, _LONGEST_STEP = 0.05, 2.0  # the share of records, and the seconds, by which a file in order may step back


def by_recording[Said: (Word, Passage)](records: Iterable[Said]) -> dict[str, list[Said]]:
    """Each recording's records in the order that they were said.

    That is the file's, if it is nearly in order of time: a recogniser's times are less sure than its order.
    """
    recordings: dict[str, list[Said]] = {}
    for record in records:
        recordings.setdefault(record.recording, []).append(record)
    for listed in recordings.values():
        back = [last - start for last, start in pairwise(record.start or 0.0 for record in listed) if start < last]
        if len(back) > _STEPS_BACK * len(listed) or max(back, default=0) > _LONGEST_STEP:
            listed.sort(key=lambda record: record.start or 0.0)
    return recordings


def is_timed(passages: Sequence[Passage]) -> bool:
    """Whether there are words, and all of them have at least a rough time."""
    return {passage.start is not None for passage in passages if passage.text} == {True}


def _marked(side: Transcripts, text: str, form: Form) -> str:
    return form.marked(text) if side.passages and not side.words else text


def as_turns(side: Transcripts, form: Form) -> list[Turn]:
    """The turns of an STM, or those that passages make, in order and with their text not yet in its form."""
    if side.stm.turns:
        return sorted(side.stm.turns, key=lambda t: (t.recording, t.channel, t.start, t.end, t.speaker))
    return [
        Turn(name, p.channel, p.speaker or name, p.start or 0.0, p.end or 0.0, (), _marked(side, p.text, form), p.line)
        for name, passages in sorted(by_recording(side.passages).items())
        for p in joined(passage for passage in passages if passage.text) or passages[:1]
    ]


def in_form(turns: Iterable[Turn], form: Form) -> list[Turn]:
    return [replace(turn, text=IGNORE if turn.ignored else form.text(turn.text)) for turn in turns]


def as_utterances(side: Transcripts, form: Form) -> list[Utterance]:
    """All that each recording or utterance says, in its form."""
    whole = side.utterances or [
        Utterance(name, _marked(side, " ".join(passage.text for passage in passages), form), passages[0].line)
        for name, passages in by_recording(side.as_passages()).items()
    ]
    return [old if (text := form.text(old.text)) is old.text else old._replace(text=text) for old in whole]


def words_of(side: Transcripts, passages: Iterable[Passage], form: Form) -> Iterator[Word]:
    """Words that have no exact times share their passage's evenly; with no times at all, each is at 0."""
    for passage in passages:
        start, end = passage.start or 0.0, passage.end or 0.0
        whole = Word(passage.recording, passage.channel, start, end - start, "", passage.confidence)
        yield from passage.words or as_timed_words(whole, _marked(side, passage.text, form)) if passage.text else ()


def as_words(side: Transcripts, form: Form) -> list[Word]:
    """Every word, recording by recording, not yet in its form."""
    if side.words:
        return [word for words in by_recording(side.words).values() for word in words]
    return [word for listed in by_recording(side.as_passages()).values() for word in words_of(side, listed, form)]


def names_speakers(side: Transcripts) -> bool:
    """Whether every word has a speaker."""
    return bool(side.stm.turns) or {bool(passage.speaker) for passage in side.passages if passage.text} == {True}
