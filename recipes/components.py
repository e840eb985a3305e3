"""What recognisers and knowledge sources have in common: they may rest on things that a system's folder lacks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from recipes.settings.sections import Section


class Component(Section):
    """Its fields are its own settings."""

    def check_ready(self) -> None:
        """Name what it lacks on this machine, before any work is done."""

    def resolved(self, device: str) -> Self:
        """With every choice that it would make on this machine written out, for a run's record or a frozen system."""
        return self

    def files_to_freeze(self) -> dict[str, Path]:
        """The settings that would make any downloaded files the system's own."""
        return {}

    def caveats(self, device: str) -> list[str]:
        """Why a frozen system's words cannot be promised on this machine, such as a program that it does not hold."""
        return []

    def check_origins(self, files: Mapping[str, Path]) -> None:
        """Refuse what only the user may ask for. `files` has each of its settings that a TOML file gave."""
