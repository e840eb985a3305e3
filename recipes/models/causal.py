"""The knowledge source `causal_lm`: a neural language model that reads each hypothesis after the words before it."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from lm.ngrams import END
from recipes.engine.resident import resident
from recipes.knowledge import MOST_CONTEXT, Knowledge
from recipes.recognisers.pretrained import NamedModel
from recognizer.neural.checkpoint import Checkpoint, folder_of
from recognizer.rescoring import NBest
from recognizer.rescoring.causal import CausalModel
from recognizer.words.marks import noise_of

_FOLLOWING = 2  # words after a list that are read too, since they tell for one hypothesis or another


class CausalLm(NamedModel, Knowledge):
    section = "causal_lm"

    model: str = Field("HuggingFaceTB/SmolLM2-135M", description="a causal language model's name on Hugging Face")
    context: int = Field(40, ge=0, le=MOST_CONTEXT, description="words that it reads from before each piece")

    def score(self, hypotheses: list[list[str]]) -> np.ndarray:
        return _load(self.checkpoint(), "cpu").logprobs(list(map(_text, hypotheses)))

    def score_lists(self, earlier: list[str], lists: Sequence[NBest], device: str) -> list[np.ndarray]:
        """In ln, relative to each list's first hypothesis."""
        words, texts = earlier[max(len(earlier) - self.context, 0) :], []
        for listed in lists:
            hypotheses = [[listed.tokens[token].text for token in tokens] for tokens in listed.hypotheses]
            texts.append([_text([*words, *hypothesis, *listed.after[:_FOLLOWING]]) for hypothesis in hypotheses])
            words = words + hypotheses[0]
        contested = [text for rivals in texts if len(set(rivals)) > 1 for text in rivals]
        logprobs = dict(zip(contested, _load(self.checkpoint(), device).logprobs(contested), strict=True))
        return [
            np.array([logprobs.get(text, 0) - logprobs.get(rivals[0], 0) for text in rivals], float) for rivals in texts
        ]


def _text(words: Sequence[str]) -> str:
    return " ".join(word.replace("_", " ") for word in words if word != END and not noise_of(word))


@resident(keep=1)
def _load(checkpoint: Checkpoint, device: str) -> CausalModel:
    return CausalModel(folder_of(checkpoint), device)
