"""An acoustic model: tied-state triphone HMMs of three states, left to right, with no skips."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from recognizer.acoustics.mixtures import Mixtures
from recognizer.arrays import load_arrays, save_arrays
from recognizer.front_end.features import FrontEnd
from recognizer.front_end.hidden_states import SUBFRAMES, Blocks
from recognizer.front_end.projection import Layer
from recognizer.front_end.stored_layers import layer_arrays, layer_shapes, layers_from, output_width
from scoring.files import InputError, StrPath

INSIDE, FIRST, LAST, ALONE = range(4)  # a phone's position in its word
SILENCE = "SIL"
MOST_STATES, MOST_PHONES = 65_535, 250
_KIND, _VERSION = "acoustic model", 1


class Hmms(NamedTuple):
    triphones: np.ndarray  # (position, phone, left phone, right phone) int32: the HMM of each
    states: np.ndarray  # (hmms, 3) int32 tied states
    stay: np.ndarray  # (states,) float32 ln probability of the self-loop
    silence: int  # the phone that stands as context at a pause or a filler


def is_noise(phone: str) -> bool:
    """The phones of fillers, breaths and noises are named like `+NSN+`."""
    return len(phone) > 2 and phone[0] == phone[-1] == "+"


@dataclass(frozen=True, eq=False)
class AcousticModel:
    front_end: FrontEnd
    phones: tuple[str, ...]
    hmms: Hmms
    mixtures: Mixtures
    projection: tuple[Layer, ...] = ()
    normalised: Mixtures | None = None  # from speaker-adaptive training: for features that fMLLR has normalised
    blocks: Blocks | None = None  # of a pretrained encoder, whose hidden states the projection takes beside the cepstra

    @property
    def noises(self) -> list[int]:
        return [number for number, phone in enumerate(self.phones) if is_noise(phone)]

    @cached_property
    def phone_of_state(self) -> np.ndarray:
        of_hmm, phones = np.zeros(len(self.hmms.states), int), np.zeros(self.mixtures.states, int)
        of_hmm[self.hmms.triphones] = np.arange(len(self.phones))[:, None, None]
        phones[self.hmms.states] = of_hmm[:, None]
        return phones

    @cached_property
    def spoken(self) -> np.ndarray:
        """(states,) false for those of pauses and noises."""
        return ~np.isin(self.phone_of_state, [self.hmms.silence, *self.noises])


def save_model(path: StrPath, model: AcousticModel) -> None:
    triphones, states, stay, _ = model.hmms
    arrays = {"triphones": triphones.astype(np.min_scalar_type(len(states))), "states": states, "stay": stay}
    arrays |= model.mixtures.to_arrays() | (model.normalised.to_arrays("normalised.") if model.normalised else {})
    arrays |= layer_arrays(model.projection)
    facts = {"front_end": model.front_end.model_dump(), "layers": layer_shapes(model.projection)}
    save_arrays(path, _KIND, _VERSION, arrays, phones=model.phones, blocks=model.blocks, **facts)


def load_model(path: StrPath) -> AcousticModel:
    arrays, facts = load_arrays(path, _KIND, _VERSION)
    try:
        phones = tuple(facts["phones"])
        tables = (
            arrays["triphones"].astype(np.int32),
            arrays["states"].astype(np.int32),
            arrays["stay"].astype(np.float32),
        )
        layers = layers_from(arrays, facts["layers"])
        normalised = Mixtures.from_arrays(arrays, "normalised.") if "normalised.means" in arrays else None
        hmms, mixtures = Hmms(*tables, phones.index(SILENCE)), Mixtures.from_arrays(arrays)
        blocks = TypeAdapter[Blocks | None](Blocks | None).validate_python(facts.get("blocks"))
        model = AcousticModel(FrontEnd(**facts["front_end"]), phones, hmms, mixtures, layers, normalised, blocks)
        if _is_consistent(model):
            return model
    except KeyError, ValueError, TypeError, IndexError, ValidationError:
        pass
    raise InputError("the acoustic model is damaged: its parts do not fit together", path)


def _is_consistent(model: AcousticModel) -> bool:
    """The search's kernels check no bounds, so a file's numbers are checked here."""
    triphones, states, stay, _ = model.hmms
    shaped = triphones.shape == (4, *[len(model.phones)] * 3) and states.shape[1:] == (3,) and len(stay) <= MOST_STATES
    within = 0 <= triphones.min() <= triphones.max() < len(states) and 0 <= states.min() <= states.max() < len(stay)
    features = model.front_end.cepstra * (1 if model.projection else 3)
    features, subframes = (model.blocks.inputs(features), SUBFRAMES) if model.blocks else (features, 1)
    frames = [layer.frames for layer in model.projection] or [1]
    shaped &= frames == [*[1] * (len(frames) - 1), subframes] and type(frames[-1]) is int
    features = output_width(model.projection, features)
    shaped &= features % subframes == 0
    features //= subframes
    models = [model.mixtures, model.normalised or model.mixtures]
    whole = all(mixtures.fits(len(stay), features) and mixtures.weights.min() > 0 for mixtures in models)
    return bool(shaped and within and whole and stay.ndim == 1 and (stay < 0).all())
