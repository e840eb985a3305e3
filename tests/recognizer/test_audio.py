import shutil
import socket
import struct
import wave

import av
import numpy as np
import pytest
import soundfile

from recognizer.data.audio import BLOCK, RATE, duration, read_audio, read_blocks, recordings
from scoring.files import InputError


def tone(rate, seconds=2.0):
    return (0.3 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)).astype(np.float32)


def sphere(path, data, coding="pcm", width=2):
    fields = (
        f"sample_count -i {len(data) // width}\nsample_rate -i 16000\nchannel_count -i 1\nsample_n_bytes -i {width}\n"
    )
    fields += f"sample_byte_format -s2 01\nsample_coding -s{len(coding)} {coding}\n"
    path.write_bytes(f"NIST_1A\n   1024\n{fields}end_head\n".encode().ljust(1024) + data)
    return path


def encoded(path, codec, samples, video=False, title=""):
    with av.open(str(path), "w") as container:
        pictures = container.add_stream("mpeg4", 1, width=16, height=16) if video else None
        stream = container.add_stream(codec, 48000, layout="mono")
        container.metadata["title"] = stream.metadata["title"] = title
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = 48000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
        if pictures:
            container.mux([*pictures.encode(av.VideoFrame(16, 16)), *pictures.encode(None)])
    return path


@pytest.mark.parametrize(("rate", "subtype"), [(8000, "ULAW"), (22050, "PCM_16"), (44100, "PCM_24"), (48000, "FLOAT")])
def test_any_rate_and_depth_gives_the_same_samples(tmp_path, rate, subtype):
    soundfile.write(tmp_path / "a.wav", tone(rate), rate, subtype)
    assert read_audio(tmp_path / "a.wav")[200:-200] == pytest.approx(tone(RATE)[200:-200], abs=0.02)


def test_the_sound_of_a_video_is_read(tmp_path):
    samples = read_audio(encoded(tmp_path / "a.mp4", "aac", tone(48000), video=True))
    assert len(samples) == pytest.approx(2 * RATE, abs=800)
    assert samples.std() == pytest.approx(0.3 / 2**0.5, rel=0.05)


def test_a_long_file_comes_in_blocks(tmp_path):
    soundfile.write(tmp_path / "a.flac", tone(RATE, 70), RATE)
    assert [len(block) for block in read_blocks(tmp_path / "a.flac")] == [BLOCK, BLOCK, 10 * RATE]
    assert duration(tmp_path / "a.flac") == 70


@pytest.mark.parametrize(("left", "right", "level"), [(1, 1, 1), (0, 1, 0.5), (1, 0, 0.5), (1, -1, 1)])
def test_mixing_never_loses_the_speech(tmp_path, left, right, level):
    soundfile.write(tmp_path / "a.wav", np.outer(tone(RATE), [left, right]), RATE, "FLOAT")
    assert read_audio(tmp_path / "a.wav") == pytest.approx(level * tone(RATE), abs=1e-5)
    assert read_audio(tmp_path / "a.wav", 1) == pytest.approx(right * tone(RATE), abs=1e-5)
    with pytest.raises(InputError, match="no channel 3"):
        read_audio(tmp_path / "a.wav", 2)


def test_sphere_is_read(tmp_path):
    pcm = (tone(RATE) * 32768).astype("<i2")
    assert read_audio(sphere(tmp_path / "a.sph", pcm.tobytes())) == pytest.approx(pcm / 32768)


def test_shortened_mu_law_is_refused_with_a_remedy(tmp_path):
    with pytest.raises(InputError, match=r"ulaw,embedded-shorten.*sph2pipe"):
        read_audio(sphere(tmp_path / "a.sph", bytes(4000), "ulaw,embedded-shorten-v2.00", 1))


def test_nists_shortened_pcm_is_the_same_recording_as_its_a_law(shared):
    folder = shared / "formats" / "sphere"
    for name in ("123_1pcbe_shn.sph", "123_2pcle_shn.sph"):
        assert read_audio(folder / name, 0) == pytest.approx(read_audio(folder / "123_2alaw.sph", 0), abs=0.005)


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "ogg", "aiff", "nist", "mkv"])
def test_a_truncated_file_gives_what_it_has_and_is_named(tmp_path, caplog, kind):
    path, noise = tmp_path / f"cut.{kind}", np.random.default_rng(0).uniform(-0.3, 0.3, 480_000).astype(np.float32)
    encoded(path, "flac", noise) if kind == "mkv" else soundfile.write(path, noise, 48000)
    whole = read_audio(path)
    assert len(whole) == pytest.approx(10 * RATE, abs=1000) and not caplog.messages
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    half = read_audio(path)
    assert len(half) == pytest.approx(5 * RATE, rel=0.15) and np.array_equal(half[: 4 * RATE], whole[: 4 * RATE])
    assert [record.levelname for record in caplog.records] == ["ERROR"] and f"cut.{kind}: truncated" in caplog.text


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"good evening\n" * 50, "not audio")])
def test_what_is_not_audio_is_named(tmp_path, content, cause):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.wav: .*{cause}"):
        read_audio(tmp_path / "a.wav")


