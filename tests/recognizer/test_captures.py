"""Times are the container's, damage costs only what is damaged, and the right track is mixed in the right way."""

import re
import shutil
import subprocess

import av
import numpy as np
import pytest
import soundfile

from recognizer.data.audio import RATE, Reading, duration, read_audio
from scoring.files import InputError
from tests.captures import TS_PACKET, capture, cut, overwrite, restamp, without

CODECS = {
    "a.ts": "mp2",
    "aac.ts": "aac",
    "a.mp4": "aac",
    "a.mkv": "ac3",
    "a.webm": "libopus",
    "a.flv": "aac",
    "a.opus": "libopus",
    "a.flac": "flac",
    "a.mp3": "mp3",
    "a.aac": "aac",
    "a.ac3": "ac3",
}
PIP = 7.0  # seconds


def programme(seconds=8, rate=48000, pip=PIP):
    """Quiet noise, with a pip of 1 kHz."""
    times = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(0).uniform(-0.02, 0.02, len(times))
    return noise + 0.5 * np.sin(2000 * np.pi * times) * (times >= pip) * (times < pip + 0.2)


def pip_time(samples):
    """The start of the last pip, to 10 ms."""
    frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    loud = abs(frames @ np.exp(2j * np.pi * np.arange(160) / 16)) > 20
    return np.flatnonzero(loud[1:] & ~loud[:-1])[-1] / 100 + 0.01


def make(folder, name, **options):
    return capture(folder / name, CODECS[name], programme(), rate=48000, **options)


def heard(path, **options):
    reading = Reading(path, **options)
    return np.concatenate(list(reading)), reading.report


def lost(report):
    return sum(loss.seconds for loss in report.losses)


def ffmpeg(path, *filters):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")
    command = ["ffmpeg", "-v", "quiet", "-i", path, *filters, "-ac", "1", "-ar", str(RATE), "-f", "s16le", "-"]
    return np.frombuffer(subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout, "<i2") / 32768


def end_to_end(path):
    """The decoder's frames with no regard to timestamps."""
    with av.open(str(path)) as container:
        resampler, frames = av.AudioResampler("fltp", rate=RATE), list(container.decode(audio=0))
    for frame in frames:
        frame.pts = None
    return np.concatenate([out.to_ndarray()[0] for frame in [*frames, None] for out in resampler.resample(frame)])


@pytest.fixture(scope="module")
def _sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    return {name: make(folder, name) for name in CODECS}


@pytest.fixture
def sound(_sound, tmp_path):
    """A fresh copy of an undamaged file."""
    return lambda name: shutil.copyfile(_sound[name], tmp_path / name)


@pytest.mark.parametrize("name", CODECS)
def test_an_ordinary_file_is_left_as_it_is_decoded(sound, name, caplog):
    assert np.array_equal(read_audio(sound(name)), end_to_end(sound(name)))
    assert not caplog.messages


def test_jitter_moves_nothing(sound):
    draws = np.random.default_rng(0)
    clean = read_audio(path := sound("a.ts"))
    samples, report = heard(restamp(path, lambda time: time and time + draws.uniform(-0.12, 0.12)))
    assert np.array_equal(samples, clean) and not report.losses and not report.resets


@pytest.mark.parametrize("second_rate", [48000, 22050])
def test_a_chain_of_ogg_files_is_one_recording(tmp_path, caplog, second_rate):
    links = []
    for number, rate in enumerate([48000, second_rate, 48000]):
        soundfile.write(path := tmp_path / f"{number}.ogg", programme(3, rate, 2), rate)
        links.append(path.read_bytes())
    path.write_bytes(b"".join(links))
    assert pip_time(read_audio(path)) == pytest.approx(8, abs=0.05)
    assert not caplog.messages


