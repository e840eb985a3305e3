"""Captions are read back by FFmpeg, through PyAV."""

import random
from itertools import pairwise

import av
import pytest

import scoring
from recipes.outputs.transcripts import write_transcript
from recipes.transcripts import Transcript, Utterance
from scoring.formats.ctm import Word
from segmenter import Segment

NEWS = (
    "Good evening. Dr. Lee, who has led the inquiry since 1996, told the Senate on Tuesday that the bridge was "
    "unsafe, and that nobody had been warned. It will close in May."
)


def turn(text, start, speaker="S1", channel="1", pace=0.065):
    """A `|` is a pause of 0.8 s."""
    words, time = [], start
    for word in text.split():
        if word != "|":
            words.append(Word("show", channel, round(time, 2), round(pace * len(word), 2), word))
        time += 0.8 if word == "|" else pace * (len(word) + 1)
    return Utterance("show", channel, Segment(start, time, "speech", speaker), "", words)


@pytest.fixture
def written(tmp_path):
    def write(name, *turns, **more):
        write_transcript(tmp_path / name, Transcript([("show", "1")], utterances=list(turns), **more))
        return tmp_path / name

    return write


def shown(path):
    """The start, the end and the lines of each caption."""
    with av.open(path) as file:
        return [
            (packet.pts / 1000, (packet.pts + packet.duration) / 1000, subtitle.dialogue.decode().split("\n"))
            for packet in file.demux(subtitles=0)
            if packet.size
            for subtitle in packet.decode()
        ]


def test_captions_break_at_sentences_clauses_and_speakers(written):
    path = written("a.srt", turn(NEWS, 1), turn("Thank you.", 13, "S2"))
    assert [lines for *_, lines in shown(path)] == [
        ["S1: Good evening."],
        ["Dr. Lee,", "who has led the inquiry since 1996,"],
        ["told the Senate on Tuesday", "that the bridge was unsafe,"],
        ["and that nobody had been warned."],
        ["It will close in May."],
        ["S2: Thank you."],
    ]


def test_without_punctuation_they_break_at_pauses(written):
    text = "the year was nineteen thirty one and the river had risen | nobody in the town could remember such a flood"
    assert [" ".join(lines) for *_, lines in shown(written("a.vtt", turn(text, 0)))] == text.split(" | ")


@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
@pytest.mark.parametrize("seed", range(5))
def test_any_speech_keeps_to_the_rules(written, name, seed):
    chance, turns = random.Random(seed), []
    for _ in range(20):
        text = " ".join(chance.choices([*NEWS.split(), "|"], k=chance.randint(8, 60)))
        start = turns[-1].segment.end + chance.choice([0, 0.3, 4]) if turns else 0
        turns.append(turn(text, start, chance.choice(["S1", "S2", "S3"])))
    captions = shown(written(name, *turns))
    words = [word for *_, lines in captions for word in " ".join(lines).split() if not word.endswith(":")]
    assert words == [word.text for said in turns for word in said.words]
    assert all(len(lines) <= 2 and max(map(len, lines)) <= 42 for *_, lines in captions)
    assert all(0.999 <= end - start <= 7.5 for start, end, _ in captions)
    assert all(first[1] <= second[0] for first, second in pairwise(captions))
    assert not [lines for *_, lines in captions if " " not in " ".join(lines)]
    assert max(len("".join(lines)) / (end - start) for start, end, lines in captions) < 20


def test_a_short_caption_gets_its_second(written):
    turns = turn("Is the bridge safe?", 0), turn("No.", 1.3, "S2"), turn("Then it must be closed at once.", 1.6)
    captions = shown(written("a.srt", *turns))
    assert [lines for *_, lines in captions] == [
        ["S1: Is the bridge safe?"],
        ["S2: No."],
        ["S1: Then it must be closed at once."],
    ]
    assert captions[1][1] - captions[1][0] >= 0.75 and captions[1][1] <= captions[2][0]


def test_words_and_names_stay_text(written):
    said = turn("AT&T <i>is --> {\\an8}up", 0, "<b>&")
    assert shown(written("a.srt", said))[0][2] == ["\u2039b\u203a&: AT&T \u2039i\u203ais --\u203a (\u2216an8)up"]
    assert "\n<v &lt;b&gt;&amp;>AT&amp;T &lt;i&gt;is --&gt; " in written("a.vtt", said).read_text()
    assert shown(written("b.vtt", turn("AT&T <i>is", 0, "Ann")))[0][2] == ["AT&T <i>is"]


def test_channels_are_speakers_and_may_overlap(written):
    path = written("a.vtt", turn("Is the bridge safe to cross?", 0, None, "A"), turn("No, it is not.", 0.5, None, "B"))
    assert [line.partition(">")[0] for line in path.read_text().splitlines() if line.startswith("<")] == [
        "<v A",
        "<v B",
    ]
    assert [start for start, *_ in shown(path)] == [0, pytest.approx(0.5, abs=0.5)]


def test_text_is_in_paragraphs_with_speakers_times_and_music(written, tmp_path):
    turns = turn("Good evening.", 10), turn("Here is the news.", 11), turn("Thank you.", 3725, "S2")
    music = {"show": [Segment(0, 10, "music"), Segment(20, 21, "music")]}
    path = written("a.txt", *turns, music=music)
    assert path.read_text() == (
        "[00:00:00] [music]\n\nS1: [00:00:10] Good evening. Here is the news.\n\nS2: [01:02:05] Thank you.\n"
    )
    assert shown(written("a.srt", *turns, music=music))[0] == (0, 7, ["[music]"])
    (tmp_path / "said.txt").write_text("good evening here is the news thank you")
    assert scoring.score(tmp_path / "said.txt", path).total.errors == 0


def test_a_long_speech_is_parted_at_sentences(written):
    paragraphs = written("a.txt", turn(f"{NEWS} " * 10, 0)).read_text().split("\n\n")
    assert len(paragraphs) == 4 and all(
        paragraph.strip().endswith(("May.", "warned.", "evening.")) for paragraph in paragraphs
    )
