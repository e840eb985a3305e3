"""The classic system, whole, on pieces of the demo show."""

import json
import re
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import scoring
from recipes.engine.workers import Workers
from recipes.experiments.recipe import DEMO
from recipes.hypotheses import read_lists, write_lists
from recipes.outputs.transcripts import write_transcript
from recipes.pipeline import transcribe as transcribe_with
from recipes.tuning.tune import tune
from recognizer.data.audio import RATE, read_audio
from scoring.files import InputError
from scoring.formats.ctm import read_ctm
from scoring.formats.stm import read_stm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
WEATHER = next(turn for turn in read_stm(DEMO / "reference.stm").turns if turn.text.startswith("and the weather"))
WEATHER_ERRORS = 6  # that `classic` makes in those 8 seconds alone. However they come, it should make no more.


def transcribe(audio, *settings, **options):
    return transcribe_with(audio, "classic", settings, **options)


@pytest.fixture(scope="module")
def show():
    return read_audio(DEMO / "demo.opus")


@pytest.fixture(scope="module")
def speech(show):
    return show[round(WEATHER.start * RATE) : round(WEATHER.end * RATE)]


@pytest.fixture(scope="module")
def music(show):
    return np.concatenate([show[RATE // 2 : 5 * RATE], show[72 * RATE : 76 * RATE], show[114 * RATE : 118 * RATE]])


@pytest.fixture(scope="module")
def whole():
    return transcribe(DEMO / "demo.opus", keep_lists=True)


@pytest.fixture
def saved(tmp_path):
    def save(samples, name="clip.wav", rate=RATE, subtype="FLOAT"):
        soundfile.write(tmp_path / name, samples, rate, subtype)
        return tmp_path / name

    return save


def errors_in(text):
    """Against the 23 words of the weather."""
    return scoring.score({"turn": WEATHER.text}, {"turn": text}).total.errors


def test_the_demo_show_is_transcribed(whole):
    result = scoring.score(DEMO / "reference.stm", whole.words)
    assert result.total.rate < 0.075  # 6.6%, with room for two more errors on another processor
    gaps = [turn for turn in result.turns if "GAP" in turn.labels]
    assert len(gaps) == 3
    assert [word for word in whole.words for gap in gaps if gap.start <= word.start < gap.end] == []
    assert {"speech", "telephone", "music+speech"} == {utterance.segment.kind for utterance in whole.utterances}


def test_times_never_run_backwards_overlap_or_pass_the_end(whole):
    words = [word for utterance in whole.utterances for word in utterance.words]
    assert max(len(utterance.pieces) for utterance in whole.utterances) > 1
    assert all(first.duration > 0 and first.end <= second.start + 1e-6 for first, second in pairwise(words))
    assert words[-1].end <= whole.seconds
    assert all(0 < word.confidence < 1 for word in words)


def test_every_format_holds_the_same_words(whole, tmp_path):
    for kind in ("ctm", "json", "srt", "vtt", "txt"):
        write_transcript(tmp_path / f"out.{kind}", whole)
    segments = json.loads((tmp_path / "out.json").read_text())["recordings"][0]["segments"]
    assert read_ctm(tmp_path / "out.ctm") == whole.words
    assert " ".join(word["word"] for segment in segments for word in segment["words"]) == whole.text
    assert {segment["sex"] for segment in segments} == {"female", "male"}
    for kind in ("txt", "srt", "vtt"):
        assert scoring.score(whole.words, tmp_path / f"out.{kind}").total.errors == 0


@pytest.mark.parametrize(
    ("rate", "subtype", "gain"), [(8000, "ULAW", 1), (22050, "PCM_16", 0.03), (44100, "PCM_24", 1)]
)
def test_rate_depth_and_level_hardly_matter(saved, speech, rate, subtype, gain):
    transcript = transcribe(saved(gain * resample_poly(speech, rate, RATE), rate=rate, subtype=subtype))
    assert errors_in(transcript.text) <= WEATHER_ERRORS
    assert {utterance.segment.kind for utterance in transcript.utterances} == {
        "telephone" if rate == 8000 else "speech"
    }


@pytest.mark.parametrize("segment", ["true", "false"])
@pytest.mark.parametrize("samples", [3 * RATE, RATE // 50, 0])
def test_silence_and_scraps_have_no_words(saved, samples, segment):
    assert transcribe(saved(np.zeros(samples)), f"segment={segment}").words == []


def test_a_sentence_amid_music_is_found_once(saved, speech, music):
    bed = np.resize(music, 60 * RATE)
    assert transcribe(saved(bed[: 30 * RATE])).words == []
    assert errors_in(transcribe(saved(np.concatenate([bed, speech, bed]))).text) <= WEATHER_ERRORS


def test_a_long_silence_keeps_its_length(saved, speech):
    words = transcribe(saved(np.concatenate([speech, np.zeros(10 * RATE), speech]))).words
    first, second = (word.start for word in words if word.text == "tomorrow")
    assert second - first == pytest.approx(10 + len(speech) / RATE, abs=0.1)


def test_a_two_second_segment_is_left_unadapted(saved, speech):
    def lists(*settings):
        [utterance] = transcribe(saved(speech[: 2 * RATE]), *settings, keep_lists=True).utterances
        return [one.tokens for piece in utterance.pieces for one in piece.lists]

    assert lists() == lists("adaptation.mllr=false") != lists("adaptation.shortest=0")


def test_each_channel_of_a_call_is_heard_on_its_own(saved, show, speech, tmp_path):
    (tmp_path / "call.pem").write_text("call B one 0 8.1 F0\r\ncall A two 0 8.1 F0\r\n")
    call = saved(np.stack([show[round(76.47 * RATE) :][: len(speech)], speech], 1), "call.wav")
    words = transcribe(call, pem=tmp_path / "call.pem").words
    assert errors_in(" ".join(word.text for word in words if word.channel == "B")) <= WEATHER_ERRORS
    assert "business" in [word.text for word in words if word.channel == "A"]


def test_only_the_regions_of_a_uem_are_transcribed(saved, speech, tmp_path):
    (tmp_path / "part.uem").write_text(f"clip 1 {len(speech) / RATE} 99\n")
    transcript = transcribe(saved(np.tile(speech, 2)), uem=tmp_path / "part.uem")
    assert transcript.words[0].start >= round(len(speech) / RATE, 2)
    assert errors_in(transcript.text) <= WEATHER_ERRORS


def test_turns_that_do_not_match_the_audio_are_named(saved, speech, tmp_path):
    (tmp_path / "turns.pem").write_text("clip 1 one 0 3 F0\nclip 1 one 3 60 F0\n")
    with pytest.raises(InputError, match=r"turns.pem:2: the turn ends at 60 s"):
        transcribe(saved(speech), pem=tmp_path / "turns.pem")
    with pytest.raises(InputError, match=r"turns.pem: no line is for other"):
        transcribe(saved(speech, "other.wav"), pem=tmp_path / "turns.pem")


def test_the_words_depend_on_neither_the_order_nor_the_company_nor_the_cores(saved, show, speech):
    a, b = saved(speech, "a.wav"), saved(show[56 * RATE : 63 * RATE], "b.wav")
    together = transcribe([b, a], workers=Workers(2)).words
    assert together == transcribe(a, workers=Workers(1)).words + transcribe(b, workers=Workers(1)).words


def test_bad_files_are_named_the_others_finish_and_nothing_is_lost(hub4, saved, speech, tmp_path):
    (tmp_path / "notes.wav").write_text("not audio")
    (tmp_path / "out.ctm").write_text("earlier results")
    files = (tmp_path / "notes.wav", saved(speech), tmp_path / "absent.wav")
    done = hub4("transcribe", *files, "--system", "classic", "-o", tmp_path / "out.ctm")
    assert done.returncode == 1
    assert re.fullmatch(
        r"hub4: \S*absent.wav: No such file.*\nhub4: \S*notes.wav: not audio.*\nhub4: wrote .*\n", done.stderr
    )
    assert (tmp_path / "out.ctm").read_text() == "earlier results"
    assert errors_in(" ".join(word.text for word in read_ctm(tmp_path / "out.partial.ctm"))) <= WEATHER_ERRORS


def test_the_seed_system_works_too(saved, speech):
    assert errors_in(transcribe_with(saved(speech), "sphinx").text) <= 1


def test_tuning_mends_bad_weights_from_kept_lists(whole, tmp_path):
    write_lists(tmp_path / "lists.jsonl", whole)
    assert [len(one.hypotheses) for one in read_lists(tmp_path / "lists.jsonl")[0].pieces[0].lists] == [
        len(one.hypotheses) for piece in whole.utterances[0].pieces for one in piece.lists
    ]
    tuned = tune(DEMO, tmp_path / "tuned", "classic", ["rescoring.weights.words=400"], nbest=tmp_path / "lists.jsonl")
    errors = {name: result.total.errors for name, result in tuned.results.items()}
    assert errors["N-best oracle"] < errors["after"] < 0.55 * errors["before"]
    assert tuned.results["after"].nce > max(0, tuned.results["before"].nce)
    assert f"words = {tuned.system.rescoring.weights.words}" in (tmp_path / "tuned" / "system.toml").read_text()
