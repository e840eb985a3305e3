"""Audio beside WebVTT captions of the same names.

WEBVTT

00:01.000 --> 00:03.500 align:start
<v Ann>Good evening.
"""

from collections.abc import Iterator

from recipes.preparation.captions import read_captions
from recipes.preparation.found import Annotation, Request


def read(request: Request) -> Iterator[Annotation]:
    return read_captions(request, ".vtt")
