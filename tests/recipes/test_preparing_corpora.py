import gzip
import json

import numpy as np
import pytest
import soundfile

from hub4.commands import main
from recipes.experiments.evaluation import rehearse
from recipes.experiments.recipe import Evaluation
from recipes.preparation.preparing import prepare
from recognizer.data.audio import RATE, read_audio
from recognizer.data.corpus import read_corpus
from recognizer.data.readers.pipes import behind_command
from scoring.files import InputError
from scoring.formats.rttm import read_rttm
from scoring.formats.stm import format_stm
from scoring.labels import condition_of

SRT = """1
00:00:01,000 --> 00:00:02,000
ANN: <i>Dr. Lee paid $5</i>

2
00:00:02,100 --> 00:00:03,500
in (laughs) [MUSIC]
1996

3
00:00:05,000 --> 00:00:06,000
{\\an8}>> BO: Salt &amp; pepper?

4
00:00:07,000 --> 00:00:08,000
♪ la la la ♪
"""
VTT = """WEBVTT
Kind: captions

NOTE made
by hand

intro
00:01.000 --> 00:02.000 align:start
<v Ann Lee>good<00:00:01.500><c> evening</c>

00:02.000 --> 00:03.000
good evening
and welcome
"""
KALDI = {
    "data/wav.scp": "c-A sph2pipe -f wav -p -c 1 audio/call.wav |\nc-B sph2pipe -f wav -p -c 2 audio/call.wav |\n",
    "data/segments": "u1 c-A 0 2.5\nu2 c-B 3 -1\nu3 c-A 6 8\n",
    "data/text": "u2 <unk> too\nu1 hello [noise] there\n",
    "data/utt2spk": "u1 ann\nu2 bo\n",
    "data/spk2gender": "ann f\nbo m\n",
    "audio/call.wav": 2,
}
RECORDING = {"id": "r/1", "sources": [{"type": "file", "channels": [0, 1], "source": "x.wav"}]}
SUPERVISION = {
    "id": "s",
    "recording_id": "r/1",
    "start": 1,
    "duration": 2,
    "channel": 1,
    "text": "It 's 5, I th- think.",
}


def write(folder, files):
    """A number stands for 8 s of audio with that many channels."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            soundfile.write(folder / name, np.zeros((8 * 8000, content)), 8000, format="WAV")
        else:
            (folder / name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
    return folder


def converted(kind, tmp_path, files, source=".", **options):
    """The reference's lines, once the corpus has shown that a recipe can run on it."""
    prepare(kind, write(tmp_path / "in", files) / source, tmp_path / "out", as_given=True, **options)
    turns = rehearse(Evaluation(corpus=tmp_path / "out"))[0].reference.turns
    return format_stm(turns).replace(".00", "").replace("_TIME_SEGMENT_IN_SCORING", "").splitlines()


def test_kaldi_with_two_sides_of_a_call_and_time_that_nobody_transcribed(tmp_path):
    assert converted("kaldi", tmp_path, KALDI, "data", audio=tmp_path / "in/audio") == [
        "call A ann 0 2.50 <o,female> hello there",
        "call A excluded_region 2.50 8 <o,unknown> IGNORE",
        "call B excluded_region 0 3 <o,unknown> IGNORE",
        "call B bo 3 8 <o,male> (<unk>) too",
    ]


def test_kaldi_with_channels_in_a_fifth_field(tmp_path):
    files = {"wav.scp": "c c.wav\n", "segments": "u c 0 8 0\nv c 3 8 1\n", "text": "u hi\nv ho\n", "c.wav": 2}
    assert converted("kaldi", tmp_path, files) == [
        "c A u 0 8 <o,unknown> hi",
        "c B excluded_region 0 3 <o,unknown> IGNORE",
        "c B v 3 8 <o,unknown> ho",
    ]


def test_kaldi_without_segments_and_with_its_audio_moved(tmp_path):
    files = {"data/wav.scp": "007 /gone/first.wav\n", "data/text": "007 hi\n", "moved/first.wav": 1}
    assert converted("kaldi", tmp_path, files, "data", audio=tmp_path / "in/moved") == ["007 1 007 0 8 <o,unknown> hi"]


