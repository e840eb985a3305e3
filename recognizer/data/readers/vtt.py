"""Audio beside WebVTT captions of the same names.

WEBVTT

00:01.000 --> 00:03.500 align:start
<v Ann>Good evening.
"""

from collections.abc import Iterator

from recognizer.data.readers.annotations import Annotation, Request
from recognizer.data.readers.captions import read_captions


def read(request: Request) -> Iterator[Annotation]:
    return read_captions(request, ".vtt")
