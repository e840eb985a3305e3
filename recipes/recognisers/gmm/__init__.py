"""The GMM/HMM recogniser of the papers."""

from collections.abc import Iterator, Sequence

from recipes.engine.workers import Workers
from recipes.models.acoustic import acoustic_model
from recipes.recognisers.gmm import passes
from recipes.recognisers.gmm.analysis import Piece, analyse
from recipes.recognisers.protocol import Recognised, Recogniser, by_turn
from recipes.recordings.speech import CepstralListener, Listener
from recipes.recordings.turns import Recording
from recipes.settings.shared import SharedSettings


class Gmm(Recogniser):
    """It has no settings beside the shared ones."""

    doubtful_below = 0.5
    reads = ("models", "search", "adaptation", "rescoring")

    def recognise(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> Iterator[Recognised | Exception]:
        pieces, durations = self.analyse(recordings, system, workers)
        model_sets = passes.choose_model_sets(pieces, system, workers)
        adapted = passes.adapt_to_first_pass(pieces, model_sets, system, workers)
        graphs = passes.last_pass(pieces, adapted, system, workers)
        hypotheses = passes.list_hypotheses(pieces, graphs, system, workers)
        return by_turn(recordings, durations, zip((piece.place for piece in pieces), hypotheses, strict=True))

    def idle_settings(self, system: SharedSettings) -> dict[str, list[str]]:
        models, adaptation, idle = system.models, system.adaptation, {}
        if not models.sets:
            idle["there are no models.sets"] = ["adaptation.sex", "adaptation.sample"]
        if not (models.sets or models.telephone):
            idle["there are no models.sets, and no models.telephone"] = ["adaptation.conditions"]
        if not adaptation.conditions:
            idle["adaptation.conditions is false"] = ["models.telephone"]
        if not system.search.hesitations:
            idle["there are no search.hesitations"] = ["search.hesitation"]
        if not adaptation.classes:
            idle["there are no adaptation.classes"] = ["adaptation.variance_prior"]
        transforms_nothing = adaptation.mllr and not (adaptation.classes or adaptation.fmllr)
        if transforms_nothing and acoustic_model(models.acoustic).normalised is None:
            cause = "MLLR needs adaptation.classes or adaptation.fmllr, as this model is not speaker-adaptive"
            fitting = adaptation.model_dump(exclude={"conditions", "sex", "sample"})
            idle[cause] = [f"adaptation.{name}" for name in fitting]
        return idle

    def analyse(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> tuple[list[Piece], list[float | Exception]]:
        """The features of all the recordings' pieces, and each recording's duration or the error in reading it."""
        return analyse(recordings, system, workers)

    def listener(self, system: SharedSettings, device: str) -> Listener:
        """What gives the features of transcribed speech, for alignment and adaptation."""
        return CepstralListener(system.models.acoustic, system.levelling)
