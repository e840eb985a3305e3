"""Which jobs have finished and which have failed. A job that fails gives no words, and spoils no other.

A truncated file counts as a failure too, but keeps its words.
"""

import logging
from collections.abc import Iterable, Sequence

from recipes.recordings.jobs import Job
from recipes.recordings.turns import Turn
from recipes.transcripts import Transcript, Utterance
from recognizer.data.audio import Report
from segmenter import Segment

_SHORTEST_WORD = 0.1  # seconds


class Ledger:
    def __init__(self, keep_going: bool) -> None:
        self.keep_going = keep_going
        self.seconds: dict[tuple[str, str], float] = {}  # heard so far, by recording and channel
        self.failures: dict[str, Exception] = {}  # by recording
        self.lost = 0.0  # seconds that no path of the search reached
        self.reports: dict[str, Report] = {}
        self.music: dict[str, list[Segment]] = {}  # by recording
        self._silences: dict[str, str] = {}  # what to say of each recording if it gives no words

    def open(self, job: Job, report: Report, segments: Sequence[Segment]) -> None:
        """Tell the user what reading the recording met, once for all its channels."""
        if job.recording not in self.reports:
            self.reports[job.recording] = report
            music = job.within_regions(Turn(segment) for segment in segments if segment.kind == "music")
            self.music[job.recording] = [turn.segment for turn in music]
            report.log(job.source.path)
            if error := report.error(job.source.path):
                self.failures[job.recording] = error
        if report.seconds and not (report.is_silent and job.recording in self._silences):
            self._silences[job.recording] = f"{job.source.path}: no words: {_why_no_words(job, report, segments)}"

    def hear(self, job: Job, seconds: float) -> None:
        channel = job.recording, job.channel
        self.seconds[channel] = self.seconds.get(channel, 0.0) + seconds

    def fail(self, job: Job, error: Exception) -> None:
        if not self.keep_going:
            raise error
        self.seconds.pop((job.recording, job.channel), None)
        self.failures[job.recording] = error

    def transcript(self, utterances: Iterable[Utterance]) -> Transcript:
        kept = [utterance for utterance in utterances if (utterance.recording, utterance.channel) in self.seconds]
        if self.lost:
            advice = (
                "the search lost its way, so %.0f s of speech have no words; widen search.beam and search.word_beam"
            )
            logging.getLogger("hub4").warning(advice, self.lost)
        spoken = {utterance.recording for utterance in kept if utterance.words}
        for recording, line in self._silences.items():
            if recording not in spoken and recording not in self.failures:
                logging.getLogger("hub4").warning("%s", line)
        seconds = sum(self.seconds.values())
        return Transcript(
            list(self.seconds), seconds, kept, self.failures, self.lost, reports=self.reports, music=self.music
        )


def _why_no_words(job: Job, report: Report, segments: Sequence[Segment]) -> str:
    if report.is_silent:
        return f"its {report.seconds:.1f} s are digital silence"
    if report.seconds < _SHORTEST_WORD:
        return f"it lasts only {report.seconds:.2f} s"
    if not any(segment.is_speech for segment in segments):
        kinds = " and ".join(sorted({segment.kind for segment in segments}))
        return f"the segmenter found no speech in it, only {kinds}; to hear it all, set segment=false"
    given = job.partitions is not None or job.regions is not None
    return f"the recogniser heard none in {'the turns or regions given' if given else 'it'}"
