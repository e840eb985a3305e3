"""The registry: a system's settings, with a section for each recogniser, segmenter and knowledge source.

Each of those is a class whose fields are its own settings. One line in `System` registers it, and names its section.
"""

from typing import Self

from pydantic import ValidationInfo, field_validator

from recipes.knowledge import Knowledge
from recipes.recognisers.gmm import Gmm
from recipes.recognisers.neural import Neural
from recipes.recognisers.protocol import Recogniser
from recipes.segmenters import Segmenter
from recipes.settings.shared import SharedSettings
from recognizer.rescoring import KnowledgeSource
from recognizer.words.forms import Form


class System(SharedSettings):
    """Everything that decides a system's words."""

    gmm: Gmm = Gmm()
    neural: Neural = Neural()

    @classmethod
    def registered(cls, kind: type) -> list[str]:
        """The names of the recognisers, the segmenters or the knowledge sources."""
        return [name for name, field in cls.model_fields.items() if isinstance(field.default, kind)]

    @field_validator("recogniser", "segment_with")
    @classmethod
    def _is_registered(cls, name: str, setting: ValidationInfo) -> str:
        names = cls.registered(Recogniser if setting.field_name == "recogniser" else Segmenter)
        if name not in names:
            raise ValueError(f"should be {' or '.join(names)}, not {name!r}")
        return name

    @property
    def recogniser_in_use(self) -> Recogniser:
        return getattr(self, self.recogniser)

    @property
    def form(self) -> Form:
        return self.recogniser_in_use.form()

    @property
    def segmenter_in_use(self) -> Segmenter | None:
        return getattr(self, self.segment_with) if self.segment else None

    @property
    def knowledge_in_use(self) -> dict[str, KnowledgeSource]:
        weighted = self.rescoring.weights.others
        return {name: getattr(self, name).score for name in self.registered(Knowledge) if name in weighted}

    def resolved(self, device: str) -> Self:
        """With what its recogniser would choose on this machine, such as a precision, written out."""
        return self.model_copy(update={self.recogniser: self.recogniser_in_use.resolved(device)})
