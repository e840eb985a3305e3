"""The marks within a NIST transcript: `{ one / another / @ }`, `(optional)` and `word;tag;tag`."""

import re

from scoring.files import InputError, StrPath

# The blank keeps these apart from any word, even the word `/`.
OPEN, OR, CLOSE = " {", " /", " }"
NULL = "@"
DEEPEST_NESTING = 16  # alternations within alternations
LONGEST_TURN = 250_000  # words and marks; about 25 hours of speech
_OUTSIDE = re.compile(r"\s*(\{|\S+)")
_INSIDE = re.compile(r"\s*([{/}]|[^\s{/}]+)")
_PARENTHESES = re.compile(r"\([^()]*\)")


class Tagged(str):
    """A word that carries two tags, which play no part in comparing it."""

    tags: tuple[str, str]


def untag(token: str) -> str:
    r"""The word of `word;tag;tag`. A `\;` is a semicolon within a word or a tag."""
    word, *tags = (part.replace("\\", "") for part in re.split(r"(?<!\\);", token))
    if not tags:
        return word
    tagged = Tagged(word)
    tagged.tags = tags[0], "".join(tags[1:2])
    return tagged


def retag(word: str) -> str:
    """The reverse of `untag`."""
    parts = (word, *word.tags) if isinstance(word, Tagged) else (word,)
    return ";".join(part.replace(";", r"\;") for part in parts)


def is_optional(word: str) -> bool:
    return word.startswith("(") and word.endswith(")")


def tokens(text: str, path: StrPath | None = None, line: int | None = None) -> list[str]:
    """The words of a transcript, with OPEN, OR and CLOSE for its alternations. `m^{me}` is an ordinary word."""
    if "{" not in text and "}" not in text:
        return text.split()
    found: list[str] = []
    depth = position = 0
    while match := (_INSIDE if depth else _OUTSIDE).match(text, position):
        token, position = match[1], match.end()
        if token == "{" or (depth and token in "/}"):
            token = " " + token
            depth += (token == OPEN) - (token == CLOSE)
            if depth > DEEPEST_NESTING:
                raise InputError(f"alternations are nested past the limit of {DEEPEST_NESTING}", path, line)
            if token != OPEN and found[-1] in (OPEN, OR):
                raise InputError("an alternative is empty; write `@` for no word", path, line)
        elif token.count("}") > token.count("{"):
            raise InputError(f"`{token}` closes an alternation that no `{{` opened", path, line)
        found.append(token)
    if depth:
        raise InputError("an alternation is opened with `{` and never closed", path, line)
    return found


def check_transcript(text: str, path: StrPath | None = None, line: int | None = None) -> None:
    """Refuse a turn that is too long to align, or whose alternations are malformed."""
    words = text.split(None, LONGEST_TURN) if len(text) > LONGEST_TURN else []
    if len(words) <= LONGEST_TURN and ("{" in text or "}" in text):
        words = tokens(text, path, line)
    if len(words) > LONGEST_TURN:
        raise InputError(f"this turn is past the limit of {LONGEST_TURN:,} words; split it", path, line)


def check_parentheses(text: str, path: StrPath | None = None, line: int | None = None) -> None:
    if ("(" in text or ")" in text) and re.search("[()]", _PARENTHESES.sub("", text)):
        raise InputError("parentheses mark optional words, so they must come in pairs and cannot nest", path, line)
