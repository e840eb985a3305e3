"""Model sets: one model adapted to each of LIMSI's conditions and each sex, kept as small differences from it.

A set is named `M2` or `M2-female`. A difference is a byte for each number: a mean's move in standard deviations, or the
ln ratio of a variance or a weight.
"""

import zlib
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from recognizer.acoustics.mixtures import Mixtures
from recognizer.arrays import load_arrays, save_arrays
from scoring.files import InputError, StrPath

FAMILIES = {"M1": "wideband", "M2": "telephone", "M3": "music", "M4": "noise", "M5": "non-native"}
FAMILY_OF = {"F0": "M1", "F1": "M1", "F2": "M2", "F3": "M3", "F4": "M4", "F5": "M5"}
_HEARD_AS = {"speech": tuple(FAMILIES), "telephone": ("M2",), "music+speech": ("M3", "M4")}
_STEPS = {"means": 1 / 24, "variances": 1 / 24, "weights": 1 / 8}
_KIND, _VERSION = "model sets", 1

Differences = dict[str, dict[str, np.ndarray]]  # by set, then by parameter


def carried_over(adapted: Mixtures, start: Mixtures, other: Mixtures) -> Mixtures:
    """`other`, moved as `start` was to make `adapted`."""
    return replace(
        other,
        means=other.means + (adapted.means - start.means),
        variances=other.variances * (adapted.variances / start.variances),
        weights=other.weights * (adapted.weights / start.weights),
    )


def save_sets(path: StrPath, base: Mixtures, sets: Mapping[str, Mixtures], share: float = 1.0) -> None:
    """Keep this `share` of each set's move away from `base`."""
    arrays: dict[str, np.ndarray] = {}
    for name, adapted in sets.items():
        moves = {
            "means": (adapted.means - base.means) / np.sqrt(base.variances),
            "variances": np.log(adapted.variances / base.variances),
            "weights": np.log(adapted.weights / base.weights),
        }
        steps = {
            part: np.round(share * move / _STEPS[part]).clip(-127, 127).astype(np.int8) for part, move in moves.items()
        }
        arrays |= {f"{name}.{part}": values for part, values in steps.items() if values.any() or part == "means"}
    save_arrays(path, _KIND, _VERSION, arrays, base=_checksum(base))


def load_sets(path: StrPath, base: Mixtures) -> Differences:
    arrays, facts = load_arrays(path, _KIND, _VERSION)
    sets: Differences = {}
    is_for_base = facts.get("base") == _checksum(base)
    for key, values in sorted(arrays.items()):
        name, _, part = key.rpartition(".")
        if not is_for_base or part not in _STEPS or values.shape != getattr(base, part).shape:
            raise InputError("these model sets were made for another acoustic model; set models.sets to match", path)
        sets.setdefault(name, {})[part] = values
    return sets


def _checksum(base: Mixtures) -> int:
    return zlib.crc32(np.ascontiguousarray(base.means, np.float32).data)


def restore(base: Mixtures, difference: Mapping[str, np.ndarray]) -> Mixtures:
    means, variances, weights = (np.float32(step) * difference.get(part, np.int8(0)) for part, step in _STEPS.items())
    return replace(
        base,
        means=base.means + means * np.sqrt(base.variances),
        variances=base.variances * np.exp(variances),
        weights=base.weights * np.exp(weights),
    )


def candidates(
    names: Collection[str], condition: str, kind: str, sex: str | None, by_condition: bool, by_sex: bool
) -> list[str]:
    """The sets that a speaker's labels leave open, for likelihood to choose from. None means the unadapted model.

    A given focus condition fixes the family, as in the paper. Without one the segmenter's class narrows it down.
    """
    families = [FAMILY_OF[condition]] if condition in FAMILY_OF else FAMILIES if condition else _HEARD_AS[kind]
    for allowed in (families if by_condition else (), ["M1"] if by_condition or by_sex else ()):
        sets = []
        for family in allowed:
            sexed = [name for name in names if by_sex and name.startswith(f"{family}-{sex or ''}")]
            if sexed:
                sets += sexed
            elif family in names:
                sets.append(family)
        if sets:
            return sets
    return []
