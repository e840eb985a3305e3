"""Audio beside SubRip captions of the same names.

1
00:00:01,000 --> 00:00:03,500
ANN: <i>Good evening.</i> [applause]
"""

from collections.abc import Iterator

from recognizer.data.readers.annotations import Annotation, Request
from recognizer.data.readers.captions import read_captions


def read(request: Request) -> Iterator[Annotation]:
    return read_captions(request, ".srt")
