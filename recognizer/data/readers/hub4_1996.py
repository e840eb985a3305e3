"""LDC's 1996 Broadcast News transcripts. Speakers are described in a file of their own.

<Episode Filename=show1.sph Program="News">
<Section S_time=0 E_time=9 Type=Story>
<Segment S_time=1 E_time=4 Speaker=Ann_Lee Mode=Planned Fidelity=High>
Good evening <Background Time=2 Type=Music Level=Low> from the U. N. <Sync Time=3> {breath}
</Segment>

<Speaker_list Corpus_ID=news> <Speaker Name=Ann_Lee Sex=Female Dialect=Native> </Speaker_list>
"""

from collections.abc import Iterator

from recognizer.data.readers.annotations import Annotation, Request
from recognizer.data.readers.episodes import read_episodes
from recognizer.data.readers.sgml import tags


def read(request: Request) -> Iterator[Annotation]:
    lists = [request.speakers] if request.speakers else request.files_that_start("<speaker_list")
    speakers = {
        tag.need("name").lower(): tag.attributes
        for file in lists
        for tag in tags(request.text(file), file)
        if tag.name == "speaker"
    }
    heard: set[str] = set()
    for transcript in read_episodes(request, speakers):
        heard |= {turn.speaker for turn in transcript.turns if turn.text and not turn.ignored}
        yield transcript
    if unlisted := sorted(name for name in heard if "dialect" not in speakers.get(name, {})):
        request.notes.append(
            f"{len(unlisted)} speakers, such as {unlisted[0]}, have no known dialect and are taken as native, "
            "so never as F5. Give LDC's list of speakers with --speakers."
        )
