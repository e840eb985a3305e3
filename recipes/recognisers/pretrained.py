"""The settings that name a pretrained model: by its name on Hugging Face, or by its folder."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field

from recipes.components import Component
from recipes.models.encoders import Encoder
from recipes.recognisers.protocol import Recogniser
from recognizer.neural.checkpoint import PINNED, Checkpoint, Published, choose_precision, folder_of, local_copy
from scoring.files import InputError


class NamedModel(Component):
    """A recogniser or a knowledge source that rests on one. It gives `model` a default."""

    section: ClassVar[str]  # its name in the registry, for messages

    model: str
    revision: str | None = Field(None, description="its commit; by default the one that hub4 pins, or else the latest")
    folder: Path | None = Field(None, description="a model in transformers' layout, to use in place of that")

    @property
    def published(self) -> Published:
        return Published(self.model, self.revision or PINNED.get(self.model, "main"))

    def checkpoint(self) -> Checkpoint:
        """The folder, or the name and the commit. The model is downloaded here, if need be."""
        if self.folder:
            return self.folder
        if Path(self.model).is_dir():
            cause = f"{self.section}.model is a name on Hugging Face; give a folder as {self.section}.folder"
            raise InputError(cause, self.model)
        return Published(self.model, folder_of(self.published).name)

    def resolved(self, device: str) -> Self:
        checkpoint = self.checkpoint()
        return self.model_copy(update={"revision": checkpoint.revision if isinstance(checkpoint, Published) else None})

    def files_to_freeze(self) -> dict[str, Path]:
        return {} if self.folder else {"folder": folder_of(self.published)}

    def check_origins(self, files: Mapping[str, Path]) -> None:
        """A file cannot cause a download: the model that it names is the default or pinned, or is here already."""
        file = files.get("model") or files.get("revision")
        default = type(self).model_fields["model"].default
        is_known = self.published in {(default, PINNED.get(default, "main")), *PINNED.items()}
        if file and not (self.folder or is_known or local_copy(self.published)):
            name, revision = self.published
            given = f"--set {self.section}.model={name} --set {self.section}.revision={revision}"
            raise InputError(f"names a model that is not on this machine; to download it, give {given}", file)


class Pretrained(NamedModel, Recogniser):
    """A recogniser whose encoder our own code may run."""

    precision: Literal["auto", "int8", "bfloat16", "float32"] = Field("auto", description="`auto` is the fastest")

    def encoder(self, device: str) -> Encoder:
        """On the CPU if the precision is int8, whatever the device, since that keeps a frozen system's words."""
        checkpoint = self.checkpoint()
        precision = choose_precision(self.precision, folder_of(checkpoint), device)
        encoder = Encoder(checkpoint, precision, "cpu" if precision == "int8" else device)
        warn = logging.getLogger("hub4").warning
        if encoder.device != device:
            warn("int8 runs on the CPU; %s.precision=auto uses the GPU, and may give other words", self.section)
        if self.precision not in ("auto", precision):
            warn("this machine lacks %s, so %s is used, and the words cannot be promised", self.precision, precision)
        return encoder

    def caveats(self, device: str) -> list[str]:
        precision = choose_precision(self.precision, folder_of(self.checkpoint()), device)
        return [] if self.precision in ("auto", precision) else [f"this machine lacks {self.precision}"]

    def resolved(self, device: str) -> Self:
        return super().resolved(device).model_copy(update={"precision": self.encoder(device).precision})
