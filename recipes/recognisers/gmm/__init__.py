"""The GMM/HMM recogniser of the papers."""

from collections.abc import Iterator, Sequence

from recipes.engine.workers import Workers
from recipes.recognisers.gmm import passes
from recipes.recognisers.gmm.analysis import analyse
from recipes.recognisers.protocol import Recognised, Recogniser, by_turn
from recipes.recordings.turns import Recording
from recipes.settings.shared import SharedSettings


class Gmm(Recogniser):
    """It has no settings beside the shared `models`, `search`, `adaptation` and `rescoring`."""

    def recognise(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> Iterator[Recognised | Exception]:
        pieces, durations = analyse(recordings, system, workers)
        model_sets = passes.choose_model_sets(pieces, system, workers)
        adapted = passes.adapt_to_first_pass(pieces, model_sets, system, workers)
        graphs = passes.last_pass(pieces, adapted, system, workers)
        hypotheses = passes.list_hypotheses(pieces, graphs, system, workers)
        return by_turn(recordings, durations, zip((piece.place for piece in pieces), hypotheses, strict=True))
