import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import lm
import scoring
from hub4.commands import main
from recipes.calibration.calibrating import calibrate
from recipes.calibration.factors import measure_speakers
from recipes.calibration.gains import OtherResult, parse_result, split_gain
from recipes.engine.workers import Workers
from recipes.preparation.preparing import prepare
from recipes.systems import load_system
from recognizer.data.audio import RATE, read_audio
from recognizer.data.corpus import read_corpus
from recognizer.front_end.power import streamed_power
from scoring.calibration import snr
from scoring.calibration.relations import sides_of_calls
from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.formats.stm import Turn, write_stm
from scoring.text.non_words import disfluencies

FROZEN = Path(__file__).parent / "frozen"


@pytest.fixture(scope="module")
def sets(small_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    (folder / "sounds").mkdir()
    soundfile.write(folder / "sounds" / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 5 * RATE), RATE)
    for level in (10, 0):
        prepare(
            "simulated",
            small_corpus,
            folder / f"{level}dB",
            {"simulate.noise": level, "sounds.noise": folder / "sounds"},
        )
    shutil.copytree(small_corpus, folder / "clean")
    (folder / "training.stm").write_text("old 1 ANCHOR 0 90 hello\n")
    return folder


@pytest.fixture(scope="module")
def calibration(sets):
    corpora, results = [sets / name for name in ("clean", "0dB", "clean", "10dB")], [("0dB", 0.5), ("clean", 0.1)]
    return calibrate(FROZEN, corpora, sets / "out", results=results, training=[sets / "training.stm"], turns="given")


def test_degraded_copies_rank_in_order_and_a_set_does_not_differ_from_itself(calibration):
    clean, worst, again, _ = calibration.table["sets"]
    assert calibration.ranking == ["clean", "clean again", "10dB", "0dB"]
    assert (again["verdict"], again["rank"]) == ("no difference", 1)
    assert worst["verdict"] == "inconclusive" and 1 < worst["times_the_speech"] < 5  # two speakers settle little
    assert again["difficulty"] == {"value": 1, "low": 1, "high": 1}
    assert again["factors"] == clean["factors"]
    assert calibration.table["relations"]["peak_snr"]["r"] < 0


def test_the_factors_are_those_of_the_reference(calibration, sets):
    turns, found = read_corpus(sets / "clean").spoken_turns, calibration.table["sets"][0]
    factors, words = {key: cell["value"] for key, cell in found["factors"].items()}, found["words"]
    assert factors["turn_length"] == words / len(turns)
    assert 1 < factors["speaking_rate"] / (60 * words / sum(turn.end - turn.start for turn in turns)) < 1.3
    model = lm.load(load_system(FROZEN).models.rescoring)
    assert factors["perplexity"] == pytest.approx(lm.perplexity(model, sets / "clean" / "reference.stm").value)
    assert (factors["unknown_words"], factors["disfluencies"], factors["seen"]) == (0, 0, 50)
    assert {one["name"]: one["training_minutes"] for one in found["speakers"]} == {"anchor": 1.5, "reporter": 0}


def test_a_reference_with_digits_has_the_factors_of_what_was_said(small_corpus, tmp_path):
    turn = next(turn for turn in read_corpus(small_corpus).spoken_turns if "two hundred" in turn.text)
    shutil.copy(small_corpus / "call.wav", tmp_path)
    factors = []
    for number in ("two hundred", "200"):
        write_stm(tmp_path / "reference.stm", [replace(turn, text=turn.text.replace("two hundred", number))])
        (tally,) = measure_speakers(read_corpus(tmp_path), load_system(FROZEN), {}, Workers(1)).values()
        factors.append(tally.values())
    assert factors[0] == factors[1]


def test_the_folder_holds_the_figures(calibration, sets):
    assert json.loads((sets / "out" / "calibration.json").read_text()) == calibration.table
    assert "still gives the same words" in (sets / "out" / "summary.txt").read_text()
    assert "Peak speech to noise" in (sets / "out" / "report.html").read_text(encoding="utf-8")
    (gain,), worst = calibration.table["gains"], calibration.table["sets"][1]
    assert gain["system"]["value"] == pytest.approx(1 - 0.1 / 0.5 * worst["difficulty"]["value"])


