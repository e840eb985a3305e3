"""The settings of the recipes that train acoustic models."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from recipes.experiments.recipe import Sounds
from recipes.registry import System
from recipes.settings.sections import Section
from recognizer.acoustics.hmms import MOST_STATES
from recognizer.front_end.features import FrontEnd


class States(Section):
    states: int = Field(2500, ge=1, le=MOST_STATES, description="tied states, at the most")
    gaussians: int = Field(15_000, ge=1, le=2_000_000, description="in all, at the most")
    cross_word: bool = Field(True, description="model contexts across word boundaries")
    tied: bool = Field(False, description="all states share one codebook")
    streams: Literal[1, 3] = Field(1, description="3 gives cepstra and their two differences a codebook each")


class TiedWeights(Section):
    """The last estimate of a tied mixture's weights."""

    speakers: Literal["pooled", "averaged"] = Field("pooled", description="their data, or a model of each")
    smoothing: float = Field(0.0, ge=0, description="by co-occurrence: a state of this many frames is smoothed halfway")


class Lda(Section):
    taps: Literal[1, 3, 5, 7, 9, 11] = Field(7, description="neighbouring frames")
    size: int = Field(40, ge=2, le=100, description="features")


class Bottleneck(Section):
    front_end: FrontEnd = FrontEnd(bands=40, cepstra=40, low=100, high=7000, lifter=0, remove_noise=False)
    copies: int = Field(6, ge=1, le=100, description="of the corpus under simulated conditions")
    width: int = Field(384, ge=8, le=4096, description="of the hidden layers")
    epochs: float = Field(5.0, gt=0, le=1000, description="over all the copies")
    mmi_copies: int = Field(2, ge=0, le=100, description="more copies, for MMI of the network and the Gaussians")
    mmi_epochs: float = Field(2.0, gt=0, le=1000, description="over all of those")

    @model_validator(mode="after")
    def _keeps_the_spectrum(self) -> Self:
        if self.front_end.kind != "mfcc" or self.front_end.cepstra != self.front_end.bands or self.front_end.lifter:
            raise ValueError("the network needs mel cepstra, as many as there are bands, with lifter = 0")
        return self


class Upsampler(Section):
    """The network from the hidden states of the `tandem` section's encoder to features."""

    blocks: tuple[PositiveInt, ...] = Field((12, 16), min_length=1, description="of the encoder, counted from 1")
    copies: int = Field(1, ge=1, le=100, description="of the corpus under simulated conditions")
    width: int = Field(256, ge=8, le=4096, description="of the hidden layers")
    epochs: float = Field(10.0, gt=0, le=1000, description="over all the copies")
    mmi_epochs: float = Field(0.0, ge=0, le=1000, description="then, of the network and the Gaussians together")


class Sets(Section):
    """How model sets are adapted, by MLLR and then MAP."""

    conditions: bool = Field(True, description="a set for each of M1 to M5")
    sex: bool = Field(True, description="and for each sex")
    real_minutes: float = Field(20.0, ge=0, description="a condition that the corpus has less of is simulated")
    prior: float = Field(15.0, gt=0, description="frames' worth of trust in a Gaussian")
    weight_prior: float = Field(100.0, gt=0, description="frames' worth of trust in a state's weights")
    share: float = Field(1.0, gt=0, le=1, description="of each set's move from the model that is kept")
    variances: bool = Field(True, description="adapt these too")
    relative: bool = Field(False, description="drop the move that all sets share, which would undo MMI")


class Training(System):
    """Train a system. A system's settings may be given too, and become the new system's."""

    task: Literal["train"] = "train"
    corpus: Path
    hours: float | None = Field(None, gt=0, description="train on only about this much of the corpus")
    front_end: FrontEnd = FrontEnd()
    telephone: FrontEnd | None = Field(None, description="also train a model with this front end, for telephone speech")
    model: States = States()
    tied_weights: TiedWeights = TiedWeights()
    cross_word_rescoring: bool = Field(False, description="also train a cross-word model to rescore N-best lists with")
    projection: Literal["differences", "lda", "bottleneck", "tandem"] = Field(
        "lda", description="what the Gaussians see"
    )
    lda: Lda = Lda()
    bottleneck: Bottleneck = Bottleneck()
    upsampler: Upsampler = Upsampler()
    speaker_adaptive: bool = Field(True, description="train on features that fMLLR has normalised")
    variant_probabilities: bool = Field(True, description="learn how often each pronunciation is used")
    sets: Sets | None = Field(None, description="also build model sets")
    sounds: Sounds = Sounds()

    @property
    def has_network(self) -> bool:
        return self.projection in ("bottleneck", "tandem")

    @model_validator(mode="after")
    def _streams_are_differences(self) -> Self:
        if self.model.streams > 1 and self.projection != "differences":
            raise ValueError('three streams need projection = "differences"')
        if self.tied_weights != TiedWeights() and not self.model.tied:
            raise ValueError("tied_weights needs model.tied = true")
        if (self.cross_word_rescoring or self.model.tied) and (self.speaker_adaptive or self.has_network):
            raise ValueError("tied mixtures and cross-word rescoring need speaker_adaptive = false, and no bottleneck")
        if self.telephone and self.projection == "tandem":
            raise ValueError("a tandem system has one front end, so it cannot have a telephone model")
        return self
