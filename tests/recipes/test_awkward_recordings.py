"""Speech gives its words however its file holds it."""

from itertools import pairwise

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import scoring
from hub4.commands import main
from recipes.aligning import align
from recipes.engine.workers import Workers
from recipes.experiments.running import run
from recipes.pipeline import transcribe
from recipes.preparation.preparing import prepare
from recipes.recordings.finding import find_turns
from recipes.recordings.jobs import read_jobs
from recipes.recordings.ledger import Ledger
from recipes.segment import segment_files
from recipes.segmenters import GmmSegmenter
from recipes.systems import load_system
from recipes.training.material import gather
from recognizer.data.audio import RATE, Reading, duration, read_audio
from scoring.files import InputError
from scoring.formats.ctm import read_ctm
from scoring.formats.pem import read_pem
from scoring.formats.stm import read_stm
from tests.captures import capture, cut, without

QUICK = ["adaptation.mllr=false"]


@pytest.fixture(scope="module")
def weather(small_corpus):
    """The samples and the words of one turn."""
    turn = next(turn for turn in read_stm(small_corpus / "reference.stm").turns if turn.recording == "weather")
    return read_audio(small_corpus / "weather.wav")[: round(turn.end * RATE)], turn.text


def wrong(text, said):
    return scoring.score({"turn": said}, {"turn": text}).total.rate


@pytest.mark.parametrize("sides", [(0, 1), (1, -1)], ids=["one side", "opposite phase"])
def test_stereo_at_48_khz_is_transcribed(weather, small_system, tmp_path, sides):
    soundfile.write(tmp_path / "a.wav", np.outer(resample_poly(weather[0], 3, 1), sides), 48000, "FLOAT")
    assert wrong(transcribe(tmp_path / "a.wav", small_system, QUICK).text, weather[1]) < 0.05