def test_a_second_yardstick_and_the_exports(calibration, sets, tmp_path):
    twin, out = shutil.copytree(FROZEN, tmp_path / "twin"), tmp_path / "out"
    options = ["--yardstick", str(twin), "--turns", "given", "--no-report", "--out", str(out)]
    with pytest.raises(SystemExit, match="0"):
        main(["calibrate", str(FROZEN), str(sets / "clean"), str(sets / "0dB"), *options])
    first, second = json.loads((out / "calibration.json").read_text())["yardsticks"]
    assert first["sets"] == second["sets"] and second["system"]["name"] == str(twin)
    assert (out / "0db-yardstick-2.ctm").read_bytes() == (out / "0db.ctm").read_bytes()
    assert "## Yardsticks\n\n| Set | Yardstick |" in (out / "calibration.md").read_text()
    assert r"Set & Rank & Words & Speakers & Err\%" in (out / "calibration.tex").read_text()


def test_the_perplexity_of_a_system_is_that_of_its_calibration(calibration, sets, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["lm", "perplexity", str(FROZEN), str(sets / "clean" / "reference.stm")])
    printed = float(capsys.readouterr().out.splitlines()[1].split()[-1])
    assert printed == pytest.approx(calibration.table["sets"][0]["factors"]["perplexity"]["value"], abs=0.005)
    with pytest.raises(SystemExit, match="rescores with no n-gram model"):
        main(["lm", "perplexity", "whisper", str(sets / "clean" / "reference.stm")])


def test_a_system_that_is_the_fixed_one_has_gained_nothing(calibration, sets, capsys):
    results = [f"--result={name}={sets / 'out' / name.lower()}.ctm" for name in ("0dB", "clean")]
    options = ["--turns", "given", "--no-report", "--out", str(sets / "same"), *results]
    with pytest.raises(SystemExit, match="0"):
        main(["calibrate", str(FROZEN), str(sets / "0dB"), str(sets / "clean"), *options])
    (gain,) = json.loads((sets / "same" / "calibration.json").read_text())["gains"]
    assert gain["apparent"] == gain["test_set"] and gain["apparent"]["value"] > 0
    assert (gain["system"], gain["system_share"]) == ({"value": 0, "low": 0, "high": 0}, 0)
    assert "clean is inconclusive. If its ratio holds" in capsys.readouterr().out


def test_another_systems_written_text_is_normalised(calibration, sets, tmp_path):
    said = [turn for turn in read_corpus(sets / "clean").reference.turns if turn.text]
    (tmp_path / "written.jsonl").write_text(
        "".join(
            json.dumps({"audio_filepath": t.recording, "offset": t.start, "text": f"{t.text.title()}."}) + "\n"
            for t in said
        )
    )
    results = [("clean", sets / "out" / "clean.ctm"), ("clean", tmp_path / "written.jsonl")]
    done = calibrate(FROZEN, [sets / "clean"], results=results, turns="given")
    assert done.summary.startswith("The words were normalised as written English")
    assert done.table["gains"][0]["apparent"]["value"] == 1


@pytest.mark.parametrize(
    ("results", "message"),
    [
        (["clean=20"], "needs two results"),
        (["clean=20", "eval=9"], "is for eval, but"),
        (["clean=2", "clean=-1"], "above 0"),
    ],
)
def test_a_mistaken_result_is_refused_before_any_work(results, message, sets):
    with pytest.raises(InputError, match=message):
        calibrate(FROZEN, [sets / "clean"], sets / "never", results=list(map(parse_result, results)))
    assert not (sets / "never").exists()


