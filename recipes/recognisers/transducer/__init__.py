"""The transducer: chop the speech, encode it, decode it, hear again what went wrong, and list the N best."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import batched, chain, groupby, pairwise
from typing import Any, ClassVar, NamedTuple

from pydantic import Field, field_validator

from recipes.engine.workers import Workers
from recipes.models.encoders import Encoder
from recipes.models.language import mixed
from recipes.recognisers.passages import Owned, chop, encode, groups
from recipes.recognisers.pretrained import Pretrained
from recipes.recognisers.protocol import Place, Recognised, by_turn
from recipes.recognisers.transducer.tasks import Decoding, Listening, Listing
from recipes.recordings.turns import Recording
from recipes.settings.shared import SharedSettings
from recognizer.front_end.spectra import HOP
from recognizer.neural.checkpoint import folder_of
from recognizer.neural.hearing import Heard, Hearing
from recognizer.neural.tdt.networks import transducer_config
from recognizer.neural.tdt.rehearing import gaps_in, is_better, may_have_drifted, spliced
from recognizer.neural.tdt.search import Beams
from recognizer.neural.tdt.words import Rivalled
from recognizer.pools import pools
from recognizer.words.forms import Form
from scoring.files import InputError
from scoring.text.identifying import identify_language
from scoring.text.languages import language_code
from segmenter.passages import NOBODY, Passage
from segmenter.pieces import FEWEST_FRAMES, Chopping

_DECODED_TOGETHER = 16  # passages: enough that reading the decoder's weights at each step costs little
_SHORT_PIECES = Chopping("pauses", 3.0, 8.0)  # seconds


class Transducer(Pretrained):
    section = "transducer"
    # A language model knows one language, so none is used unless `rescoring.method` is set.
    defaults: ClassVar[Mapping[str, Any]] = {
        "search": {"beam": 4.0, "lm_weight": 0.2, "word_penalty": 0.0},
        "rescoring.method": "none",
        "rescoring.n": 20,
        "rescoring.weights": {"rescoring": 0.1, "fillers": 0.0, "words": 0.4},
        "rescoring.confidence": {"bias": 0.7, "graph": 0.25, "list": 0.55, "duration": -0.2},
    }
    reads = (
        *(f"models.{name}" for name in ("words", "rescoring")),
        *(f"models.mixed_{name}" for name in ("in", "share", "into", "earlier")),
        *(f"search.{name}" for name in ("beam", "word_penalty")),
        "rescoring",
    )

    model: str = Field("nvidia/parakeet-tdt-0.6b-v3", description="a Parakeet TDT model's name on Hugging Face")
    language: str | None = Field(None, description="in which a CTM reads numbers; by default it is told from the words")
    skip_pauses: bool = Field(True, description="leave the middles of quiet pauses out of the encoder's blocks")
    rehearings: int = Field(2, ge=0, le=10, description="how often speech that went wrong is heard again, alone")
    listed_bonus: float = Field(6.0, ge=0, le=100, description="added at a word of models.words")
    listed_beam: float = Field(12.0, gt=0, le=100, description="search.beam for all the tokens of such a word")

    @field_validator("language")
    @classmethod
    def _as_code(cls, language: str | None) -> str | None:
        return language and language_code(language)

    def form(self) -> Form:
        return Form(is_written=True, language=self.language)

    def idle_settings(self, system: SharedSettings) -> dict[str, list[str]]:
        idle = {}
        if not system.models.words:
            idle["there are no models.words"] = ["transducer.listed_bonus", "transducer.listed_beam"]
        if system.rescoring.method == "none":
            idle['rescoring.method is "none"'] = [name for name in self.reads if name.startswith("models.mixed_")]
        return idle

    def recognise(
        self, recordings: Sequence[Recording], system: SharedSettings, workers: Workers
    ) -> Iterator[Recognised | Exception]:
        if system.rescoring.method == "graph":
            raise InputError('a transducer has no word graphs, so rescoring.method is "nbest" or "none"')
        encoder = self.encoder(workers.device)
        transducer_config(folder_of(encoder.checkpoint))  # before the encoder's work is spent on another kind of model
        models = system.models.model_copy(update={"words": None})  # the search itself favours the listed words
        rescoring = None if system.rescoring.method == "none" else mixed("rescoring", models)
        language, hear = self.language or "en", partial(self._hear, system=system, encoder=encoder, workers=workers)
        for group in groups(recordings):
            owned, durations = chop(group, system.chopper, workers)
            heard, said = hear(owned)
            said = self._reheard(owned, heard, said, hear)
            listing = [
                Listing(words, sound.power, passage.start, passage.spans, system.rescoring.n, rescoring, language)
                for (_, passage), sound, words in zip(owned, heard, said, strict=True)
            ]
            pieces = (
                (Place(number, turn), hypotheses)
                for (number, _), turns in zip(owned, workers.run("list", listing), strict=True)
                for turn, hypotheses in turns
            )
            yield from by_turn(group, durations, pieces)

    def _hear(
        self, owned: Sequence[Owned], system: SharedSettings, encoder: Encoder, workers: Workers
    ) -> tuple[list[Heard], list[Rivalled]]:
        """The states and the words of each passage. No batch mixes recordings."""
        hearing, beams = Hearing(system.levelling, self.skip_pauses), Beams(system.search.beam, self.listed_beam)
        heard = encode(owned, lambda batch: Listening([part.samples for part in batch], encoder, hearing), workers)
        decoding = [
            Decoding([heard[n] for n in some], encoder, beams, system.models.words, self.listed_bonus)
            for _, numbers in groupby(range(len(owned)), lambda n: owned[n].recording)
            for some in batched(numbers, _DECODED_TOGETHER, strict=False)
        ]
        return heard, list(chain(*workers.run("search", decoding)))

    def _reheard(
        self,
        owned: Sequence[Owned],
        heard: Sequence[Heard],
        said: Sequence[Rivalled],
        hear: Callable[[Sequence[Owned]], tuple[list[Heard], list[Rivalled]]],
    ) -> list[Rivalled]:
        """Each passage's words, mended where they drifted and then in their gaps. A mended gap may still have a gap."""
        said, whole = list(said), [_Stretch(number, _in_turns(passage)) for number, (_, passage) in enumerate(owned)]

        def mend(stretches: Sequence[_Stretch]) -> list[_Stretch]:
            alone = [Owned(owned[number].recording, _part(owned[number].passage, span)) for number, span in stretches]
            mended = []
            for (number, span), other in zip(stretches, hear(alone)[1], strict=True):
                if is_better(other.words, said[number].words, span):
                    said[number] = spliced(said[number], other, span)
                    mended.append(_Stretch(number, span))
            return mended

        if self.rehearings:
            foreign = _cut_short((whole[number] for number in self._not_in_english(owned, said)), heard)
            mend([piece for piece in foreign if may_have_drifted(said[piece.passage].words, piece.span)])
        doubtful = whole
        for _ in range(self.rehearings):
            gaps = (_Stretch(n, gap) for n, span in doubtful for gap in gaps_in(said[n].words, heard[n].level, span))
            doubtful = mend(list(_cut_short(gaps, heard)))
        return said

    def _not_in_english(self, owned: Sequence[Owned], said: Sequence[Rivalled]) -> Iterator[int]:
        """The numbers of the passages whose recording is mostly in another language."""
        for numbers in pools(passage.recording for passage in owned):
            if (self.language or identify_language(word.text for n in numbers for word in said[n].words)) != "en":
                yield from numbers


class _Stretch(NamedTuple):
    passage: int
    span: range  # hundredths of a second into it


def _cut_short(stretches: Iterable[_Stretch], heard: Sequence[Heard]) -> Iterator[_Stretch]:
    """A long stretch is cut at pauses. Whole, it may be the very passage that went wrong, and go wrong again."""
    for number, span in stretches:
        cuts = [span.start + cut for cut in _SHORT_PIECES.cuts(heard[number].power[span.start : span.stop])]
        pieces = (range(*bounds) for bounds in pairwise([span.start, *cuts, span.stop]))
        yield from (_Stretch(number, piece) for piece in pieces if len(piece) >= FEWEST_FRAMES)


def _in_turns(passage: Passage) -> range:
    """The hundredths of a second that are not heard only as context."""
    spans = [span for span in passage.spans if span.turn != NOBODY]
    return range(spans[0].first, spans[-1].last) if spans else range(0)


def _part(passage: Passage, span: range) -> Passage:
    return Passage(passage.start + span.start, passage.samples[span.start * HOP : span.stop * HOP], [])
