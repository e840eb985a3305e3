"""Plain text: all that was said in one recording. In a script, most paragraphs begin with their speaker.

HOST: Good evening.
GUEST: Thank you.
"""

import re

from scoring.files import StrPath
from scoring.formats.passages import Passage
from scoring.formats.speaker_labels import Speakers, mostly_labelled


def parse_text(text: str, path: StrPath | None = None) -> list[Passage]:
    return [Passage(text.replace("\ufeff", "").replace("\n", " ").strip())]


def _paragraphs(text: str) -> list[list[str]]:
    """The lines of each paragraph. Where no blank line parts them, each line is one."""
    blocks = re.split(r"\n\s*\n", text.strip())
    return [list(map(str.strip, block.split("\n"))) for block in (blocks if len(blocks) > 1 else blocks[0].split("\n"))]


def looks_like_script(text: str) -> bool:
    return mostly_labelled(_paragraphs(text))


def parse_script(text: str, path: StrPath | None = None) -> list[Passage]:
    paragraphs = _paragraphs(text)
    speakers = Speakers(paragraphs)
    return [Passage(words, speaker=speaker) for lines in paragraphs for speaker, words in speakers.split(lines)]
