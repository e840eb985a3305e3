"""Audio beside SubRip captions of the same names.

1
00:00:01,000 --> 00:00:03,500
ANN: <i>Good evening.</i> [applause]
"""

from collections.abc import Iterator

from recipes.preparation.captions import read_captions
from recipes.preparation.found import Annotation, Request


def read(request: Request) -> Iterator[Annotation]:
    return read_captions(request, ".srt")
