"""A copy of a corpus under one simulated condition: the very audio that a recipe's `simulate` would give."""

from collections.abc import Iterator

import numpy as np

from recipes.experiments.evaluation import corpus_jobs
from recipes.experiments.recipe import Evaluation, Sounds
from recipes.preparation.sound import write_flac
from recipes.recordings.jobs import Job
from recipes.settings.layers import combine, override_layer
from recipes.settings.sections import Section
from recognizer.data.conditions import Condition
from recognizer.data.corpus import REFERENCE, read_corpus
from recognizer.data.readers.annotations import Annotation, Request, by_recording
from scoring.files import InputError


class Settings(Section):
    simulate: Condition = Condition()
    sounds: Sounds = Sounds()


def read(request: Request) -> Iterator[Annotation]:
    settings, corpus = combine(Settings, [override_layer(request.settings)]), read_corpus(request.source)
    if settings.simulate == Condition():
        raise InputError("name a condition, as in --set simulate.codec=gsm")
    jobs: dict[str, list[Job]] = {}
    for job in corpus_jobs(Evaluation(corpus=corpus.folder, **dict(settings)), corpus):
        jobs.setdefault(job.recording.casefold(), []).append(job)
    for turns in by_recording(corpus.reference.turns):
        channels = jobs[turns[0].recording.casefold()]
        heard = {job.source.channel or 0: np.concatenate([np.zeros(0, "f"), *job.source.blocks()]) for job in channels}
        channels[0].source.report().log(channels[0].source.path)
        silence = np.zeros_like(next(iter(heard.values())))
        path = write_flac(request.folder, channels[0].recording, [heard.get(n, silence) for n in range(max(heard) + 1)])
        yield Annotation(corpus.folder / REFERENCE, turns, path, declared=corpus.reference)