@pytest.mark.parametrize("name", ["a.ts", "a.mp4", "a.mkv", "a.flv"])
def test_a_gap_keeps_its_place(tmp_path, sound, name, caplog):
    path = make(tmp_path, name, clock=without(2, 5))
    samples = read_audio(path)
    assert len(caplog.messages) == 1 and "s of audio lost, at 0:02.0" in caplog.text
    assert lost(Reading(path).report) == pytest.approx(3, abs=0.04)
    assert duration(path) == len(samples) / RATE
    assert pip_time(samples) == pytest.approx(pip_time(ffmpeg(path, "-af", "aresample=async=1")), abs=0.03)
    assert pip_time(samples) == pytest.approx(pip_time(read_audio(sound(name))), abs=0.011)


@pytest.mark.parametrize("name", ["a.ts", "a.mp4", "a.mkv"])
def test_sound_that_starts_after_the_pictures_keeps_its_place(tmp_path, name, caplog):
    path = make(tmp_path, name, clock=lambda time: time + 5, video=6)
    assert pip_time(read_audio(path)) == pytest.approx(PIP + 5, abs=0.03)
    assert not caplog.messages


def test_sound_that_stops_before_the_pictures_is_not_truncated(tmp_path):
    assert not Reading(make(tmp_path, "a.mkv", video=12)).report.truncation


CLOCKS = {  # each with the seconds of silence that it stands for, and the number of its resets
    "wraps": (lambda time: time + 2**33 / 90_000 - 4, 0, 0),
    "wraps in a gap": (lambda time: time + 2**33 / 90_000 - 4 + 20 * (time > 3), 20, 0),
    "goes back": (lambda time: time + 1000 - 2 * (time > 3), 0, 1),
    "goes far back": (lambda time: time + 1000 * (time < 3), 0, 1),
    "leaps hours": (lambda time: time + 20_000 * (time > 3), 0, 1),
    "is wild once": (lambda time: time + 500 * (3 < time < 3.5), 0, 0),
    "is wild once, backwards": (lambda time: time + 50 - 40 * (3 < time < 3.5), 0, 0),
    "is wild in a gap": (lambda time: time + 500 * (3 < time < 3.5) + 4 * (time > 3), 4, 0),
}


@pytest.mark.parametrize("fault", CLOCKS)
def test_a_transport_streams_clock_is_followed_only_where_it_is_sane(sound, fault):
    clock, silence, resets = CLOCKS[fault]
    clean = read_audio(path := sound("a.ts"))
    samples, report = heard(restamp(path, clock))
    assert len(samples) - len(clean) == pytest.approx(silence * RATE, abs=2)
    assert pip_time(samples) == pytest.approx(pip_time(clean) + silence)
    assert (lost(report), len(report.resets)) == (pytest.approx(silence), resets)


