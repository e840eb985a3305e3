"""What a user can change without training. Costs are in ln likelihood, of which a step of 0.1 s gives a few units."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

lazy from segmenter.model import is_from_first_release

_FIRST_DEFAULTS = {
    "bed_bonus": 0.0,
    "noise_cost": 0.0,
    "margin": 0.2,
    "longest_pause": 1.8,
    "split_at_silences": False,
}


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: Literal["default", "limsi-1996"] | Path = Field("default", description="a shipped model, or a folder")
    change_cost: float = Field(7.0, ge=0, description="of a change of class")
    speech_change_cost: float = Field(30.0, ge=0, description="of a change from one class of speech to another")
    speech_bonus: float = Field(0.4, description="added to speech at each step: more loses less, and takes more music")
    bed_bonus: float = Field(0.75, description="added to music+speech at each step: more finds quieter music behind")
    music_cost: float = Field(0.0, description="taken from music at each step: more loses less speech over music")
    noise_cost: float = Field(1.5, description="taken from noise at each step: more loses less speech in a crowd")
    detector_weight: float = Field(0.7, ge=0, le=100, description="of the detector's odds, beside the mixtures' scores")
    shortest_speech: float = Field(0.8, ge=0.7, le=30, description="seconds")
    shortest_gap: float = Field(1.5, ge=0.7, le=30, description="seconds of music or noise")
    longest_pause: float = Field(1.6, ge=0, le=60, description="seconds between margins that still count as speech")
    margin: float = Field(0.3, ge=0, le=5, description="seconds of music or noise kept on each side of speech")
    split_at_silences: bool = Field(True, description="decode what lies between digital silences on its own")
    adapt: bool = Field(True, description="adapt the class models to the show, and decode again")
    speakers: bool = Field(True, description="find speakers and their sex")
    speaker_count: int | None = Field(None, ge=1, le=1000, description="in each recording, if it is known")
    speaker_threshold: float = Field(
        0.77, ge=-1, le=2, description="of two voices' likeness: less gives fewer speakers"
    )
    bic_weight: float = Field(1.4, gt=0, le=100, description="of BIC's penalty: more gives fewer speakers")
    shortest_piece: float = Field(15.0, ge=0.01, description="seconds from one cut of the chopper to the next")
    longest_piece: float = Field(30.0, ge=1, le=300, description="seconds: a longer segment is chopped")

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_models_day(cls, given: Any) -> Any:
        """A model that 0.1.0 trained, as it did `limsi-1996`, keeps that release's defaults, and so its labels."""
        model = given.get("model") if isinstance(given, dict) else None
        if not isinstance(model, str | Path) or model == "default":
            return given
        return _FIRST_DEFAULTS | given if model == "limsi-1996" or is_from_first_release(Path(model)) else given

    @model_validator(mode="after")
    def _pieces_are_possible(self) -> Self:
        if self.shortest_piece > self.longest_piece:
            raise ValueError("shortest_piece is longer than longest_piece")
        return self
