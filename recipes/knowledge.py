"""Knowledge sources for N-best rescoring that a system's settings can name."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from recipes.settings.sections import Section


class Knowledge(Section, ABC):
    """Its fields are its settings. A weight under its name in `rescoring.weights.others` puts it to use."""

    @abstractmethod
    def score(self, hypotheses: list[list[str]]) -> Sequence[float]:
        """A score for each hypothesis of one list; higher is better."""
