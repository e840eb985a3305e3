"""The sections of a system's settings."""

from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

Model = Literal["seed"] | Path  # CMU Sphinx's, or a file
Role = Literal["first_pass", "spontaneous", "rescoring"]  # of a language model
LANGUAGE_MODELS: tuple[Role, ...] = get_args(Role)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Mixing(Section):
    """A language model that is interpolated with some of a system's."""

    model: Path
    share: float = Field(0.1, ge=0, lt=1)
    into: tuple[Role, ...] = LANGUAGE_MODELS


class Models(Section):
    acoustic: Model = Field("seed", description="the acoustic model")
    telephone: Path | None = Field(None, description="another, of the same phones, for telephone speech")
    cross_word: Path | None = Field(None, description="another, on the same features, that rescores N-best lists")
    sets: Path | None = Field(None, description="the acoustic model adapted to each condition and sex")
    lexicon: Model = Field("seed", description="pronunciations, in CMU's format")
    variants: Path | None = Field(None, description="weights for those, and words that the lexicon lacks")
    words: Path | None = Field(None, description="words to add, one a line, each with or without its phones")
    first_pass: Model = Field("seed", description="an ARPA model, whose first two orders the search uses")
    spontaneous: Model | None = Field(None, description="the first-pass model for F1, F2 and telephone speech")
    rescoring: Model = Field("seed", description="an ARPA model or a KenLM binary, of any order")
    mixed_in: Path | None = Field(None, description="an ARPA model to interpolate with those language models")
    mixed_share: float = Field(0.1, ge=0, lt=1, description="its weight")
    mixed_into: tuple[Role, ...] = Field(LANGUAGE_MODELS, description="which of them")
    mixed_earlier: dict[str, Mixing] = Field({}, description="the system's own `mixed_in`, once you give another")


class Search(Section):
    beam: float = Field(120.0, gt=0, le=5000, description="how far a path may fall below the best, in ln likelihood")
    word_beam: float = Field(85.0, gt=0, le=5000, description="the same at the end of a word")
    most_active: int = Field(5000, ge=10, le=1_000_000, description="HMMs at a time")
    lookahead: bool = Field(False, description="prune by the frames to come too, which allows far fewer HMMs")
    graph_beam: float = Field(80.0, ge=0, le=5000, description="the same for a path to stay in the word graph")
    lm_weight: float = Field(9.0, gt=0, le=500, description="of the bigram's ln probabilities")
    word_penalty: float = Field(-5.0, description="added to a path at each word")
    pause: float = Field(-3.0, lt=0, description="ln probability of a pause inside a sentence")
    filler: float = Field(-12.0, lt=0, description="ln probability of a noise")
    hesitations: tuple[str, ...] = Field((), max_length=10, description='filled pauses, as phones: ["AH", "AH M"]')
    hesitation: float = Field(-5.0, lt=0, description="ln probability of each; the language model does not see them")


class Adaptation(Section):
    conditions: bool = Field(True, description="use the model set of each speaker's condition")
    sex: bool = Field(True, description="and of their sex")
    sample: int = Field(500, ge=1, description="a speaker's frames on which the sets are compared")
    mllr: bool = Field(True, description="adapt the model to the first pass's words, and search again")
    passes: int = Field(1, ge=1, le=5, description="how many times to do so")
    pool: Literal["speaker", "segment", "condition"] = Field("speaker", description="what shares one adaptation")
    shortest: float = Field(3.0, ge=0, description="seconds: a pool with less is not adapted")
    fmllr: bool = Field(False, description="transform the features too; always so for a speaker-normalised model")
    confident: float = Field(1.0, ge=0, le=4, description="a frame counts as its word's posterior to this power")
    classes: tuple[PositiveInt, ...] = Field((1,), max_length=10, description="of phones, at each level of MLLR's tree")
    prior: float = Field(300.0, gt=0, description="frames' worth of trust in the means as they were")
    variance_prior: float = Field(300.0, gt=0, description="the same for the variances")
    narrowing: float = Field(0.8, gt=0, le=1, description="the share of the beams that earlier passes search")
    stride: int = Field(1, ge=1, le=4, description="they score one frame in so many, and interpolate the rest")


class Weights(Section):
    """Of each knowledge source, beside the acoustics' 1."""

    first_pass: float = Field(0.0, description="of the bigram; below 0 it sharpens what the rescoring model adds")
    rescoring: float = Field(9.5, description="of the rescoring model")
    fillers: float = Field(9.0, description="of pauses, noises and hesitations")
    words: float = Field(-5.0, description="of the number of words")
    cross_word: float = Field(1.0, description="of the change in the acoustic score under models.cross_word")
    others: dict[str, float] = Field({}, description="for knowledge sources of your own, by name")


class Confidence(Section):
    """A word's confidence is the logistic function of its cues, so weighted."""

    bias: float = Field(0.0, description="a constant")
    graph: float = Field(0.25, description="the log odds of the word in the graph")
    list: float = Field(0.25, description="the same in its rescored list")
    duration: float = Field(0.0, description="its ln seconds")
    fit: float = Field(0.0, description="its ln likelihood a frame, against the best state's")
    neighbours: float = Field(0.0, description="the mean log odds of it and the word on each side")
    passage: float = Field(0.0, description="the same over ten words on each side")


class Rescoring(Section):
    method: Literal["nbest", "graph", "none"] = Field("nbest", description="`none` keeps the bigram's words")
    n: int = Field(100, ge=1, le=10_000, description="hypotheses in each list")
    weights: Weights = Weights()
    confidence: Confidence = Confidence()
