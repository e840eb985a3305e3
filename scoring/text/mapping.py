"""Apply a GLM as NIST's csrfilt does.

A cursor moves through the text. At each place the first rule that fits there is applied, and what it writes is not
looked at again. Then `well-known` becomes two words, and `(you know)` becomes `(you) (know)`.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from scoring.alignment.rules import ascii_upper
from scoring.files import InputError, StrPath
from scoring.formats.ctm import Word, alternatives, share_time
from scoring.formats.glm import LONGEST_RULE, Glm, Rule, read_glm
from scoring.formats.marks import CLOSE, NULL, OPEN, OR, is_optional, tokens
from scoring.spelling import plain

ENGLISH = Path(__file__).with_name("english.glm")
MOST_GROWTH = 100  # times its own length that the rules may make a text, beside what one rule can write
MOST_READINGS = 1000  # that the rules may give one timed word
_INNER_HYPHEN = re.compile(r"([^( ])-(?=[^) ])")
_EMPTY_BRANCH = re.compile(r"(?<=[{/])(?= *[/}])")


def load_glm(glm: StrPath | Glm, encoding: str = "utf-8", literal: bool = False) -> Glm:
    """Rules from a file, or by the name `english` the ones that come with the package."""
    return glm if isinstance(glm, Glm) else read_glm(ENGLISH if glm == "english" else glm, encoding, literal)


def _any_of(texts: Iterable[str], depth: int = 30) -> str:
    """A pattern that matches where any of the texts begins. Shared beginnings, up to `depth` long, are tested once."""
    ordered = sorted(set(texts))
    if len(ordered) == 1 or not ordered[0]:
        return re.escape(ordered[0])
    branches: Iterable[str] = map(re.escape, ordered)
    if depth:
        by_first = groupby(ordered, key=lambda text: text[0])
        branches = (re.escape(first) + _any_of((text[1:] for text in rest), depth - 1) for first, rest in by_first)
    return f"(?:{'|'.join(branches)})"


def _fold(text: str) -> str:
    """Upper case with every character where it was."""
    upper = text.upper()
    return upper if len(upper) == len(text) else "".join(c.upper() if len(c.upper()) == 1 else c for c in text)


def _each_optional(match: re.Match[str]) -> str:
    words = r"[^\s{/}]+" if "{" in match[1] else r"\S+"
    wrapped = re.sub(words, lambda w: w[0] if is_optional(w[0]) or w[0] == NULL else f"({w[0]})", match[1].strip())
    return wrapped or "()"  # where a rule deleted the word, csrfilt leaves this, and it still counts as one


def _paths(transcript: list[str]) -> list[list[str]] | None:
    """Every sequence of words that a transcript's alternations allow. None if there are more than MOST_READINGS."""
    paths: list[list[str]] = [[]]
    unclosed: list[tuple[list[list[str]], list[list[str]]]] = []  # the paths up to a `{`, and through its branches
    for token in transcript:
        if token == OPEN:
            unclosed.append((paths, []))
        elif token in (OR, CLOSE):
            before, through = unclosed[-1]
            through += paths
            if len(through) > MOST_READINGS:
                return None
            paths = before if token == OR else unclosed.pop()[1]
        elif token != NULL:
            paths = [[*path, token] for path in paths]
    return paths


