"""The two forms of a transcript. People read `The FBI paid $5.`; a CTM has `the f. b. i. paid five dollars`."""

import re
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from scoring.formats.ctm import Word, share_time
from scoring.text.letters import as_letters, capitals_as_letters, with_stops
from scoring.text.non_words import HESITATIONS
from scoring.text.normalise import spoken_timed

Stops = Literal["names", "all", "none"]  # which spelt letters get a stop; `names` leaves out `a m` and `p m`
_PUNCTUATED = re.compile(r"(\W*)(.*?)(\W*)")
_SENTENCE_ENDS = (".", "?", "!", "…")
_ABBREVIATION = re.compile(r"(?:Mrs?|Ms|Dr|St|Prof|Gen|Sen|Rep|Gov|Sra?|vs|(?:\w\.)*[^\W\dI])\.")


class Form(NamedTuple):
    """How a recogniser writes its words."""

    is_written: bool = False  # with capitals, punctuation or digits
    language: str | None = None  # a code such as `es`; None if it must be told from the words


def spoken_form(words: Sequence[Word], form: Form, stops: Stops) -> list[Word]:
    """One turn's words as a CTM has them. What a word becomes shares its time."""
    is_english = form.language == "en"
    has_stops = is_english and stops != "none"
    if form.is_written:
        if is_english and not " ".join(word.text for word in words).isupper():
            words = [word._replace(text=capitals_as_letters(word.text)) for word in words]
        said = list(spoken_timed(words, form.language or "en"))
        if has_stops:
            said = [with_stops(parts, stops == "all") for parts in said]
    elif has_stops:
        said = [as_letters(word.text) for word in words]
        stopped = iter(with_stops([part for parts in said for part in parts], stops == "all"))
        said = [list(islice(stopped, len(parts))) for parts in said]
    else:
        return list(words)
    return [
        part._replace(start=round(part.start, 3), duration=round(part.duration, 3))
        for word, parts in zip(words, said, strict=True)
        for part in share_time(word, parts)
    ]


def ends_sentence(word: str, following: str) -> bool:
    """`Dr.` and `U.S.` are taken to end none."""
    has_end = word.rstrip("\"')\u201d\u00bb").endswith(_SENTENCE_ENDS)
    return has_end and not following[0].islower() and not _ABBREVIATION.fullmatch(word)


def without_unwritten(words: Sequence[Word], unwritten: Collection[str], language: str) -> list[Word]:
    """Written words without such as `Um,`. Its capital passes to the next word, and its full stop to the last."""
    if language != "en":  # `er` and `um` are words of German
        unwritten = set(unwritten) - set(HESITATIONS)
    kept: list[Word] = []
    owes_capital = False
    for word in words:
        match = _PUNCTUATED.fullmatch(word.text)
        stem, after = (match[2], match[3]) if match else (word.text, "")
        is_initialism = len(stem) > 1 and stem.isupper() and not " ".join(w.text for w in words).isupper()  # `the ER`
        if stem.lower() not in unwritten or is_initialism:
            kept.append(word._replace(text=word.text[0].upper() + word.text[1:]) if owes_capital else word)
            owes_capital = False
            continue
        starts_sentence = not kept or kept[-1].text.endswith(_SENTENCE_ENDS)
        owes_capital = owes_capital or (starts_sentence and stem.istitle())
        if after.endswith(_SENTENCE_ENDS) and not starts_sentence:
            kept[-1] = kept[-1]._replace(text=kept[-1].text.rstrip(",;:") + after)
    return kept