def test_a_wav_with_no_samples_is_empty_audio(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
    assert len(read_audio(tmp_path / "a.wav")) == 0


PLAYLISTS = {
    "ffconcat": "ffconcat version 1.0\nfile {}\n",
    "m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n",
}


@pytest.mark.parametrize("kind", PLAYLISTS)
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.mp3", tone(RATE), RATE)
    (tmp_path / f"list.{kind}").write_text(PLAYLISTS[kind].format("other.mp3"))
    with av.open(f"list.{kind}") as unguarded:
        assert sum(frame.samples for frame in unguarded.decode(audio=0)) >= RATE
    with pytest.raises(InputError, match="not audio"):
        read_audio(f"list.{kind}")


def test_neither_a_url_nor_a_playlist_of_one_is_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.mp3"
        for kind, text in PLAYLISTS.items():
            (tmp_path / f"list.{kind}").write_text(text.format(url))
            with pytest.raises(InputError, match="not audio"):
                read_audio(tmp_path / f"list.{kind}")
        with pytest.raises(FileNotFoundError):
            read_audio(url)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):  # nobody has called
            server.accept()


@pytest.mark.parametrize("kind", ["wav", "flac", "mkv"])
def test_tags_that_are_not_utf_8_do_no_harm(tmp_path, kind):
    path = encoded(tmp_path / f"a.{kind}", "pcm_s16le" if kind == "wav" else "flac", tone(48000), title="Caf? news")
    assert b"Caf? news" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Caf? news", "Café news".encode("latin-1")))
    assert len(read_audio(path)) == 2 * RATE


def wav(path, rate, channels, seconds=0.1):
    """Every sample is a quarter of full scale."""
    data = struct.pack("<h", 8192) * (channels * max(round(rate * seconds), 100))
    form = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    body = b"WAVEfmt " + form + b"data" + struct.pack("<I", len(data)) + data
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


@pytest.mark.parametrize(("rate", "channels"), [(2000, 1), (768_000, 2), (48000, 6), (48000, 8), (16000, 64)])
def test_audio_at_the_limits_is_read(tmp_path, rate, channels):
    for channel in (None, channels - 1):
        assert read_audio(wav(tmp_path / "a.wav", rate, channels), channel) == pytest.approx([0.25] * 1600, abs=0.01)


@pytest.mark.parametrize(
    ("rate", "channels", "cause"),
    [(1, 1, "rate is 1 Hz; the limits are 2,000 and 768,000"), (768_001, 1, "768,001 Hz"), (8000, 65, "limit is 64")],
)
def test_audio_past_the_limits_is_refused_unread(tmp_path, rate, channels, cause):
    with pytest.raises(InputError, match=cause):
        duration(wav(tmp_path / "a.wav", rate, channels))


def test_length_is_limited_whether_or_not_the_file_states_it(tmp_path, monkeypatch):
    monkeypatch.setattr("recognizer.data.audio.reading.MOST_HOURS", 1 / 3600)
    for name, codec in (("a.flac", "flac"), ("a.aac", "aac")):
        with pytest.raises(InputError, match="lasts longer than the limit"):
            duration(encoded(tmp_path / name, codec, tone(48000)))


def test_a_folder_is_no_audio(tmp_path):
    with pytest.raises(InputError, match="is a folder or a pipe"):
        read_audio(tmp_path)


def test_two_files_of_one_name_are_both_named(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        shutil.copy(__file__, tmp_path / folder / "show.wav")
    with pytest.raises(InputError, match=r"a.show\.wav and .*b.show\.wav"):
        recordings([tmp_path / "a" / "show.wav", tmp_path / "b" / "show.wav"])
    assert list(recordings(["x/007.wav", "x/show.am.mp3", "x/007.wav", "my show.wav"])) == ["007", "my_show", "show.am"]
