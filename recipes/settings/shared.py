"""The settings that every system has, whatever its recogniser."""

from typing import Literal

from pydantic import Field

from recipes.segmenters import GmmSegmenter
from recipes.settings.sections import Adaptation, Models, Rescoring, Search, Section
from recognizer.words.forms import Form, Stops
from scoring.text.non_words import HESITATIONS
from segmenter.pieces import Chopping


class SharedSettings(Section):
    format: Literal[1] = 1
    recogniser: str = Field("gmm", description="what turns speech into words")
    segment: bool = Field(True, description="off, a recording is one speaker's speech from end to end")
    segment_with: str = Field("segmenter", description="the section of the segmenter to use")
    chopping: Literal["pauses", "fixed"] = Field("pauses", description="where long segments are cut")
    levelling: bool = Field(True, description="raise quiet turns, and keep long silences out of the normalisation")
    unwritten: tuple[str, ...] = Field(HESITATIONS, description="words that are recognised but not written")
    letter_stops: Stops = Field("names", description="which spelt letters a CTM writes as NIST does: `f. b. i.`")
    mark_music: bool = Field(False, description="captions and text have `[music]` where there is music alone")
    segmenter: GmmSegmenter = GmmSegmenter()
    models: Models = Models()
    search: Search = Search()
    adaptation: Adaptation = Adaptation()
    rescoring: Rescoring = Rescoring()

    @property
    def chopper(self) -> Chopping:
        return Chopping(self.chopping, self.segmenter.shortest_piece, self.segmenter.longest_piece)

    @property
    def form(self) -> Form:
        return Form()
