"""What finds the speech in a recording. `recipes/registry.py` says how one is added."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch

import segmenter
from recipes.recordings.sources import Source
from recipes.settings.sections import Section
from recognizer.data.audio import Report
from segmenter import Segment


class Segmenter(Section, ABC):
    """Its fields are its settings."""

    @abstractmethod
    def segments(self, source: Source, device: str) -> list[Segment]:
        """Segments that cover the recording from end to end, in order."""


class GmmSegmenter(segmenter.Settings, Segmenter):
    """Acoustic classes from a GMM/HMM, then speakers and their sex."""

    def segments(self, source: Source, device: str) -> list[Segment]:
        return segmenter.segment(source.blocks, self, torch.device(device))


class SegmentedAudio(NamedTuple):
    segments: list[Segment]
    report: Report


class Segmenting(NamedTuple):
    source: Source
    segmenter: Segmenter
    device: str

    def run(self) -> SegmentedAudio:
        return SegmentedAudio(self.segmenter.segments(self.source, self.device), self.source.report())
