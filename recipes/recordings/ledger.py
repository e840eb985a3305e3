"""Which jobs have finished and which have failed. A job that fails gives no words, and spoils no other."""

import logging
from collections.abc import Iterable

from recipes.recordings.jobs import Job
from recipes.transcripts import Transcript, Utterance


class Ledger:
    def __init__(self, keep_going: bool) -> None:
        self.keep_going = keep_going
        self.seconds: dict[tuple[str, str], float] = {}  # heard so far, by recording and channel
        self.failures: dict[str, Exception] = {}  # by recording
        self.lost = 0.0  # seconds that no path of the search reached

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
        return Transcript(list(self.seconds), sum(self.seconds.values()), kept, self.failures, self.lost)
