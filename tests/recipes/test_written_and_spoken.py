import json

import numpy as np
import pytest
import soundfile

import scoring
from recipes.outputs.transcripts import write_transcript
from recipes.pipeline import transcribe
from recipes.recognisers.protocol import Recognised, Recogniser
from recipes.recordings.doubts import note_doubts
from recipes.registry import System
from recipes.transcripts import Hypotheses, TimedWord, Transcript, Utterance
from recognizer.words.forms import Form
from scoring.formats.ctm import Word, read_ctm
from scoring.text.identifying import identify_language
from segmenter import Segment


class Scripted(Recogniser):
    text: str = ""
    is_written: bool = True

    def form(self):
        return Form(self.is_written)

    def recognise(self, recordings, system, workers):
        words = [TimedWord(word, n / 2, n / 2 + 0.4, 0.9) for n, word in enumerate(self.text.split())]
        return [Recognised([[Hypotheses(0, words=words)]], 30) for _ in recordings]


class WithScript(System):
    scripted: Scripted = Scripted()


@pytest.fixture
def hear(tmp_path):
    soundfile.write(tmp_path / "show.wav", np.zeros(30 * 16000), 16000)

    def transcript(text, is_written=True, **settings):
        scripted = Scripted(text=text, is_written=is_written)
        return transcribe(
            tmp_path / "show.wav", WithScript(recogniser="scripted", scripted=scripted, segment=False, **settings)
        )

    return transcript


def said(transcript):
    return " ".join(word.text for word in transcript.words)


def test_a_ctm_is_spoken_and_the_other_outputs_are_written(hear, tmp_path):
    transcript = hear("Um, in 1931, the FBI paid $5 million, uh.")
    for name in ("a.ctm", "a.json", "a.txt", "a.srt"):
        write_transcript(tmp_path / name, transcript)
    words = read_ctm(tmp_path / "a.ctm")
    assert " ".join(w.text for w in words) == "in nineteen thirty one the f. b. i. paid five million dollars"
    assert (words[1].start, words[3].end) == pytest.approx((1.0, 1.4), abs=0.01)
    assert transcript.text == "In 1931, the FBI paid $5 million."
    assert json.loads((tmp_path / "a.json").read_text())["recordings"][0]["segments"][0]["text"] == transcript.text
    assert all("In 1931, the FBI" in (tmp_path / name).read_text() for name in ("a.txt", "a.srt"))


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("NATO, NASA and the NAACP's TVs", "nato nasa and the n. a. a. c. p.'s t. v.'s"),
        ("A DVD I saw at 7 p.m. in the ER", "a d. v. d. i saw at seven p m in the e. r."),
        ("OK, John F. Kennedy, World War II", "ok john f. kennedy world war two"),
        ("Er kommt um 3 Uhr mit dem Zug.", "er kommt um drei uhr mit dem zug"),
        ("THE CAT IS IN THE BOX", "the cat is in the box"),
        ("Er kommt um 3 Uhr, und das ist nicht die Zeit.", "er kommt um drei uhr und das ist nicht die zeit"),
        (
            "En 1931, el rey y la reina de los belgas",
            "en mil novecientos treinta y uno el rey y la reina de los belgas",
        ),
    ],
)
def test_written_words_are_read_in_their_language(hear, text, spoken):
    assert said(hear(text)) == spoken


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("a u s court told the c i a i think", "a u. s. court told the c. i. a. i think"),
        ("the fbi's man and i i met a b c in the u s a", "the f. b. i.'s man and i i met a. b. c. in the u. s. a."),
        ("el rey y la reina de los belgas", "el rey y la reina de los belgas"),
    ],
)
def test_spoken_words_get_nists_stops(hear, text, spoken):
    transcript = hear(text, is_written=False)
    assert (said(transcript), transcript.text) == (spoken, text)
    assert said(hear(text, is_written=False, letter_stops="none")) == text


def test_the_clock_gets_stops_on_request(hear):
    assert said(hear("at nine a m i left", is_written=False, letter_stops="all")) == "at nine a. m. i left"


@pytest.mark.parametrize("reference", ["THE F. B. I.'S MAN SAID OKAY", "the f b i's man said okay"])
@pytest.mark.parametrize("heard", ["the f. b. i.'s man said o. k.", "the f b i's man said o k"])
def test_score_takes_letters_with_or_without_stops(tmp_path, reference, heard):
    (tmp_path / "r.stm").write_text(f"show 1 ann 0 20 {reference}\n")
    (tmp_path / "n.glm").write_text(";;\n[OKAY] => [O. K.] / [ ] __ [ ]\n")
    words = [Word("show", "1", n, 0.5, word) for n, word in enumerate(heard.split())]
    errors = scoring.score(tmp_path / "r.stm", words, tmp_path / "n.glm").total.errors
    assert errors == (0 if "." in reference + heard else 2)  # with no stops at all, sclite's answer stands


def test_a_language_with_no_list_is_undetermined():
    assert identify_language(("habari za asubuhi rafiki yangu " * 20).split()) == "und"


@pytest.mark.parametrize(
    ("sureness", "whose"), [((0.9, 0.9), None), ((0.9, 0.45), "the words of S1"), ((0.4, 0.55), "its words")]
)
def test_low_confidences_are_doubted_by_speaker(caplog, sureness, whose):
    turns = [
        Utterance("show", "1", Segment(0, 1, "speech", f"S{n}"), "", [Word("show", "1", 0, 1, "a", confidence)] * 30)
        for n, confidence in enumerate(sureness)
    ]
    note_doubts(Transcript([("show", "1")], utterances=turns), 0.5)
    assert [line.partition(" are doubtful")[0] for line in caplog.messages] == ([f"show: {whose}"] if whose else [])


def test_transcribe_doubts_by_the_recognisers_own_limit(hear, caplog, monkeypatch):
    hear("word " * 30)
    assert not caplog.text
    monkeypatch.setattr(Scripted, "doubtful_below", 0.95)
    hear("word " * 30)
    assert "show: its words are doubtful" in caplog.text
