"""The kinds of corpus that can be prepared. A reader is imported only when its kind is asked for."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

lazy from recipes.preparation import shows, simulated
lazy from recognizer.data.readers import (
    hub4_1995,
    hub4_1996,
    hub4_1997,
    kaldi,
    lhotse,
    librispeech,
    srt,
    stm,
    tedlium,
    text,
    utf,
    vtt,
)
lazy from recognizer.data.readers.annotations import Annotation, Request


class Kind(NamedTuple):
    description: str
    read: Callable[[Request], Iterable[Annotation]]


LOOSE = ("srt", "vtt", "text")  # the kinds whose times are rough or unknown
KINDS = {
    "hub4-1995": Kind("LDC's 1995 Marketplace transcripts", lambda request: hub4_1995.read(request)),
    "hub4-1996": Kind("LDC's 1996 Broadcast News transcripts", lambda request: hub4_1996.read(request)),
    "hub4-1997": Kind("LDC's 1997 Broadcast News transcripts", lambda request: hub4_1997.read(request)),
    "utf": Kind("NIST's Universal Transcription Format", lambda request: utf.read(request)),
    "stm": Kind("NIST's STM files", lambda request: stm.read(request)),
    "kaldi": Kind("a Kaldi data folder", lambda request: kaldi.read(request)),
    "lhotse": Kind("Lhotse manifests", lambda request: lhotse.read(request)),
    "librispeech": Kind("a part of LibriSpeech", lambda request: librispeech.read(request)),
    "tedlium": Kind("a part of TED-LIUM", lambda request: tedlium.read(request)),
    "srt": Kind("audio beside SubRip captions", lambda request: srt.read(request)),
    "vtt": Kind("audio beside WebVTT captions", lambda request: vtt.read(request)),
    "text": Kind("audio beside text files", lambda request: text.read(request)),
    "simulated": Kind("a copy of a corpus under a simulated condition", lambda request: simulated.read(request)),
    "shows": Kind(
        "shows with every focus condition, assembled from a corpus of clean speech", lambda request: shows.read(request)
    ),
}
