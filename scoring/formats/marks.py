"""The marks within a NIST transcript: `{ one / another / @ }`, `(optional)` and `word;tag;tag`."""

import re

from scoring.files import InputError, StrPath

# The blank keeps these apart from any word, even the word `/`.
OPEN, OR, CLOSE = " {", " /", " }"
NULL = "@"
DEEPEST_NESTING = 16  # alternations within alternations
LONGEST_TURN = 250_000  # words and marks; about 25 hours of speech
_OPENING = re.compile(r"\{(?<!\S\{)")
_MARK = re.compile("[{/}]")
_MARK_TOKENS = {"{": OPEN, "/": OR, "}": CLOSE}
_INNERMOST = re.compile(r"\{([^{}/]*)/[^{}]*\}")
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
    listed: list[str] = []
    position = 0
    while position < len(text):
        opening = position if text[position] == "{" else _next_opening(text, position)
        words = text[position:opening].split()
        for word in words if text.find("}", position, opening) >= 0 else ():
            if word.count("}") > word.count("{"):
                raise InputError(f"`{word}` closes an alternation that no `{{` opened", path, line)
        listed += words
        position = _read_alternation(text, opening, listed, path, line) if opening < len(text) else opening
    return listed


def _next_opening(text: str, position: int) -> int:
    """Where the next word that begins with `{` is, or else the end."""
    match = _OPENING.search(text, position)
    return match.start() if match else len(text)


def _read_alternation(text: str, opening: int, listed: list[str], path: StrPath | None, line: int | None) -> int:
    """Add the tokens of the alternation that begins at `opening` to `listed`, and return where it ends."""
    depth, position = 0, opening
    for match in _MARK.finditer(text, opening):
        listed += text[position : match.start()].split()
        mark, position = _MARK_TOKENS[match[0]], match.end()
        if mark == OPEN:
            depth += 1
            if depth > DEEPEST_NESTING:
                raise InputError(f"alternations are nested past the limit of {DEEPEST_NESTING}", path, line)
        elif listed[-1] in (OPEN, OR):
            raise InputError("an alternative is empty; write `@` for no word", path, line)
        listed.append(mark)
        if mark == CLOSE:
            depth -= 1
            if not depth:
                return position
    raise InputError("an alternation is opened with `{` and never closed", path, line)


def first_branches(text: str) -> str:
    """A transcript with the first branch of each alternation in its place, and without `@`."""
    for _ in range(DEEPEST_NESTING if "{" in text else 0):  # the innermost first
        text, replaced = _INNERMOST.subn(r" \1 ", text)
        if not replaced:
            break
    return " ".join(word for word in text.split() if word != NULL)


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