def test_many_leaps_do_not_add_up_to_hours(sound):
    assert duration(restamp(sound("a.ts"), lambda time: time + 1000 * (time // 2.5))) == pytest.approx(1008, abs=0.1)


@pytest.mark.parametrize("speed", [0.95, 1.05])
def test_a_sound_card_that_drifts_is_kept_in_step(tmp_path, speed):
    samples = read_audio(make(tmp_path, "a.mkv", clock=lambda time: speed * time))
    assert pip_time(samples) == pytest.approx(speed * PIP, abs=0.12)


@pytest.mark.parametrize("name", CODECS)
def test_damage_costs_only_itself(sound, name):
    clean = read_audio(path := sound(name))
    samples, report = heard(overwrite(path, 0.4, 0.5))
    assert pip_time(samples) == pytest.approx(pip_time(clean), abs=0.15 if name == "a.aac" else 0.04)
    assert 0.6 < lost(report) < 2.1 and all(2.9 < loss.start < 5 for loss in report.losses) and not report.truncation
    assert np.count_nonzero(samples) >= len(ffmpeg(path)) - 0.25 * RATE


@pytest.mark.parametrize("name", ["a.mp3", "a.avi"])
def test_a_file_that_lacks_its_middle_is_told_from_one_that_lacks_its_end(tmp_path, name):
    data = (path := capture(tmp_path / name, "mp3", programme(), rate=48000)).read_bytes()
    start, end = data[: len(data) * 3 // 10], data[len(data) // 2 + 7 :]
    for kept, cause in ((start + end, "incomplete: .* later times early"), (start, "truncated")):
        path.write_bytes(kept)
        assert re.search(cause, str(Reading(path).report.error(path)))


def test_one_lost_transport_packet_moves_nothing(sound):
    clean, data = read_audio(path := sound("a.ts")), path.read_bytes()
    for lost_packet in np.random.default_rng(0).integers(100, len(data) // TS_PACKET - 500, 8):
        path.write_bytes(data[: lost_packet * TS_PACKET] + data[(lost_packet + 1) * TS_PACKET :])
        assert pip_time(read_audio(path)) == pip_time(clean)


@pytest.mark.parametrize("filling", [0x00, 0xFF])
def test_a_long_hole_in_a_transport_stream_does_not_end_it(sound, filling):
    clean, data = read_audio(path := sound("a.ts")), path.read_bytes()
    middle = 1000 * TS_PACKET
    path.write_bytes(data[:middle] + bytes([filling]) * 500_000 + data[middle:])
    samples, report = heard(path)
    assert pip_time(samples) == pip_time(clean) and lost(report) < 0.1 and not report.truncation


def test_scattered_damage_is_told_from_its_start_to_its_end(tmp_path, caplog):
    read_audio(make(tmp_path, "a.mkv", clock=lambda time: None if 2 <= time < 6 and time % 0.5 < 0.2 else time))
    (line,) = caplog.messages
    assert re.search(r"damaged: 1\.\d\d s of audio lost, at 0:02\.0 to 0:05\.7$", line)


def test_flac_that_has_lost_its_header_keeps_all_its_frames(sound):
    clean = read_audio(path := sound("a.flac"))
    samples, report = heard(cut(path, 0.25, 1))
    assert np.allclose(samples[-5 * RATE :], clean[-5 * RATE :], atol=1e-4) and not report.resets


@pytest.mark.parametrize("name", ["a.mp3", "a.aac", "a.ac3"])
def test_a_capture_may_start_and_end_in_mid_frame(sound, name):
    samples, report = heard(path := cut(sound(name), 0.2503, 0.9703))
    assert pip_time(samples) == pytest.approx(pip_time(ffmpeg(path)), abs=0.03)
    assert report.losses[0].start == 0 and lost(report) < 0.1 and not report.truncation


@pytest.mark.parametrize("name", ["a.mp3", "a.aac", "a.ts", "a.mkv"])
def test_joined_files_follow_one_another(sound, name):
    clean = read_audio(path := sound(name))
    path.write_bytes(2 * path.read_bytes())
    samples, report = heard(path)
    assert pip_time(samples) == pytest.approx(len(clean) / RATE + pip_time(clean), abs=0.1)
    assert lost(report) < 0.1 and not report.truncation


def test_a_picture_between_joined_files_takes_no_time(sound):
    data = (path := sound("a.mp3")).read_bytes()
    tag = b"ID3\4\0\0\0\4\0\0" + np.random.default_rng(0).bytes(1 << 16)
    path.write_bytes(data + tag + data)
    assert pip_time(read_audio(path)) == pytest.approx(8 + PIP, abs=0.2)


def test_what_ffmpeg_does_not_read_of_a_joined_file_is_told(tmp_path, caplog):
    soundfile.write(path := tmp_path / "a.wav", programme(), 48000)
    path.write_bytes(2 * path.read_bytes())
    assert duration(path) == 8 and "stops at 0:08.0, with 50% of the file still to come" in caplog.text


@pytest.mark.parametrize("size", [0, 2_000_000_000, 0x3FFFFFFF, 0x7FFFF000, 0xFFFFFFFF])
def test_a_placeholder_size_is_no_fault(tmp_path, size, caplog):
    soundfile.write(path := tmp_path / "a.wav", programme(rate=RATE), RATE)
    clean, data = read_audio(path), bytearray(path.read_bytes())
    data[4:8], data[40:44] = min(size + 36, 0xFFFFFFFF).to_bytes(4, "little"), size.to_bytes(4, "little")
    path.write_bytes(data)
    assert np.array_equal(read_audio(path), clean) and not caplog.messages


def test_a_blast_is_muted_only_where_it_cannot_be_sound(tmp_path):
    samples = programme(3, RATE, 1)
    samples[2 * RATE : 2 * RATE + 400] *= 30_000
    soundfile.write(tmp_path / "a.wav", samples, RATE, "FLOAT")
    assert np.allclose(read_audio(tmp_path / "a.wav"), samples)
    mended, report = heard(capture(tmp_path / "a.mp4", "aac", samples))
    assert abs(mended).max() <= 4 and 0 < lost(report) < 0.4 and pip_time(mended[: RATE * 3 // 2]) == 1


def test_samples_that_are_not_numbers_are_lost(tmp_path):
    samples = np.outer(programme(rate=RATE), [1, 1])
    samples[RATE : RATE + 1600] = [np.inf, np.nan]
    soundfile.write(tmp_path / "a.wav", samples, RATE, "FLOAT")
    mended, report = heard(tmp_path / "a.wav")
    assert np.allclose(mended, np.nan_to_num(samples[:, 1])) and report.losses == ((1.0, 0.05), (1.05, 0.05))


@pytest.mark.parametrize("name", CODECS)
def test_random_damage_gives_samples_or_a_named_error(sound, name):
    draws = np.random.default_rng(1)
    for seed in range(4):
        path = sound(name)
        for start in draws.uniform(0, 0.99, 6):
            overwrite(path, start, start + 10 ** draws.uniform(-4.5, -2), seed)
        try:
            samples, report = heard(path)
        except InputError as error:
            assert name in str(error) and not len(ffmpeg(path))
        else:
            assert abs(samples).max() <= 4 and report.seconds == len(samples) / RATE < 9
            assert report.seconds > 7.5 or report.truncation or report.losses


@pytest.mark.parametrize("kind", ["mp3", "aac", "ac3", "ts", "flac"])
def test_random_bytes_are_not_audio(tmp_path, kind):
    (path := tmp_path / f"a.{kind}").write_bytes(np.random.default_rng(0).bytes(300_000))
    with pytest.raises(InputError, match="not audio"):
        read_audio(path)


def two_tracks(path, marks):
    tracks = programme(3, RATE, 1), programme(3, RATE, 2)
    return capture(path, "aac", *tracks, marks=marks, languages=["deu", "eng"])


@pytest.mark.parametrize(
    ("name", "marks", "line"),
    [
        ("a.mp4", ["", "default"], "track 2 (eng); --track can choose 1 (deu)"),
        ("a.mkv", ["comment", "default"], "track 2 (eng); --track can choose 1 (deu, commentary)"),
        ("a.ts", ["visual_impaired", ""], "track 2 (eng); --track can choose 1 (deu, audio description)"),
        ("a.ts", ["", ""], "track 1 (deu); --track can choose 2 (eng)"),
    ],
)
def test_the_default_track_is_heard_and_the_others_are_named(tmp_path, caplog, name, marks, line):
    assert pip_time(read_audio(two_tracks(tmp_path / name, marks))) == pytest.approx(int(line[6]), abs=0.1)
    assert caplog.messages == [f"{tmp_path / name}: using audio {line}"]


def test_a_track_is_chosen_by_number_or_language(tmp_path, caplog):
    path = two_tracks(tmp_path / "a.mp4", ["", "default"])
    assert [round(pip_time(read_audio(path, track=track))) for track in (1, "2", "DEU")] == [1, 2, 1]
    assert not caplog.messages
    with pytest.raises(InputError, match=r"has no audio track 0, only 1 \(deu\), 2 \(eng\)"):
        read_audio(path, track=0)


@pytest.mark.parametrize(("layout", "channels"), [("5.1", 6), ("5.1(side)", 6), ("7.1", 8), ("quad", 4)])
def test_surround_sound_is_mixed_as_ffmpeg_mixes_it(tmp_path, layout, channels):
    sides = np.random.default_rng(0).uniform(-0.3, 0.3, (channels, RATE))
    path = capture(tmp_path / "a.flac", "flac", sides, layout=layout)
    assert np.allclose(read_audio(path), ffmpeg(path), atol=1e-3)
    assert np.allclose(read_audio(path, 2), sides[2], atol=1e-4)
