"""A transcript with alternations, as timed words."""

from collections.abc import Iterator

from scoring.formats.ctm import Word, alternatives
from scoring.formats.marks import CLOSE, NULL, OPEN, OR, tokens

Item = str | tuple[tuple["Item", ...], ...]  # a word, or the branches of an alternation


def as_timed_words(word: Word, transcript: str) -> list[Word]:
    """The words and alternations of a transcript in the place of `word`, each with an equal share of its time."""
    if transcript == word.text:
        return [word] if transcript else []
    if transcript.isalpha():
        return [Word(word.recording, word.channel, word.start, word.duration, transcript, word.confidence)]
    return _timed(_branches(iter(tokens(transcript)))[0], word, word.start, word.duration)


def _branches(remaining: Iterator[str]) -> tuple[tuple[Item, ...], ...]:
    """Read on to the end of the current alternation."""
    branches: list[list[Item]] = [[]]
    for token in remaining:
        if token == CLOSE:
            break
        if token == OR:
            branches.append([])
        elif token != NULL:
            branches[-1].append(_branches(remaining) if token == OPEN else token)
    return tuple(map(tuple, branches))


def _timed(items: tuple[Item, ...], word: Word, start: float, duration: float) -> list[Word]:
    share, words = duration / max(len(items), 1), []
    for number, item in enumerate(items):
        begins = start + number * share
        if isinstance(item, str):
            words.append(Word(word.recording, word.channel, begins, share, item, word.confidence))
        elif any(branches := [_timed(branch, word, begins, share) for branch in item]):
            words.append(alternatives(branches))
    return words
