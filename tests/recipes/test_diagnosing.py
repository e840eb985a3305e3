import csv
import logging
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import recipes
import scoring
from hub4.commands import main
from recipes.aligning import align
from recipes.diagnosing import diagnose
from recipes.reporting import audio_beside, write_report
from scoring.files import InputError
from scoring.formats.ctm import Word, write_ctm
from scoring.formats.stm import Turn

DEMO = Path(recipes.__file__).with_name("demo")
# Words of the demo show, each with the word that it would be if its T's were heard as D's.
T_AS_D = {"to": "do", "two": "do", "town": "down", "time": "dime", "at": "add", "not": "nod", "but": "bud"}
T_AS_D |= {"hurt": "heard", "state": "stayed", "east": "eased", "about": "abowd", "it": "id"}


@pytest.fixture(scope="module")
def aligned():
    return align(DEMO, as_given=True)


def test_planted_errors_are_found_from_the_audio_and_a_ctm_alone(aligned, tmp_path, capsys):
    kept = [word for word in aligned.words if word.duration > 0.115]
    write_ctm(tmp_path / "hyp.ctm", [word._replace(text=T_AS_D.get(word.text, word.text)) for word in kept])
    with pytest.raises(SystemExit, match="0"):
        main(["diagnose", str(DEMO), str(tmp_path / "hyp.ctm"), "--out", str(tmp_path / "out"), "--jobs", "1"])
    summary = capsys.readouterr().out
    assert "Hypothesis phones: forced alignment with classic" in summary
    assert re.search(r"Left empty, as neither the phones nor the lexicon have stress marks: stress_max", summary)
    assert "Most often deleted: duration ≤ 0.11 s (100.0%" in summary
    assert "Most often substituted: has T" in summary
    assert "Phones most confused: T -> D" in summary
    rows = list(csv.DictReader((tmp_path / "out" / "words.csv").open()))
    assert sum(row["error"] == "D" for row in rows) == len(aligned.words) - len(kept)
    assert all(abs(float(row["mrate"]) - float(row["syllable_rate"])) < 1.5 for row in rows)
    page = (tmp_path / "out" / "report.html").read_text()
    assert all(text in page for text in ("demo.opus", "True classes", "Whole recordings", "Phone confusions"))
    assert (tmp_path / "out" / "plots" / "phone-confusions.png").is_file()


def test_given_times_are_used_and_need_no_audio(aligned, tmp_path):
    files = {name: tmp_path / f"{name}.ctm" for name in ("ref_words", "ref_phones", "hyp_phones")}
    write_ctm(files["ref_words"], aligned.words)
    write_ctm(files["ref_phones"], [p._replace(text=re.sub("^([AEIOU].)", r"\g<1>1", p.text)) for p in aligned.phones])
    write_ctm(files["hyp_phones"], [p._replace(text=f"{p.text.replace('ER', 'AH').lower()}_I") for p in aligned.phones])
    found = diagnose(DEMO / "reference.stm", files["ref_words"], **files)
    assert found.sources["Hypothesis phones"] == "given in hyp_phones.ctm"
    assert found.word_total.errors == 0
    assert found.confusions["phone"].commonest(9) == [("ER", "AH", sum(p.text == "ER" for p in aligned.phones), 1.0)]
    assert {row.ref.stress_max for row in found.words} == {1.0}
    assert "energy" in found.empty["there is no audio"]
    with pytest.raises(InputError, match="an STM alone needs --ref-words"):
        diagnose(DEMO / "reference.stm", files["ref_words"])


def test_a_hypothesis_as_a_neural_recogniser_writes_it(tmp_path):
    """Brief, late, cased and punctuated words, with marks, digits and one word past the end of the audio."""
    aligned = align(DEMO, "sphinx", as_given=True)
    written = {"ninety": "90", "night": "night.", "the": "The"}
    words = [w._replace(start=w.start + 0.04, duration=0.02, text=written.get(w.text, w.text)) for w in aligned.words]
    write_ctm(tmp_path / "hyp.ctm", [*words, Word("demo", "1", 2, 1, "[music]"), Word("demo", "1", 500, 1, "bye")])
    found = diagnose(DEMO, tmp_path / "hyp.ctm", normalise=True, system="sphinx")
    assert found.word_total.errors == found.result.total.errors <= 2
    assert found.phone_total.rate < 0.06
    assert "evenly spaced" in found.sources["Hypothesis phones"]


def test_each_side_of_a_call_gets_its_own_audio_and_a_damaged_file_only_a_warning(tmp_path, caplog):
    sides = np.stack([np.zeros(16000), 0.5 * np.sin(np.arange(16000))], axis=1)
    soundfile.write(tmp_path / "call.sph", sides, 16000, format="NIST")
    (tmp_path / "other.wav").write_text("not audio")
    (tmp_path / "call.html").write_text("an earlier report")
    turns = [Turn(*channel, "ann", 0, 1, (), "hello") for channel in [("call", "A"), ("call", "B"), ("other", "1")]]
    result = scoring.score(turns, [])
    with caplog.at_level(logging.WARNING, "hub4"):
        write_report(tmp_path / "call.html", result, audio_beside(tmp_path / "call.stm", result))
    assert "other.wav: not audio" in caplog.text
    for number, side in enumerate("AB"):
        assert f'"call-audio/call.{side}.flac"' in (tmp_path / "call.html").read_text()
        np.testing.assert_allclose(
            soundfile.read(tmp_path / f"call-audio/call.{side}.flac")[0], sides[:, number], atol=1e-3
        )
    (tmp_path / "other.mp3").touch()
    assert audio_beside(tmp_path / "call.stm", result) == {}
    assert "would both be recording 'other'" in caplog.text
    with pytest.raises(InputError, match="not a folder with the audio"):
        write_report(tmp_path / "call.html", result, tmp_path / "nowhere")


def test_a_faulty_file_of_classes_beside_the_audio_does_not_cost_the_report(small_corpus, tmp_path, caplog):
    corpus = shutil.copytree(small_corpus, tmp_path / "corpus")
    (corpus / "classes.rttm").write_text("SPEAKER call 1 x y\n")
    write_report(tmp_path / "report.html", scoring.score(corpus / "reference.stm", []), corpus)
    assert (tmp_path / "report.html").is_file() and "without the true classes" in caplog.text
