"""The GMM/HMM recogniser on a pretrained encoder's hidden states. Only the way from audio to features differs."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from recipes.engine.workers import Workers
from recipes.recognisers.gmm import Gmm
from recipes.recognisers.gmm.analysis import Piece, sources_for
from recipes.recognisers.neural.encoding import Cutting, groups
from recipes.recognisers.pretrained import Pretrained
from recipes.recognisers.protocol import Place
from recipes.recordings.speech import EncoderFeatures, Listener, TandemListener
from recipes.recordings.turns import Recording
from recipes.settings.shared import SharedSettings
from recognizer.front_end.spectra import FRAME_RATE
from scoring.files import InputError
from segmenter.passages import NOBODY, Passage, batches
from segmenter.pieces import FEWEST_FRAMES


class Tandem(Pretrained, Gmm):
    section = "tandem"

    model: str = Field("nvidia/parakeet-ctc-0.6b", description="a FastConformer's name on Hugging Face")

    def listener(self, system: SharedSettings, device: str) -> Listener:
        return TandemListener(system.models.acoustic, self.encoder(device), system.chopper, system.levelling)

    def analyse(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> tuple[list[Piece], list[float | Exception]]:
        if system.models.telephone:
            raise InputError("the tandem recogniser has one front end, and takes no models.telephone")
        pieces: list[Piece] = []
        durations: list[float | Exception] = []
        for group in groups(recordings):
            cutting = [Cutting(recording, system.chopper) for recording in group]
            chopped = workers.run("chop", cutting, keep_going=True, cached=False)
            work = [
                (number, batch)
                for number, result in enumerate(chopped, len(durations))
                for batch in ([] if isinstance(result, Exception) else batches(result.passages))
            ]
            pieces += self._pieces(work, recordings, system, workers)
            durations += [result if isinstance(result, Exception) else result.duration for result in chopped]
        return pieces, durations

    def _pieces(
        self,
        work: Sequence[tuple[int, list[Passage]]],
        recordings: Sequence[Recording],
        system: SharedSettings,
        workers: Workers,
    ) -> Iterator[Piece]:
        """Each turn's part of each passage. `work` is batches of passages, each after its recording's number."""
        encoder, acoustic = self.encoder(workers.device), system.models.acoustic
        samples = ([passage.samples for passage in batch] for _, batch in work)
        tasks = [EncoderFeatures(passages, acoustic, encoder, system.levelling) for passages in samples]
        for (number, batch), features in zip(work, workers.run("encode", tasks), strict=True):
            for passage, frames in zip(batch, features, strict=True):
                for place, first, last in passage.spans:
                    if place != NOBODY and last - first >= FEWEST_FRAMES:
                        turn, start = recordings[number].turns[place], (passage.start + first) / FRAME_RATE
                        yield Piece(Place(number, place), turn, start, frames[first:last], sources_for(turn, system))
