"""How a system that an earlier release wrote keeps its meaning."""

import logging
from typing import Any

from recipes.settings.layers import Layer, leaves, override_layer
from recipes.settings.sections import LANGUAGE_MODELS
from recipes.settings.toml import NONE

# Each setting that is new since 0.1.0, with the value that does what the code did before it existed. A frozen system
# writes out every setting, so one that it lacks is newer than it is, and takes the value here and not the default.
# The section of a new recogniser or knowledge source needs no lines.
BEFORE_IT_EXISTED: dict[str, Any] = {
    "segment_with": "segmenter",
    "letter_stops": "none",
    "levelling": False,
    "segmenter.bed_bonus": 0.0,
    "segmenter.music_cost": 0.0,
    "segmenter.noise_cost": 0.0,
    "segmenter.split_at_silences": False,
    "segmenter.speaker_count": NONE,
    "segmenter.speaker_threshold": 0.72,  # which no model of that day reads
    "segmenter.detector_weight": 0.0,
    "neural.missed_bonus": 0.0,
    "search.lookahead": False,
    "adaptation.sample": 500,
    "adaptation.stride": 1,
    "mark_music": False,
    "models.mixed_into": LANGUAGE_MODELS,  # but see `_seed_alone`
    "models.mixed_earlier": {},
}


def migrated(system: Layer, is_frozen: bool) -> Layer:
    """A system's file, with the settings that it was written too early to give."""
    written = {".".join(key): value for key, value in leaves(system.values)}
    older = {key: value for key, value in BEFORE_IT_EXISTED.items() if is_frozen and key not in written}
    older |= _seed_alone(written, system, is_frozen)
    return Layer(override_layer({**system.values, **older}).values, system.file) if older else system


def _seed_alone(written: dict[str, Any], system: Layer, is_frozen: bool) -> dict[str, Any]:
    """Release 0.1.0 mixed only into the seed, and a system that it saved was tuned or frozen so.

    Such a file gives all the settings of its day. One that somebody typed gives a few, and means what it says.
    """
    was_saved = {"recogniser", "chopping", "models.lexicon", "neural.lead"} <= written.keys()
    if not was_saved or "models.mixed_into" in written or written.get("models.mixed_in", NONE) == NONE:
        return {}
    models = {name: written.get(f"models.{name}", NONE) for name in LANGUAGE_MODELS}
    if not (left_out := [name for name, model in models.items() if model not in ("seed", NONE)]):
        return {}
    if not is_frozen:
        advice = "%s is from 0.1.0, so models.mixed_in is not mixed into %s; models.mixed_into changes that"
        logging.getLogger("hub4").warning(advice, system.file, " or ".join(left_out))
    return {"models.mixed_into": [name for name, model in models.items() if model == "seed"]}
