"""A trained segmenter, and the folder that holds one."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from recognizer.acoustics.mixtures import Mixtures
from recognizer.arrays import load_arrays, save_arrays
from recognizer.confinement import file_in
from recognizer.front_end.projection import Layer, project
from recognizer.front_end.stored_layers import layer_arrays, layer_shapes, layers_from, output_width
from scoring.files import InputError, StrPath
from segmenter.features.cepstra import class_cepstra
from segmenter.features.cues import class_cues
from segmenter.features.frames import Frames
from segmenter.features.vectors import INPUTS, Odds
from segmenter.segments import KINDS, SEXES
from segmenter.sex import SexModel

Features = Literal["cues", "cepstra"]
FILE = "segmenter.safetensors"
SHIPPED = Path(__file__).parent / "models"
STATES = 3  # of a class
_WIDTHS, _SEX_WIDTHS = {"cues": 374, "cepstra": 39}, (1, 14)  # of the features
_KIND = "segmenter"
_FIRST_VERSION, _VERSION = 1, 2  # of the format; the first is that of release 0.1.0, and has no networks
_PREFIXES = ("classes.", "sex.pitch.", "sex.cepstra.")
_NETWORKS = ("bottleneck", "voices", "detector")


@dataclass(frozen=True, eq=False)
class Model:
    features: Features
    bottleneck: tuple[Layer, ...]  # the network that the features go through first, if there is one
    centre: np.ndarray  # (inputs,) subtracted before the projection
    projection: np.ndarray  # (inputs, width)
    classes: Mixtures  # a codebook for each class, which its beginning, middle and end states share
    sexes: SexModel
    voices: tuple[Layer, ...]  # the network of speaker vectors; without one, speakers are found by BIC alone
    detector: tuple[Layer, ...]  # the network that gives `Odds`; a model has it if it has `voices`

    def project(self, features: torch.Tensor) -> torch.Tensor:
        """The network hears a mirror image beyond each end, since a step that is merely repeated is a held note."""
        if reach := sum(layer.reach for layer in self.bottleneck):
            mirrored = np.pad(np.arange(len(features)), reach, "reflect")
            features = project(features[mirrored], self.bottleneck)[reach:-reach]
        centre, projection = (torch.tensor(a, device=features.device) for a in (self.centre, self.projection))
        return (features - centre) @ projection

    def save(self, folder: StrPath) -> None:
        arrays = {"centre": self.centre, "projection": self.projection}
        for prefix, mixtures in zip(_PREFIXES, (self.classes, *self.sexes), strict=True):
            arrays |= mixtures.to_arrays(prefix)
        networks = dict(zip(_NETWORKS, (self.bottleneck, self.voices, self.detector), strict=True))
        for name, layers in networks.items():
            arrays |= layer_arrays(layers, f"{name}.")
        shapes = {name: layer_shapes(layers) for name, layers in networks.items()}
        save_arrays(Path(folder) / FILE, _KIND, _VERSION, arrays, features=self.features, **shapes)


def class_features(features: Features, samples: torch.Tensor, frames: Frames) -> torch.Tensor:
    """One row of cues for each step, or ten rows of cepstra."""
    return class_cues(samples, frames) if features == "cues" else class_cepstra(samples)


def load_model(name: str | Path) -> Model:
    """A shipped model, given its name as a string, or the model in a folder."""
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{FILE}"))
    path = (SHIPPED / name if name in shipped else Path(name)) / FILE
    if not path.is_file():
        raise InputError(f"the segmenter model is {', '.join(shipped)} or a folder with a {FILE}, not {str(name)!r}")
    arrays, facts = load_arrays(file_in(path.parent, FILE), _KIND, _FIRST_VERSION, _VERSION)
    with suppress(KeyError, TypeError, ValueError):
        bottleneck, voices, detector = (layers_from(arrays, facts.get(name, ()), f"{name}.") for name in _NETWORKS)
        classes, *sexes = (Mixtures.from_arrays(arrays, prefix) for prefix in _PREFIXES)
        centre, projection = arrays["centre"], arrays["projection"]
        model = Model(facts["features"], bottleneck, centre, projection, classes, SexModel(*sexes), voices, detector)
        if _is_consistent(model):
            return model
    raise InputError("the segmenter model is damaged: its parts do not fit together", path)


def is_from_first_release(folder: Path) -> bool:
    """Whether the folder holds a model that 0.1.0 trained. `load_model` says what is wrong with any other."""
    with suppress(InputError, OSError):
        load_arrays(file_in(folder, FILE), _KIND, _FIRST_VERSION)
        return True
    return False


def _is_consistent(model: Model) -> bool:
    """The Viterbi kernel checks no bounds, so a file's numbers are checked here."""
    inputs, width = model.projection.shape
    return (
        output_width(model.voices, INPUTS) > 1
        and (output_width(model.detector, INPUTS) == len(Odds._fields) if model.voices else not model.detector)
        and all(
            type(layer.frames) is int and layer.frames == 1
            for layer in model.bottleneck + model.voices + model.detector
        )
        and inputs == output_width(model.bottleneck, _WIDTHS[model.features])
        and model.centre.shape == (inputs,)
        and model.centre.dtype == model.projection.dtype == np.float32
        and model.classes.fits(STATES * len(KINDS), width)
        and all(mixtures.fits(2 * len(SEXES), size) for mixtures, size in zip(model.sexes, _SEX_WIDTHS, strict=True))
    )
