"""Speech gives its words however its file holds it."""

from itertools import pairwise

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import scoring
from recipes.experiments.running import run
from recipes.pipeline import transcribe
from recognizer.data.audio import RATE, read_audio
from scoring.formats.stm import read_stm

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
