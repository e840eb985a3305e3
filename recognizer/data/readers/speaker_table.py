"""A table of what the sound cannot tell about speakers. Commas, semicolons, tabs or blanks part its words.

speaker,dialect,mode,sex
Li Wu,non-native,,male
ann_lee spontaneous
"""

import re
from typing import NamedTuple

from scoring.files import InputError, StrPath

_TRAITS = {"native": "dialect", "non-native": "dialect", "planned": "mode", "spontaneous": "mode"}
_TRAITS |= {"female": "sex", "male": "sex"}


class Traits(NamedTuple):
    """Each is empty if the table does not say."""

    dialect: str = ""
    mode: str = ""
    sex: str = ""


def parse_speaker_table(text: str, path: StrPath) -> dict[str, Traits]:
    """By name, in lower case and with `_` for a blank."""
    table: dict[str, Traits] = {}
    for line, row in enumerate(text.casefold().split("\n"), 1):
        words = re.findall(r'[^\s,;"]+', re.sub(r"\bnon[ _]?native\b", "non-native", row))
        named = next((place for place, word in enumerate(words) if place and word in _TRAITS), len(words))
        name, traits = "_".join(words[:named]), words[named:]
        is_heading = not table and not traits and name.startswith(("speaker", "name"))
        if not words or row.lstrip().startswith("#") or is_heading:
            continue
        if not traits or not set(traits) <= _TRAITS.keys():
            raise InputError(f"expected a speaker and then some of {', '.join(_TRAITS)}", path, line)
        table[name] = table.get(name, Traits())._replace(**{_TRAITS[trait]: trait for trait in traits})
    if not table:
        raise InputError("no speaker is listed", path)
    return table