@pytest.mark.parametrize(
    ("apparent", "fixed", "own", "share"), [(0.47, 0.39, 0.1311, 0.2214), (0.25, 0.16, 0.1071, 0.3939)]
)
def test_nists_gains_of_2000_were_mostly_the_test_sets(apparent, fixed, own, share):
    """Switchboard, then CallHome: 0.53 / 0.61 = 0.8689, and ln 0.8689 / ln 0.53 = 0.2214."""
    split = split_gain(0.367, 0.367 * (1 - apparent), 0.45, 0.45 * (1 - fixed))
    assert (split.apparent.value, split.test_set.value) == pytest.approx((apparent, fixed))
    assert (split.system.value, split.system_share) == pytest.approx((own, share), abs=1e-4)
    assert parse_result("eval98=36.7%") == OtherResult("eval98", pytest.approx(0.367))


@pytest.mark.parametrize("planted", [8, 20, 32])
def test_the_peak_ratio_is_within_2_db_of_a_planted_one(planted, small_corpus, tmp_path):
    """The truth is NIST's measure taken on the clean speech and the noise apart, with no alignment."""
    turn = next(turn for turn in read_corpus(small_corpus).spoken_turns if "F0" in turn.labels)
    clean = read_audio(small_corpus / "weather.wav")[: round(turn.end * 50) * 320]
    powers = np.square(clean).reshape(-1, 320).mean(1)
    peak = np.percentile(powers[powers > powers.max() / 1e4], 95)
    noise = np.random.default_rng(planted).normal(0, (peak / 10 ** (planted / 10)) ** 0.5, len(clean))
    soundfile.write(tmp_path / "weather.wav", clean + noise, RATE, "FLOAT")
    write_stm(tmp_path / "reference.stm", [turn])
    (tally,) = measure_speakers(read_corpus(tmp_path), load_system("sphinx", _SMALL), {}, Workers(1)).values()
    assert tally.values()["peak_snr"] == pytest.approx(planted, abs=2)


_SMALL = {f"models.{key}": getattr(load_system(FROZEN).models, key) for key in ("lexicon", "first_pass", "rescoring")}


def test_speech_that_strays_into_a_pause_and_digital_silence_are_not_taken_for_noise():
    levels = np.repeat([0.1, 0.001, 0], [56, 44, 100]).repeat(RATE // 50)
    blocks = np.split(levels * np.resize([1, -1], len(levels)), [1000])
    marked = [snr.Marked([(0, 1)], [[(1, 4)]]), snr.Marked([(0, 1)], [[]])]
    assert snr.measure(streamed_power(blocks, RATE // 50), marked) == [pytest.approx((40, 40), abs=0.01), None]


def test_a_hesitation_is_not_taken_for_noise():
    """0 so 2 %uh 5 so 6 . 7 yes 8 . 9"""
    aligned = [("so", 1, 2), ("so", 5, 6), ("yes", 7, 8)]
    assert list(snr.pauses_in((0, 9), ["so", "%uh", "so", "yes"], aligned)) == [(0, 1), (6, 7), (8, 9)]


def test_hesitations_and_fragments_are_disfluencies_and_noises_are_not_words():
    assert disfluencies([Turn("a", "1", "s", 0, 1, (), "Uh the (pre-) (%hesitation) [cough] well-known one")]) == (3, 6)


def test_the_two_sides_of_a_call():
    errors = {"A": [1, 2, 3, 4], "B": [2, 4, 6, 8]}
    turns = [Turn(f"c{n}", side, f"{side}{n}", 0, 10, (), "a " * 10) for side in errors for n in range(4)]
    heard = [
        Word(t.recording, t.channel, k, 0.5, "a")
        for t in turns
        for k in range(10 - errors[t.channel][int(t.recording[1])])
    ]
    spoken = [replace(turn, text=turn.text + "uh " * 10) if turn.channel == "B" else turn for turn in turns]
    sides = sides_of_calls(spoken, scoring.score(turns, heard))
    assert (sides["calls"], sides["r_squared"]) == (4, pytest.approx(1))
    assert (sides["A"], sides["B"]) == ({"rate": 0.25, "disfluencies": 0}, {"rate": 0.5, "disfluencies": 50})