class Mapper:
    """The rules for one input. `kinds` are its format and role, such as ("ctm", "hyp").

    With no GLM, only `(you know)` is changed. A `literal` mapper is as narrow as csrfilt: only a to z have another
    case, a curly apostrophe is not a straight one, and an alternative that a rule deletes is left empty.
    """

    def __init__(
        self,
        glm: Glm | None,
        kinds: Sequence[str] = (),
        upper: bool = True,
        hyphens: bool = True,
        literal: bool = False,
    ) -> None:
        self._glm, self._upper, self._hyphens = glm or Glm(()), bool(glm) and upper, bool(glm) and hyphens
        self._fold = str if self._glm.case_sensitive else ascii_upper if literal else _fold
        self._literal = literal
        self._rules: dict[str, list[Rule]] = {}  # by the first character of the source
        self._words: dict[str, list[list[str]]] = {}
        ahead: dict[str, list[str]] = {}  # by left context
        for source, target, left, right, scope in self._glm.rules:
            if not scope or any(re.search(scope, kind, re.IGNORECASE) for kind in kinds):
                rule = Rule(self._fold(source), target, self._fold(left), self._fold(right))
                self._rules.setdefault(rule.source[0], []).append(rule)
                ahead.setdefault(rule.left, []).append(rule.source + rule.right)
        self._hit = re.compile("|".join(f"(?<={re.escape(k)}){_any_of(v)}" for k, v in ahead.items()) or "(?!)")

    def rewrite(self, text: str) -> str:
        """The rules alone, as NIST's rfilter1 applies them."""
        folded, parts, cursor = self._fold(text), [], 0
        room = MOST_GROWTH * len(text) + LONGEST_RULE
        while hit := self._hit.search(folded, cursor):
            at = hit.start()
            rule = next(
                rule
                for rule in self._rules[folded[at]]
                if folded.startswith(rule.source + rule.right, at) and folded.endswith(rule.left, 0, at)
            )
            if (room := room - len(rule.target)) < 0:
                cause = (
                    f"the rule for {rule.source!r} makes a text grow past the limit of {MOST_GROWTH} times its length"
                )
                raise InputError(cause, self._glm.path)
            parts += [self._copied(text[cursor:at]), rule.target]
            cursor = at + len(rule.source)
        return "".join(parts) + self._copied(text[cursor:])

    def _copied(self, unmatched: str) -> str:
        return unmatched if self._glm.copy_no_hit else ""

    def text(self, text: str) -> str:
        if not self._rules and not self._hyphens and "(" not in text:
            return text
        text = " ".join(text.split())
        text = text if self._literal else plain(text)
        text = ascii_upper(text) if self._upper else text
        text = self.rewrite(f" {text.replace('(', '( ').replace(')', ' )')} ")
        if self._hyphens and "-" in text:
            text = _INNER_HYPHEN.sub(r"\1 ", text)
        if "(" in text:
            text = re.sub(r"\( (.*?) \)", _each_optional, text)
        if "{" in text and not self._literal:  # a rule that deletes a whole alternative leaves the choice of no word
            text = _EMPTY_BRANCH.sub(f" {NULL} ", text)
        return " ".join(text.split())

    def word(self, word: Word) -> list[Word]:
        """What a timed word becomes: nothing, several words that share its time, or alternatives.

        Times that csrfilt writes out again are rounded to milliseconds here too, since a midpoint may lie on the very
        end of a turn.
        """
        if word.branches:
            branches = [[new for old in branch for new in self.word(old)] for branch in word.branches]
            return [alternatives(branches)] if any(branches) else []
        paths = self.readings(word.text)
        if len(paths) == len(paths[0]) == 1 and (word.confidence is None or not self._hyphens):
            return [word if paths[0][0] == word.text else Word(*word[:4], paths[0][0], word.confidence)]
        if len(paths) == len(paths[0]) == 1:
            return [_in_milliseconds(word, paths[0][0])]
        branches = [[_in_milliseconds(part, part.text) for part in share_time(word, path)] for path in paths]
        return [alternatives(branches)] if len(branches) > 1 and any(branches) else branches[0]

    def readings(self, word: str) -> list[list[str]]:
        """Every sequence of words that the rules allow in place of one."""
        if word not in self._words:
            self._words[word] = self._readings(word)
        return self._words[word]

    def _readings(self, word: str) -> list[list[str]]:
        mapped = self.text(word)
        if "{" not in mapped or "{" in word or "}" in word:  # only the rules' braces are alternations
            return [mapped.split()]
        if (paths := _paths(tokens(_EMPTY_BRANCH.sub(NULL, mapped), self._glm.path))) is None:
            raise InputError(f"the rules take {word!r} past the limit of {MOST_READINGS:,} readings", self._glm.path)
        return paths


def _in_milliseconds(word: Word, text: str) -> Word:
    return Word(word.recording, word.channel, round(word.start, 3), round(word.duration, 3), text, word.confidence)
