"""The neural recogniser: chop the speech, encode it with a pretrained CTC model, adapt, search and rescore."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from recipes.engine.workers import Workers
from recipes.models.encoders import Encoder
from recipes.models.language import first_pass_model
from recipes.recognisers.listing import Lister
from recipes.recognisers.neural.adapting import adapt_to_best_guess, apply_stored_transforms
from recipes.recognisers.neural.encoding import Piece, encode_recordings
from recipes.recognisers.neural.search import CtcSearch, Searching
from recipes.recognisers.passages import groups
from recipes.recognisers.pretrained import Pretrained
from recipes.recognisers.protocol import Recognised, by_turn
from recipes.recordings.turns import Recording
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses
from recognizer.neural.graphs import Weighting
from recognizer.neural.hearing import Hearing
from recognizer.neural.spotting import Beams


class Neural(Pretrained):
    section = "neural"
    doubtful_below = 0.8
    # Its scores are probabilities, not densities, so the beams and weights are far smaller than a GMM's.
    # The weights and confidences are from `hub4 tune`.
    defaults: ClassVar[Mapping[str, Any]] = {
        "search": {"beam": 7.0, "most_active": 100, "graph_beam": 7.0, "lm_weight": 0.2, "word_penalty": 0.8},
        "adaptation.mllr": False,
        "rescoring.n": 20,
        "rescoring.weights": {"rescoring": 0.2, "fillers": 0.0, "words": 0.8},
        "rescoring.confidence": {"bias": 0.38, "graph": 0.18, "list": 0.76, "duration": -0.18, "fit": 0.61},
    }
    reads = (
        *(f"models.{name}" for name in ("words", "first_pass", "spontaneous", "rescoring")),
        *(f"models.mixed_{name}" for name in ("in", "share", "into", "earlier")),
        *(f"search.{name}" for name in ("beam", "most_active", "graph_beam", "lm_weight", "word_penalty")),
        *(f"adaptation.{name}" for name in ("mllr", "pool", "shortest")),
        "rescoring",
    )

    model: str = Field("nvidia/parakeet-ctc-0.6b", description="a CTC model's name on Hugging Face")
    skip_pauses: bool = Field(True, description="leave the middles of quiet pauses out of a Parakeet's blocks")
    missed_bonus: float = Field(3.0, ge=0, le=100, description="of a token over the blank, in syllables that have none")
    unknown_penalty: float = Field(-1.0, description="added to a path at a word that the language model lacks")
    listed_bonus: float = Field(8.0, ge=0, le=100, description="added at a rare word of models.words")
    listed_beam: float = Field(18.0, gt=0, le=100, description="search.beam while a path spells such a word")
    lead: float = Field(0.02, ge=-1, le=1, description="seconds added to the delay from a word's start to its token")
    trail: float = Field(0.2, ge=0, le=1, description="seconds from its last token to its end, before a pause")
    transforms: Path | None = Field(None, description="of the hidden states, from hub4 adapt")
    prior: float = Field(0.1, gt=0, description="trust in the hidden states as they were, when adapting")

    def idle_settings(self, system: SharedSettings) -> dict[str, list[str]]:
        idle = (
            {} if system.models.words else {"there are no models.words": ["neural.listed_bonus", "neural.listed_beam"]}
        )
        return idle if system.adaptation.mllr else idle | {"adaptation.mllr is false": ["neural.prior"]}

    def recognise(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> Iterator[Recognised | Exception]:
        encoder = self.encoder(workers.device)
        for group in groups(recordings):
            pieces, durations = encode_recordings(group, system.chopper, encoder, self.hearing(system), workers)
            if self.transforms:
                pieces = apply_stored_transforms(pieces, group, self.transforms, encoder, workers)
            if system.adaptation.mllr:
                pieces = adapt_to_best_guess(pieces, system.adaptation, self.prior, encoder, workers)
            hypotheses = self._search(pieces, system, encoder, workers)
            yield from by_turn(group, durations, zip((piece.place for piece in pieces), hypotheses, strict=True))

    def hearing(self, system: SharedSettings) -> Hearing:
        return Hearing(system.levelling, self.skip_pauses)

    def _search(
        self, pieces: Sequence[Piece], system: SharedSettings, encoder: Encoder, workers: Workers
    ) -> list[Hypotheses]:
        tasks = [
            Searching(
                piece.encoded,
                encoder,
                system.models.words,
                self.missed_bonus,
                self.ctc_search(system, piece.turn.is_spontaneous),
            )
            for piece in pieces
        ]
        return workers.run("search", tasks)

    def ctc_search(self, system: SharedSettings, is_spontaneous: bool) -> CtcSearch:
        search = system.search
        models = system.models.model_copy(update={"words": None})  # the search itself favours the listed words
        return CtcSearch(
            first_pass=first_pass_model(models, is_spontaneous),
            beams=Beams(search.beam, max(self.listed_beam, search.beam), search.most_active),
            weighting=Weighting(
                search.lm_weight, search.word_penalty, self.unknown_penalty, self.listed_bonus, search.graph_beam
            ),
            lister=Lister.of(system, models, expansion_beam=search.graph_beam + search.beam),
            lead=self.lead,
            trail=self.trail,
        )
