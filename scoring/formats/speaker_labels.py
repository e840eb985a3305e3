"""Who is speaking, as captions and scripts mark it.

>> Reporter: WE ARE LIVE.       after `>>` or a dash, any name
HOST: Good evening.             a name in capitals, where the words are not
Ann Lee: Good evening.          any name that often begins a line
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

_WORD = r"[^\W\d_a-z][\w.'\u2019-]*"
_LABEL = re.compile(rf"\[?({_WORD}(?: (?:{_WORD}|#?\d+)){{0,3}})\]?:(?!\S)")
VOICE = re.compile(r"<v[.\w]*\s+([^<>]+)>")
_NEW_SPEAKER = re.compile(r"(>>+|^[-\u2013](?![-\d])|(?=<v[.\s]))")
_OFTEN = 3  # times that a name must begin a line, unless half of all blocks have a label


def mostly_labelled(blocks: Sequence[Sequence[str]]) -> bool:
    """Whether at least two blocks of lines, and at least half, begin with a label."""
    labelled = sum(1 for lines in blocks if lines and _LABEL.match(lines[0]))
    return labelled >= max(2, len(blocks) / 2)


class Speakers:
    """Follows the speaker through the captions or paragraphs of one file."""

    def __init__(self, blocks: Sequence[Sequence[str]]) -> None:
        labels = Counter(match[1] for lines in blocks for line in lines if (match := _LABEL.match(line)))
        least = 1 if mostly_labelled(blocks) else _OFTEN
        self._names = {name for name, times in labels.items() if times >= least}
        self._speaker = ""

    def split(self, lines: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each speaker of a block, or "" for one with no name, with what they say."""
        said: list[str] = []
        for number, line in enumerate(lines):
            pieces = _NEW_SPEAKER.split(line)
            for mark, piece in zip([None, *pieces[1::2]], map(str.strip, pieces[::2]), strict=True):
                label = VOICE.match(piece) or self._label(piece, mark is not None, lines[number + 1 :][:1])
                speaker = label[1].strip() if label else "" if mark and mark[0] == ">" else self._speaker
                if speaker != self._speaker and any(said):
                    yield self._speaker, " ".join(filter(None, said))
                    said = []
                self._speaker = speaker
                said.append(piece[label.end() :].strip() if label else piece)
        if any(said):
            yield self._speaker, " ".join(filter(None, said))

    def _label(self, piece: str, after_mark: bool, next_lines: Sequence[str]) -> re.Match[str] | None:
        if not (label := _LABEL.match(piece)):
            return None
        name, words = label[1], " ".join([piece[label.end() :], *next_lines])
        stands_out = len(name) > 1 and name.isupper() != words.isupper() and (name.isupper() or len(words.split()) > 1)
        return label if after_mark or stands_out or name in self._names else None