@pytest.mark.parametrize(
    ("command", "meant"),
    [
        ("flac -c -d -s 'a b.flac' |", ("a b.flac", None)),
        ("/usr/bin/sox a.mp3 -t wav -r 16000 -c 1 - |", ("a.mp3", None)),
        ("sox a.wav -t wav - remix 2 |", ("a.wav", 1)),
        ("ffmpeg -i a.m4a -f wav -ar 16000 - |", ("a.m4a", None)),
        ("ffmpeg -threads 1 -i a.flac -ar 16000 -map_channel 0.0.1 -f wav -threads 1 pipe:1 |", ("a.flac", 1)),
        ("sph2pipe a.sph -f wav -c 2 -p | ffmpeg -threads 1 -i pipe:0 -ar 8000 -f wav pipe:1 |", ("a.sph", 1)),
        ("sox a.wav -t wav - speed 0.9 |", None),
        ("cat a.wav | wav-reverberate - - |", None),
        ("sph2pipe -t 0:5 a.sph |", None),
        ("|", None),
    ],
)
def test_only_a_command_that_converts_a_file_is_understood(command, meant):
    if meant:
        assert behind_command(command, "wav.scp", 3) == meant
    else:
        with pytest.raises(InputError, match=r"wav.scp:3: hub4 runs no commands"):
            behind_command(command, "wav.scp", 3)


@pytest.mark.parametrize(
    "manifests",
    [
        {"c_recordings_dev.jsonl.gz": json.dumps(RECORDING), "c_supervisions_dev.jsonl.gz": json.dumps(SUPERVISION)},
        {"c_recordings_all.jsonl": json.dumps(RECORDING), "c_segments_all.jsonl": json.dumps(SUPERVISION)},
        {
            "cuts.json": json.dumps(
                [{"id": "c", "start": 0.5, "recording": RECORDING, "supervisions": [SUPERVISION | {"start": 0.5}]}]
            )
        },
    ],
)
def test_lhotse(tmp_path, manifests):
    assert (
        converted("lhotse", tmp_path, manifests | {"x.wav": 2})[1] == "r_1 B r_1 1 3 <o,unknown> it's five i th- think"
    )


def test_librispeech(tmp_path):
    files = {
        "SPEAKERS.TXT": ";ID |SEX\n19   | F | dev\n",
        "dev/19/198/19-198.trans.txt": "19-198-0001 TWO\n19-198-0000 IT'S\n",
    }
    assert converted("librispeech", tmp_path, files | {f"dev/19/198/19-198-000{n}.flac": 1 for n in (0, 1)}, "dev") == [
        "19-198-0000 1 19 0 8 <o,female> it's",
        "19-198-0001 1 19 0 8 <o,female> two",
    ]


def test_tedlium(tmp_path):
    stm = "Ann_2010 1 S12 0 5 <F0_F> {NOISE} it 's the(2) <sil> news (Ann_2010-0.00-5.00-F0_F-S12)\n"
    stm += "Ann_2010 1 inter_segment_gap 5 99 <o,,unknown> ignore_time_segment_in_scoring\n"
    lines = converted("tedlium", tmp_path, {"stm/Ann_2010.stm": stm, "sph/Ann_2010.sph": 1})
    assert lines[0] == "Ann_2010 1 Ann_2010_S12 0 5 <o,f0,female> it's the news"
    assert len(lines) == 2


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n\n", "\n")]
)
def test_subrip(tmp_path, saved):
    assert converted("srt", tmp_path, {"my talk.en.srt": saved(SRT), "My talk.wav": 1, "a.wav": 1}) == [
        "My_talk 1 my_talk.en_ann 1 3.50 <o,unknown> doctor lee paid five dollars in nineteen ninety six",
        "My_talk 1 my_talk.en_bo 5 6 <o,unknown> salt and pepper",
    ]


def test_numbers_are_spelt_in_the_language_that_is_given(tmp_path):
    write(tmp_path, {"a.txt": "ANA: Son 25.\nLUIS: No.", "a.wav": 1})
    assert [t.text for t in prepare("text", tmp_path, tmp_path / "out", language="es").turns] == ["son veinticinco no"]


def test_webvtt_that_scrolls(tmp_path):
    assert converted("vtt", tmp_path, {"a.vtt": VTT, "a.wav": 1}) == [
        "a 1 a_ann_lee 1 3 <o,unknown> good evening and welcome"
    ]


def test_text_is_paired_by_id_and_not_by_order(tmp_path, capsys):
    write(
        tmp_path / "in",
        {"a.wav": 1, "b.txt": "Hello,\n2 of you!", "sound/b.wav": 1, "c.txt": "lost", "README.txt": "x"},
    )
    command = ["prepare", "text", str(tmp_path / "in"), "--out", str(tmp_path / "out"), "--copy", "--as-given"]
    with pytest.raises(SystemExit, match=r"c.txt:1: there is no audio file for c"):
        main(command)
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--partial"])
    corpus, said = read_corpus(tmp_path / "out"), " ".join(capsys.readouterr().out.split())
    assert [(turn.recording, turn.text) for turn in corpus.reference.turns] == [("b", "hello two of you")]
    assert not corpus.audio["b"].is_symlink()
    assert "All 1 1 4 0.1" in said and "a.wav, have no transcript" in said and "such as c, have no audio" in said


