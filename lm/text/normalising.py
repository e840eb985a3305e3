"""Raw text to spoken form: a sentence a line, in lower-case words.

    MR. LEE: The U.S. paid $5 million. (Laughter.) Ask the F.B.I.
    the u s paid five million dollars
    ask the fbi

This module finds the sentences and drops what nobody said; `scoring.spoken` spells out the rest.
A line that is already in spoken form is left as it is.
"""

import re
import string
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import groupby

from lm.ngrams import UNKNOWN, fold
from scoring.spoken import spoken

BREATH = "{breath}"
PAUSE = ","  # stands between phrases, for those who ask

_SPOKEN_ASCII = (string.ascii_lowercase + "'_ \t\n").encode()
_NAME = r"(?:Mc|Mac|De|La)?[A-Z][A-Z.'\u2019-]*"
_SPEAKER = re.compile(rf"^[\s>]*(?:(?:{_NAME}\s+){{0,3}}{_NAME} ?:|Q\.?\s)(?=.*[a-z]|.{{0,12}}$)")
_EVENTS = "laugh|applause|inaudible|crosstalk|cheer|music|phonetic|unintelligible|indiscernible|cough|sic\\b"
_UNSAID = re.compile(
    rf"\((?i:{_EVENTS})[^()\n]{{0,30}}\)|\[[^\][\n]{{0,80}}\]|<(?!(?i:unk)>)/?[A-Za-z][^<>\n]{{0,200}}>"
)
_SENTENCE_MARK = re.compile(r"</?[sS]>")
_LINK_OR_COLOUR = re.compile(r"https?://\S+|\x1b\[[\d;]*m")
_DOTTED_ACRONYM = re.compile(r"\.(?<=\b[A-Z]\.)(?<!\.[A-Z]\.)((?:[A-Z]\.){2,})")  # from the first stop of F.B.I.
ACRONYM = re.compile(r"[A-Z](?<!\w[A-Z])[A-Z]{1,5}(?=s?\b)")
_READ_AS_LETTERS = frozenset(["US", "UN", "UK", "EU"])  # as their dotted spellings are
_STOP = re.compile(r"""[.?!](?<![.?!]{2})[.?!]*+(["'\u2019\u201d)]*+)[^\S\n]++(?=["'\u2018\u201c(]*+(\w+|\S))""")
_OPENERS = frozenset("The This That These There They He She It We You I And But So If What How Why Now Well".split())  # noqa: SIM905
_PAUSE = r"[,;:](?=\s)|--|\u2014|\u2026|\.\.\."
_KEPT = rf"\n|(?i:{UNKNOWN}|{re.escape(BREATH)})"
_BREAKS = {False: re.compile(rf"(?=[\n<{{])({_KEPT})"), True: re.compile(f"({_KEPT}|{_PAUSE})")}


def normalise(text: str, *, spelled: Collection[str] = (), pauses: bool = False, language: str = "en") -> str:
    """The sentences of `text`, each on a line. The end of a line always ends a sentence.

    Acronyms stay whole words, but for those in `spelled`. With `pauses`, PAUSE stands for punctuation in a sentence.
    Numbers are spelt out in `language`, a code such as "es".
    """
    runs = groupby(text.split("\n"), is_spoken)
    parts = ("\n".join(lines) if ready else _say(lines, spelled, pauses, language) for ready, lines in runs)
    sentences = (" ".join(line.split()).strip(PAUSE + " ") for line in "\n".join(parts).split("\n"))
    return "".join(f"{sentence}\n" for sentence in sentences if sentence)


def is_spoken(text: str) -> bool:
    """Whether there is nothing here but lower-case words, compounds, breaths and <unk>."""
    others = text.encode().translate(None, _SPOKEN_ASCII)
    if b"<" in others or b"{" in others:
        others = text.replace(UNKNOWN, "").replace(BREATH, "").encode().translate(None, _SPOKEN_ASCII)
    if "_" in text and "__" in text:
        return False
    letters = others.decode()
    return not letters or (letters.isalpha() and letters == fold(letters))


def unwrap(text: str) -> str:
    """Join the lines of each paragraph, for text that was wrapped at a margin."""
    return "\n".join(paragraph.replace("\n", " ") for paragraph in re.split(r"\n\s*\n", text))


def _said_part(line: str) -> str:
    """A line less its speaker's label, stage directions, links and markup."""
    line = _SPEAKER.sub("", unicodedata.normalize("NFC", line), count=1)
    return _UNSAID.sub(" ", _LINK_OR_COLOUR.sub(" ", _SENTENCE_MARK.sub("\n", line)))


def written_sentences(lines: Iterable[str]) -> list[str]:
    """What was said, still with its capitals and punctuation. F.B.I. becomes FBI."""
    text = _STOP.sub(_end_sentence, "\n".join(map(_said_part, lines)))
    return _DOTTED_ACRONYM.sub(lambda match: match[1].replace(".", ""), text).split("\n")


def _say(lines: Iterable[str], spelled: Collection[str], pauses: bool, language: str) -> str:
    def say_acronym(match: re.Match[str]) -> str:
        if match[0] not in _READ_AS_LETTERS and match[0] not in spelled:
            return match[0]
        apostrophe = "'" if match.string.startswith("s", match.end()) else ""
        return " ".join(match[0]) + apostrophe

    sentences = (line if line.isupper() else ACRONYM.sub(say_acronym, line) for line in written_sentences(lines))
    pieces = _BREAKS[pauses].split("\n".join(sentences))
    pieces[::2] = spoken("\n".join(pieces[::2]), language).split("\n")
    pieces[1::2] = [mark.lower() if mark[0] in "\n<{" else PAUSE for mark in pieces[1::2]]
    return " ".join(pieces)


def _end_sentence(match: re.Match[str]) -> str:
    stop, quoted, following = match[0], match[1], match[2]
    if following[0].islower() and (quoted or stop.startswith("..")):
        return stop
    if stop[0] == "." and following not in _OPENERS:
        word = match.string[max(match.start() - 8, 0) : match.start() + 1].split()[-1][:-1].lstrip("(\"'\u201c")
        if len(word) < 7 and _is_abbreviation(word, following[0].isdigit(), following[0].islower()):
            return stop
    return stop + "\n"


@lru_cache(maxsize=1 << 15)
def _is_abbreviation(word: str, before_number: bool, before_lower_case: bool) -> bool:
    """Whether a stop after this word belongs to it: an initial, or a short form that `spoken` would spell out."""
    if not word.replace(".", "").isalpha() or (len(word) > 1 and not word.strip("IVX")):  # as in `World War II.`
        return False
    if "." in word or len(word) == 1 or word in ("Ms", "MS") or (word.isupper() and before_lower_case):
        return word not in ("I", "i") or before_lower_case
    following = "1" if before_number else "A"
    return spoken(f"{word}. {following}") != f"{word.lower()} {spoken(following)}"
