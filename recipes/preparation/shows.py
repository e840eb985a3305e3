"""Shows with every focus condition, assembled from a corpus of clean speech and folders of music, noise and rooms.

A scene is up to half a minute of one speaker's turns. Each is used once. Clean scenes take the simulated conditions in
rotation; one that the corpus labels F1 to FX stays as it is. Music or noise alone comes between some scenes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import cycle

import numpy as np
from pydantic import Field

from recipes.experiments.recipe import Sounds
from recipes.preparation.sound import write_flac
from recipes.settings.layers import combine, override_layer
from recipes.settings.sections import Section
from recognizer.data.audio import RATE, read_audio
from recognizer.data.conditions import Condition, Sources, active_power, background, scaled, simulate
from recognizer.data.corpus import REFERENCE, Corpus, channel_numbers, overrun, read_corpus
from recognizer.data.readers.annotations import DECLARATIONS, Annotation, Request, by_recording, labels
from scoring.files import InputError
from scoring.formats.rttm import Span, write_rttm
from scoring.formats.stm import Turn
from scoring.labels import condition_of, sex_of

_SCENE = 30.0  # seconds
_LEVEL = 0.05**2  # the power of speech
_HUNDREDTH = RATE // 100  # everything lasts a whole number of them, so written times are exact
_INTERLUDES = 0.25  # the share of scenes that follow one
# Each entry is a focus condition and its effects; a pair is a range of dB to draw from.
_ROTATION: list[tuple[str, dict]] = [
    ("f0", {}),
    ("f2", {"codec": "mulaw"}),
    ("f3", {"music": (7, 17)}),
    ("f4", {"noise": (8, 18)}),
    ("fx", {"codec": "gsm", "noise": (10, 20)}),
    ("f4", {"room": True}),
    ("f0", {"compression": 3, "codec": "mp3"}),
    ("f2", {"codec": "gsm"}),
    ("f3", {"music": (7, 17), "compression": 2}),
    ("f4", {"babble": (10, 20)}),
    ("f0", {"band": [0, 6000], "gain": -10}),
    ("fx", {"music": (10, 17), "noise": (12, 20)}),
]


class Settings(Section):
    sounds: Sounds = Sounds()
    shows: int = Field(4, ge=1, le=10_000, description="at most: there are fewer if the speech runs out")
    minutes: float = Field(10.0, gt=0, le=120, description="of speech in each")
    seed: int = Field(0, ge=0)


def read(request: Request) -> Iterator[Annotation]:
    settings, corpus = combine(Settings, [override_layer(request.settings)]), read_corpus(request.source)
    if settings.sounds.music is None or settings.sounds.noise is None:
        raise InputError("shows need folders of sounds: --set sounds.music=DIR --set sounds.noise=DIR")
    sources = Sources.from_folders(**dict(settings.sounds) | {"speech": settings.sounds.speech or corpus.folder})
    if not sources.rooms:
        request.notes.append("No scene is in a room, since sounds.rooms was not given.")
    rotation = cycle(entry for entry in _ROTATION if sources.rooms or "room" not in entry[1])
    rng, scenes, classes = np.random.default_rng(settings.seed), _scenes(corpus), list[Span]()
    scenes = [scenes[number] for number in rng.permutation(len(scenes))]
    for number in range(1, settings.shows + 1):
        running_order: list[list[Turn]] = []
        while (
            scenes and sum(turn.end - turn.start for scene in running_order for turn in scene) < 60 * settings.minutes
        ):
            running_order.append(scenes.pop())
        if running_order:
            show = _Show(f"show{number}", sources, rng)
            for scene, speech in zip(running_order, _speech_of(running_order, corpus), strict=True):
                focus = condition_of(scene[0]).lower()
                show.add_scene(scene, speech, *(next(rotation) if focus in ("", "f0") else (focus, {})))
            classes += show.classes
            path = write_flac(request.folder, show.name, [np.concatenate(show.pieces)])
            yield Annotation(corpus.folder / REFERENCE, show.turns, path, declared=DECLARATIONS)
    write_rttm(request.folder / "classes.rttm", classes)


class _Show:
    def __init__(self, name: str, sources: Sources, rng: np.random.Generator) -> None:
        self.name, self.sources, self.rng = name, sources, rng
        self.pieces: list[np.ndarray] = []
        self.turns: list[Turn] = []
        self.classes: list[Span] = []
        self.length = 0  # samples

    def add_scene(self, scene: Sequence[Turn], speech: Sequence[np.ndarray], focus: str, effects: dict) -> None:
        if not self.pieces or self.rng.random() < _INTERLUDES:
            self._add_interlude("music" if not self.pieces or self.rng.random() < 0.75 else "noise")
        drawn = {
            name: self.rng.uniform(*value) if isinstance(value, tuple) else value for name, value in effects.items()
        }
        condition, clean = Condition(**drawn), np.concatenate(speech)
        clean *= (_LEVEL / (active_power(clean) or _LEVEL)) ** 0.5
        times = ((self.length + np.cumsum([0, *map(len, speech)])) / RATE).tolist()
        for turn, start, end in zip(scene, times, times[1:], strict=False):
            described = labels(focus, sex_of(turn))
            self.turns.append(replace(turn, recording=self.name, channel="1", start=start, end=end, labels=described))
        kind = "music+speech" if condition.music is not None or focus == "f3" else "speech"
        kind = "telephone" if condition.telephone or focus == "f2" else kind
        self._add(simulate(clean, condition, self.sources, int(self.rng.integers(1 << 31))), kind)

    def _add_interlude(self, kind: str) -> None:
        length = _HUNDREDTH * int(self.rng.integers(300, 1000))
        times = self.length / RATE, (self.length + length) / RATE
        self.turns.append(Turn(self.name, "1", "inter_segment_gap", *times, labels("gap")))
        self._add(scaled(background(kind, length, self.sources, self.rng), _LEVEL / 2), kind)

    def _add(self, samples: np.ndarray, kind: str) -> None:
        self.classes.append(Span(self.name, "1", self.length / RATE, len(samples) / RATE, kind))
        self.pieces.append(samples)
        self.length += len(samples)


def _scenes(corpus: Corpus) -> list[list[Turn]]:
    scenes: list[list[Turn]] = []
    filling: dict[tuple[str, str], list[Turn]] = {}
    for turn in sorted(corpus.spoken_turns, key=lambda turn: (turn.recording, turn.start)):
        scene = filling.get(voice := (turn.speaker, condition_of(turn)))
        if scene is None or sum(part.end - part.start for part in [*scene, turn]) > _SCENE:
            scenes.append([])
            filling[voice] = scenes[-1]
        filling[voice].append(turn)
    return scenes


def _speech_of(scenes: Sequence[Sequence[Turn]], corpus: Corpus) -> list[list[np.ndarray]]:
    """Each turn's samples. A recording is decoded once."""
    files, reference = {name.casefold(): path for name, path in corpus.audio.items()}, corpus.folder / REFERENCE
    everything = {turns[0].recording: turns for turns in by_recording(corpus.reference.turns)}
    decoded, cut = lru_cache(2)(read_audio), {}
    for turns in by_recording(turn for scene in scenes for turn in scene):
        path = files[turns[0].recording.casefold()]
        channels = channel_numbers(everything[turns[0].recording], reference)
        for turn in turns:
            samples = decoded(path, channels[turn.channel.upper()])
            if error := overrun([turn], path, len(samples) / RATE, reference):
                raise error
            speech = samples[round(turn.start * RATE) : round(turn.end * RATE)]
            cut[turn] = np.pad(speech, (0, -len(speech) % _HUNDREDTH if len(speech) else _HUNDREDTH))
    return [[cut[turn] for turn in scene] for scene in scenes]
