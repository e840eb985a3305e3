import json
import shutil
from pathlib import Path

import pytest
import soundfile

import recipes
from hub4.commands import main
from recipes.segment import read_classes
from scoring.formats.pem import read_pem
from scoring.formats.rttm import read_rttm

DEMO = Path(recipes.__file__).parent / "demo"
SHOW = DEMO / "demo.opus"
ORDER = ["music", "music+speech", "speech", "telephone", "music", "speech", "music+speech", "music"]


@pytest.fixture
def segment(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder, for its exit status, its output and its messages."""
    monkeypatch.chdir(tmp_path)
    soundfile.write("quiet.wav", [0.0] * 8000, 8000)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["segment", "--device", "cpu", *map(str, arguments)])
        return stop.value.code, *capsys.readouterr()

    return run


def test_rttm_holds_the_classes_and_another_file_the_speakers(segment):
    assert segment(SHOW, "-o", "classes.rttm", "--speakers", "who.rttm")[0] == 0
    assert [span.kind for span in read_classes("classes.rttm")["demo"]] == ORDER
    who = [span.name for span in read_rttm("who.rttm")]
    assert who[0] == who[-1] == "S1"  # the anchor returns, straight after the reporter
    assert "S1" not in who[1:-1]
    assert segment(SHOW)[1] == Path("classes.rttm").read_text()


def test_pem_and_json_hold_the_same_speech(segment):
    segment(SHOW, "-o", "turns.pem", "--speakers", "all.json")
    (recording,) = json.loads(Path("all.json").read_text())["recordings"]
    spoken = [s for s in recording["segments"] if s["speaker"]]
    turns = read_pem("turns.pem")
    assert [(t.start, t.end, t.speaker) for t in turns] == [(s["start"], s["end"], s["speaker"]) for s in spoken]
    assert [turn.condition for turn in turns] == ["F3", "F0", "F2", "F0", "F0", "F3"]
    assert [s["sex"] for s in spoken] == ["female", "female", "male", "male", "female", "female"]


def test_audacity_labels_go_to_a_file_for_each_recording(segment):
    assert "labels.quiet.txt" in segment(SHOW, "quiet.wav", "-o", "labels.txt")[2]
    assert Path("labels.quiet.txt").read_text() == "0.00\t1.00\tnoise\n"
    assert [line.split("\t")[2] for line in Path("labels.demo.txt").read_text().splitlines()] == ORDER


def test_references_give_the_confusion_table_and_the_speaker_scores(segment):
    Path("wrong.rttm").write_text((DEMO / "classes.rttm").read_text().replace("telephone", "noise"))
    _, table, messages = segment(SHOW, "quiet.wav", "--reference", "wrong.rttm", "--turns", DEMO / "reference.stm")
    rows = {line.split()[0]: line.split()[2:] for line in table.splitlines()}
    assert rows["noise"] == ["0.0%", "100.0%", "0.0%", "0.0%", "0.0%"]
    assert rows["telephone"] == ["-"] * 5
    assert "clusters for 2 speakers" in table
    assert "has nothing for quiet" in messages


def test_a_spectrogram_shows_both_rows_of_labels(segment):
    segment(SHOW, "--reference", DEMO / "classes.rttm", "--plot", "show.svg", "--span", 50, 80)
    assert all(word in Path("show.svg").read_text() for word in ("reference", "automatic", "demo.opus", "<image"))


def test_a_bad_file_is_named_and_replaces_no_good_output(segment):
    Path("bad.wav").write_text("not audio")
    Path("out.rttm").write_text("earlier")
    status, _, messages = segment("bad.wav", "quiet.wav", "-o", "out.rttm")
    assert (status, Path("out.rttm").read_text()) == (1, "earlier")
    assert "bad.wav" in messages
    assert [span.recording for span in read_rttm("out.partial.rttm")] == ["quiet"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "out.csv"], "ends in .rttm"),
        (["--plot", "out.gif"], "ends in .png"),
        (["--span", 0, 1], "that --plot draws"),
        (["--plot", "out.png", "--span", 5, 9], "nothing to draw"),
        (["-o", "classes.rttm", "--reference", "classes.rttm"], "one of the inputs"),
        (["-o", "out.rttm", "--speakers", "./out.rttm"], "different files"),
        (["-o", "quiet.wav/out.rttm"], "quiet.wav is a file"),
        (["--reference", "classes.rttm"], "has nothing for quiet"),
        (["--set", "segmenter.margn=1"], "did you mean segmenter.margin"),
        (["--set", "segmenter.model=limsi"], "limsi-1996"),
        (["--speakers", "who.rttm", "--set", "segmenter.speakers=false"], "segmenter.speakers=true"),
    ],
)
def test_a_mistake_gets_a_message(segment, arguments, message):
    shutil.copy(DEMO / "classes.rttm", ".")
    assert message in segment("quiet.wav", *arguments)[0]
