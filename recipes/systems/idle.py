"""Settings that cannot act. A change to one is refused, or an experiment would report that it makes no difference."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from recipes.knowledge import Knowledge
from recipes.recognisers.protocol import Recogniser
from recipes.registry import System
from recipes.settings.layers import Layer, leaves, override_layer
from recipes.settings.sections import Models
from recipes.settings.toml import Key, line_of
from scoring.files import InputError

_FOR_RECOGNISERS = ("models", "search", "adaptation", "rescoring")


def check_changes(layers: Iterable[Layer], before: Mapping[Key, Any], systems: Sequence[System]) -> None:
    """Refuse a change that acts in none of the systems, unless it is another of the changes that switches it off."""
    after = values_of(systems[0])
    given = {key: (value, file) for values, file in layers for key, value in leaves(values)}
    changed = [key for key in given if key[0] in System.model_fields and after.get(key) != before.get(key)]
    _note_mixing([key[1] for key in changed if key[0] == "models"], systems[0].models)
    causes = {key: [_why_idle(key, system) for system in systems] for key in changed}
    acting = {".".join(key) for key in changed if not all(causes[key])} - {"recogniser"}
    for key in changed:
        if all(causes[key]) and acting.isdisjoint(re.findall(r"[\w.]+", " ".join(causes[key]))):
            value, file = given[key]
            raise InputError(f"{'.'.join(key)} cannot act: {causes[key][0]}", file, line_of(key, value, file))


def _note_mixing(changed: Sequence[str], models: Models) -> None:
    """Whoever gives a language model may not know that the system mixes another in."""
    if models.mixed_in and set(changed) & set(models.mixed_into) and not {"mixed_in", "mixed_share"} & set(changed):
        advice = "the system's own model is mixed into yours with a share of %g; models.mixed_in=none leaves it out"
        logging.getLogger("hub4").warning(advice, models.mixed_share)


def values_of(system: System) -> dict[Key, Any]:
    return dict(leaves(system.model_dump(mode="json")))


def values_before(system: System, layer: Layer) -> dict[Key, Any]:
    """What the settings would be with the system's own layer alone. That layer may not be valid by itself."""
    defaults = override_layer(system.recogniser_in_use.defaults).values
    return values_of(System()) | dict(leaves(defaults)) | dict(leaves(layer.values))


def _is_under(key: Key, name: str) -> bool:
    return f"{'.'.join(key)}.".startswith(f"{name}.")


def _why_idle(key: Key, system: System) -> str:
    """Why this setting does nothing in this system, naming the setting that switches it off. Empty if it can act."""
    read = (system.recogniser, *system.recogniser_in_use.reads, *system.named_members())
    is_read = any(_is_under(key, name) for name in read)
    if not is_read and key[0] in (*_FOR_RECOGNISERS, *system.registered(Recogniser)):
        return f"the recogniser {system.recogniser} does not read it"
    models, idle = system.models, dict[str, Sequence[str]]()
    if not system.segment and not key[-1].endswith("_piece"):  # the chopper's are in the segmenter's section
        idle["segment is false"] = ["segmenter", "segment_with"]
    if system.recogniser_in_use.hears_whole_recordings:
        idle[f"{system.recogniser} hears whole recordings"] = ["segmenter", "segment_with", "chopping"]
    for name in system.registered(Knowledge):
        if name not in system.knowledge_in_use:
            idle[f"there is no rescoring.weights.others.{name}"] = [name]
    if not models.mixed_in:
        idle["there is no models.mixed_in"] = ["models.mixed_share", "models.mixed_into"]
    if not models.cross_word:
        idle["there is no models.cross_word"] = ["rescoring.weights.cross_word"]
    if not system.adaptation.mllr:
        fitting = set(type(system.adaptation).model_fields) - {"conditions", "sex", "sample", "mllr"}
        idle["adaptation.mllr is false"] = [f"adaptation.{name}" for name in fitting]
    if system.rescoring.method == "none":
        weights = [f"rescoring.weights.{name}" for name in system.rescoring.weights.model_dump(exclude={"others"})]
        idle['rescoring.method is "none"'] = ["models.rescoring", "models.cross_word", *weights]
    causes = [*idle.items(), *system.recogniser_in_use.idle_settings(system).items()]
    return next((cause for cause, names in causes if any(_is_under(key, name) for name in names)), "")