def test_a_video_is_transcribed(weather, small_system, tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        pictures = container.add_stream("mpeg4", 1, width=16, height=16)
        sound = container.add_stream("aac", RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(weather[0][None], "flt", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*sound.encode(frame), *sound.encode(None)])
        container.mux([*pictures.encode(av.VideoFrame(16, 16)), *pictures.encode(None)])
    assert wrong(transcribe(tmp_path / "a.mp4", small_system, QUICK).text, weather[1]) < 0.05


def test_each_channel_of_an_stm_is_heard_on_its_own(weather, small_system, tmp_path):
    samples, text = weather
    soundfile.write(tmp_path / "call.wav", np.outer(samples, (0, 1)), RATE)
    (tmp_path / "reference.stm").write_text(f"call A ann 0 8\ncall B bo 0 8 {text}\n")
    done = run("classic", tmp_path, tmp_path / "out", [*QUICK, f"system={small_system}"], report=False)
    heard = done.outcomes["baseline"].transcript
    assert {word.channel for word in heard.words} == {"B"}
    assert wrong(heard.text, text) < 0.05


def test_times_run_forward_through_three_pieces(weather, small_system, tmp_path):
    soundfile.write(tmp_path / "a.wav", weather[0], RATE)
    chopping = ["segment=false", "chopping=fixed", "segmenter.shortest_piece=2", "segmenter.longest_piece=3"]
    heard = transcribe(tmp_path / "a.wav", small_system, QUICK + chopping, keep_lists=True)
    (turn,) = heard.utterances
    assert len(turn.pieces) == 3 and len(turn.words) > 15
    assert all(one.start < one.end <= other.start + 1e-6 for one, other in pairwise(turn.words))
    assert turn.words[-1].end <= heard.seconds


def command(capsys, *arguments):
    """The exit status, and the lines on standard error."""
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code, capsys.readouterr().err.splitlines()


@pytest.fixture(scope="module")
def off_air(weather, tmp_path_factory):
    """A corpus of one capture, whose main track is the second. That loses 1 s to 4 s, and has the turn from 5 s."""
    folder, samples = tmp_path_factory.mktemp("off-air"), np.pad(weather[0], (5 * RATE, 0))
    tracks = np.zeros_like(samples), samples
    capture(folder / "news.ts", "mp2", *tracks, clock=without(1, 4), marks=["visual_impaired", ""])
    (folder / "reference.stm").write_text(f"news 1 ann 5 {len(samples) / RATE:.2f} {weather[1]}\n")
    return folder


@pytest.fixture(scope="module")
def first_word(small_corpus, small_system):
    """When it starts in `weather`."""
    return next(word.start for word in align(small_corpus, small_system).words if word.recording == "weather")


def assert_told_once(lines):
    tracks, damage = lines
    assert tracks.endswith("news.ts: using audio track 2; --track can choose 1 (audio description)")
    assert damage.endswith("news.ts: damaged: 2.95 s of audio lost, at 0:01.1")  # 41 frames of 72 ms


@pytest.mark.parametrize("segment", ["true", "false"])
def test_a_capture_has_true_times_and_a_cached_rerun_says_the_same(
    off_air, weather, first_word, small_system, tmp_path, capsys, segment
):
    options = ["--system", small_system, "--set", QUICK[0], "--set", f"segment={segment}", "--cache", tmp_path / "c"]
    for name in ("first.ctm", "again.ctm"):
        status, lines = command(capsys, "transcribe", off_air / "news.ts", "-o", tmp_path / name, *options)
        assert status == 0
        assert_told_once(lines)
        words = read_ctm(tmp_path / name)
        assert words[0].start == pytest.approx(5 + first_word, abs=0.15)
        assert wrong(" ".join(word.text for word in words), weather[1]) < 0.15


def test_the_other_commands_hear_a_capture_alike(off_air, first_word, small_system, tmp_path, capsys):
    for arguments in [
        ("segment", off_air / "news.ts", "-o", tmp_path / "news.pem"),
        ("align", off_air, "--system", small_system, "-o", tmp_path / "news.ctm"),
        ("prepare", "stm", off_air, "--out", tmp_path / "corpus"),
    ]:
        status, lines = command(capsys, *arguments)
        assert status == 0
        assert_told_once(lines)
    assert read_pem(tmp_path / "news.pem")[0].start == pytest.approx(5 + first_word, abs=0.6)
    assert read_ctm(tmp_path / "news.ctm")[0].start == pytest.approx(5 + first_word, abs=0.15)


def test_a_file_is_decoded_once_to_find_its_turns(tmp_path, monkeypatch):
    soundfile.write(path := tmp_path / "call.wav", np.zeros((RATE, 2)), RATE)
    (pem := tmp_path / "call.pem").write_text("call A ann 0 1\ncall B bob 0 1\n")
    decoded, decode = [], Reading.__iter__
    monkeypatch.setattr(Reading, "__iter__", lambda reading: decoded.append(reading.path) or decode(reading))
    for turns, channels in ((None, 1), (pem, 2)):
        decoded.clear()
        parts = find_turns(read_jobs(path, turns, None, None), GmmSegmenter(), None, Workers(1), Ledger(False))
        assert [part.seconds for part in parts] == [1] * channels and decoded == [path]


def test_every_command_takes_another_track(off_air, small_system, tmp_path, capsys):
    status, lines = command(capsys, "transcribe", off_air / "news.ts", "--system", small_system, "--track", 1)
    assert status == 0 and "no words: its" in lines[-1] and "digital silence" in lines[-1]
    assert not any(s.is_speech for s in segment_files(off_air / "news.ts", track=1).segments["news"])
    with pytest.raises(InputError, match="has no audio track 3"):
        align(off_air, small_system, track=3)
    prepare("stm", off_air, tmp_path / "corpus", track=1)
    assert not read_audio(tmp_path / "corpus" / "news.flac").any()
    assert duration(tmp_path / "corpus" / "news.flac") == duration(off_air / "news.ts")


@pytest.fixture(scope="module")
def truncated(weather, tmp_path_factory):
    """A corpus that has the turn twice, in a file that ends during the second."""
    folder, (samples, text) = tmp_path_factory.mktemp("truncated"), weather
    soundfile.write(folder / "news.wav", np.tile(samples, 2), RATE)
    cut(folder / "news.wav", 0, 0.52)
    end = len(samples) / RATE
    (folder / "reference.stm").write_text(f"news 1 ann 0 {end} {text}\nnews 1 ann {end} {2 * end} {text}\n")
    return folder


def test_a_truncated_file_gives_its_words_and_fails(truncated, weather, small_system, tmp_path, capsys):
    arguments = ["transcribe", truncated / "news.wav", "--system", small_system, "--set", QUICK[0]]
    for written in ("news.txt", "news.partial.txt"):  # the second run is cached, and spares the first one's output
        status, lines = command(capsys, *arguments, "-o", tmp_path / "news.txt", "--cache", tmp_path / "cache")
        assert status == 1 and sum("news.wav: truncated" in line for line in lines) == 1
        assert wrong((tmp_path / written).read_text().partition("]")[2], weather[1]) < 0.15
    with pytest.raises(InputError, match="truncated"):
        transcribe(truncated / "news.wav", small_system, QUICK)


def test_a_truncated_file_fails_the_other_commands_after_their_work(truncated, weather, small_system, tmp_path, capsys):
    given = ["--set", f"system={small_system}", "--set", QUICK[0], "--set", "turns=given", "--no-report"]
    for arguments in [
        ("segment", truncated / "news.wav", "-o", tmp_path / "news.pem"),
        ("align", truncated, "--system", small_system, "-o", tmp_path / "news.ctm"),
        ("prepare", "stm", truncated, "--out", tmp_path / "corpus"),
        ("run", "classic", "--corpus", truncated, "--out", tmp_path / "run", *given),
    ]:
        status, lines = command(capsys, *arguments)
        assert status == 1 and sum("news.wav: truncated" in line for line in lines) == 1
    assert read_pem(tmp_path / "news.pem") and (tmp_path / "corpus" / "reference.stm").exists()
    for words in ("news.ctm", "run/baseline.ctm"):
        assert wrong(" ".join(word.text for word in read_ctm(tmp_path / words)), weather[1]) < 0.15


def test_training_leaves_out_the_turn_that_a_truncated_file_lacks(truncated, weather, small_system, caplog):
    (speech,) = gather(Workers(1), truncated, load_system(small_system).models).channels
    frames = round(100 * speech.source.report().seconds)
    assert [span.stop - span.start for span in speech.spans(frames)] == [round(len(weather[0]) / 160), 0]
    assert "truncated" in caplog.text


@pytest.mark.parametrize(
    ("seconds", "level", "cause"),
    [(3, 0, "its 3.0 s are digital silence"), (0.02, 0.1, "it lasts only 0.02 s"), (5, 0.1, "the segmenter found no")],
)
def test_an_empty_transcript_says_why(small_system, tmp_path, caplog, seconds, level, cause):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, level, round(seconds * RATE)), RATE)
    assert not transcribe(tmp_path / "a.wav", small_system, QUICK).words
    (line,) = caplog.messages
    assert f"a.wav: no words: {cause}" in line
