"""The registry: a system's settings, with a section for each recogniser, segmenter and knowledge source.

Each of those is a class whose fields are its own settings. One line in `System` registers it, and names its section.
"""

from typing import Self

from pydantic import ValidationInfo, field_validator

from recipes.components import Component
from recipes.knowledge import Knowledge
from recipes.models.causal import CausalLm
from recipes.recognisers.combined import Combined
from recipes.recognisers.gmm import Gmm
from recipes.recognisers.gmm.tandem import Tandem
from recipes.recognisers.neural import Neural
from recipes.recognisers.outside.command import Command
from recipes.recognisers.outside.objects import PythonObject
from recipes.recognisers.outside.pipelines import Transformers
from recipes.recognisers.outside.stored import Stored
from recipes.recognisers.outside.whisper import Whisper
from recipes.recognisers.protocol import Recogniser
from recipes.recognisers.transducer import Transducer
from recipes.segmenters import Segmenter
from recipes.settings.paths import check_paths
from recipes.settings.shared import SharedSettings
from recognizer.words.forms import Form


class System(SharedSettings):
    """Everything that decides a system's words."""

    gmm: Gmm = Gmm()
    tandem: Tandem = Tandem()
    neural: Neural = Neural()
    transducer: Transducer = Transducer()
    whisper: Whisper = Whisper()
    transformers: Transformers = Transformers()
    command: Command = Command()
    python: PythonObject = PythonObject()
    stored: Stored = Stored()
    combined: Combined = Combined()
    causal_lm: CausalLm = CausalLm()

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
        is_used = self.segment and not self.recogniser_in_use.hears_whole_recordings
        return getattr(self, self.segment_with) if is_used else None

    @property
    def knowledge_in_use(self) -> dict[str, Knowledge]:
        weighted = self.rescoring.weights.others
        return {name: getattr(self, name) for name in self.registered(Knowledge) if name in weighted}

    @property
    def components_in_use(self) -> dict[str, Component]:
        return {self.recogniser: self.recogniser_in_use, **self.knowledge_in_use}

    def members(self) -> list[System]:
        """The systems that it combines, if it does."""
        return self.combined.systems(self) if self.recogniser == "combined" else []

    def named_members(self) -> dict[str, Recogniser]:
        """The recognisers of those of them that are built in, which take their own sections from here."""
        given = zip(self.combined.members, self.members(), strict=False)
        return {member.recogniser: member.recogniser_in_use for name, member in given if isinstance(name, str)}

    def _parts(self) -> list[Component | System]:
        return [*self.components_in_use.values(), *self.members()]

    def check_ready(self) -> None:
        """Name a missing file or program before any work is done."""
        check_paths(self)
        for part in self._parts():
            part.check_ready()

    def caveats(self, device: str) -> list[str]:
        """Why its words could not be promised on this machine, were it frozen."""
        return [text for part in self._parts() for text in part.caveats(device)]

    def resolved(self, device: str) -> Self:
        """With what it would choose on this machine, such as a precision or a model's commit, written out."""
        parts = {**self.named_members(), **self.components_in_use}
        return self.model_copy(update={name: part.resolved(device) for name, part in parts.items()})