def test_an_stm_keeps_its_words_and_labels(small_corpus, tmp_path):
    prepare("stm", small_corpus, tmp_path / "out")
    assert read_corpus(tmp_path / "out").reference == read_corpus(small_corpus).reference


@pytest.mark.parametrize(
    ("kind", "files", "message"),
    [
        ("srt", {"a.srt": SRT.replace("02,100 -->", "02,100 ->"), "a.wav": 1}, "a.srt:6: expected times"),
        ("srt", {"a.srt": SRT.replace("00:00:03", "00:00:01"), "a.wav": 1}, "a.srt:6: the caption ends before"),
        ("srt", {"a.srt": SRT.replace("00:00:06", "00:01:06"), "a.wav": 1}, "a.srt:11: the turn ends at 66 s, but"),
        ("srt", {"a.srt": SRT, "a.wav": "no sound"}, "a.wav: not audio"),
        ("srt", {"a.srt": SRT, "x/a.wav": 1, "y/a.wav": 1}, "could both be its recording"),
        ("srt", {"x/a.srt": SRT, "y/a.srt": SRT, "a.wav": 1}, "y/a.srt:2: the recording a is in .*x/a.srt too"),
        ("vtt", {"a.wav": 1}, "there is no transcribed speech"),
        ("kaldi", {"wav.scp": "a a.wav\n", "text": "a x\nb y\n", "a.wav": 1}, "text:2: b has no line in wav.scp"),
        ("kaldi", {"wav.scp": "a a.wav\n", "text": "a x\na y\n", "a.wav": 1}, "text:2: a is on line 1 too"),
        ("kaldi", {"wav.scp": "a a.wav\n", "text": "a (x\n", "a.wav": 1}, "text:1: parentheses"),
        ("kaldi", {"wav.scp": "a a.wav\n", "text": "u x\n", "segments": "u a 1\n"}, "segments:1: expected"),
        (
            "lhotse",
            {"recordings.jsonl": json.dumps(RECORDING), "supervisions.jsonl": '\n{"id": "s"}'},
            "jsonl:2: recording_id",
        ),
        ("lhotse", {"dev_cuts.jsonl": "", "train_cuts.jsonl": ""}, "give one manifest"),
    ],
)
def test_a_fault_is_named_and_no_corpus_is_left(tmp_path, kind, files, message):
    with pytest.raises(InputError, match=message):
        converted(kind, tmp_path, files)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_corpus_is_never_written_over(tmp_path):
    write(tmp_path, {"a.srt": SRT, "a.wav": 1, "out/reference.stm": "mine"})
    with pytest.raises(InputError, match="is there already"):
        prepare("srt", tmp_path / "a.srt", tmp_path / "out")
    assert (tmp_path / "out/reference.stm").read_text() == "mine"


def test_shows_have_every_condition_and_each_turn_once_at_its_time(tmp_path):
    """Each speaker hums one note for 2 s."""
    rng, time = np.random.default_rng(0), np.arange(2 * RATE) / RATE
    notes = {f"s{n}": 500 + 100 * n for n in range(14)}
    speech = write(
        tmp_path / "speech", {"reference.stm": "".join(f"{s} 1 {s} 0 2 <{'F5' * (s == 's0')}> {s}\n" for s in notes)}
    )
    for name, pitch in notes.items():
        soundfile.write(speech / f"{name}.wav", 0.3 * np.sin(2 * np.pi * pitch * time), RATE)
    (tmp_path / "sounds").mkdir()
    soundfile.write(tmp_path / "sounds" / "a.wav", rng.normal(0, 0.1, 800), RATE)
    settings = {f"sounds.{kind}": tmp_path / "sounds" for kind in ("music", "noise", "rooms")} | {"minutes": 0.25}
    for out in ("one", "two"):
        prepare("shows", speech, tmp_path / out, settings)
    corpus = read_corpus(tmp_path / "one")
    assert sorted(turn.text for turn in corpus.spoken_turns) == sorted(notes)
    assert {condition_of(turn) for turn in corpus.spoken_turns} == {"F0", "F2", "F3", "F4", "F5", "FX"}
    shows = {name: read_audio(path) for name, path in corpus.audio.items()}
    for turn in corpus.spoken_turns:
        for start in (turn.start, turn.end - 0.2):
            heard = shows[turn.recording][round(start * RATE) :][: RATE // 5]
            assert 5 * np.abs(np.fft.rfft(heard)).argmax() == notes[turn.speaker]
    assert sum(span.duration for span in read_rttm(corpus.folder / "classes.rttm")) == pytest.approx(
        sum(map(len, shows.values())) / RATE
    )
    assert all(path.read_bytes() == (tmp_path / "two" / path.name).read_bytes() for path in corpus.folder.iterdir())
