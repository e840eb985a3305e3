"""`import hub4`, and the registry behind it."""

import os
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import hub4
from recipes.experiments.recipe import DEMO
from recipes.knowledge import Knowledge
from recipes.recognisers.protocol import Recognised, Recogniser
from recipes.recordings import parts
from recipes.registry import System
from recipes.segmenters import Segmenter
from recipes.systems import load_system
from recipes.transcripts import Hypotheses, TimedWord
from segmenter import Segment

ROOT = Path(__file__).parents[1]
# As the manual of 0.1.0 gave them.
LONG_NAMES = {
    "transcribe": "recipes.pipeline.transcribe",
    "segment": "recipes.segment.segment_files",
    "align": "recipes.aligning.align",
    "score": "scoring.score",
    "run": "recipes.experiments.running.run",
    "ablate": "recipes.experiments.running.ablate",
    "adapt": "recipes.training.supervised.adapt",
    "tune": "recipes.tuning.tune.tune",
    "freeze": "recipes.freezing.freeze",
    "verify": "recipes.freezing.verify",
    "calibrate": "recipes.calibration.calibrating.calibrate",
    "prepare": "recipes.preparation.preparing.prepare",
    "label": "recipes.preparation.labelling.label",
    "diagnose": "recipes.diagnosing.diagnose",
    "Workers": "recipes.engine.workers.Workers",
    "Plugins": "recipes.pipeline.Plugins",
    "InputError": "scoring.files.InputError",
    "allow_commands": "recipes.consent.allow_commands",
    "TimedWord": "recipes.transcripts.TimedWord",
    **{name: f"recognizer.outside.plugged.{name}" for name in ("register", "Alternative", "FrameScores")},
}
OTHER_NAMES = """
    lm.fit_weights lm.load lm.mix lm.ngrams.advance lm.perplexity lm.prune lm.save lm.sentence_scorer lm.train
    recipes.calibration.gains.split_gain recipes.engine.cache.default_folder recipes.engine.cache.Cache.clear
    recipes.engine.cache.Cache.usage recipes.experiments.recipe.DEMO recipes.hypotheses.read_lists
    recipes.reporting.Table recipes.reporting.write_report scoring.combine scoring.diagnostics.analyse
    scoring.html.plots scoring.html.write_report scoring.mapsswe scoring.nist.csrfilt.filter_text
    scoring.nist.hubscr.hubscr scoring.nist.sclite.sclite scoring.spoken.spoken segmenter.segment
"""


def python(*arguments, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


def test_every_job_has_a_short_name_and_keeps_its_long_one():
    assert {name: getattr(hub4, name) for name in LONG_NAMES} == {
        name: pkgutil.resolve_name(long) for name, long in LONG_NAMES.items()
    }
    assert sorted(hub4.__all__) == sorted([*LONG_NAMES, "train"]) and callable(hub4.train)
    assert all(pkgutil.resolve_name(name) for name in OTHER_NAMES.split())


def test_scoring_does_not_load_torch(tmp_path):
    code = "import hub4, sys; print(hub4.score({'a': 'x y'}, {'a': 'x'}).total.errors, 'torch' in sys.modules)"
    assert python("-c", code, folder=tmp_path).stdout == "1 False\n"


def test_the_scoring_group_of_dependencies_is_enough_to_score_and_other_commands_say_what_they_lack(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    everything, light = set(project["project"]["dependencies"]), set(project["dependency-groups"]["scoring"])
    assert light < everything
    absent = {re.split("[>=]", line)[0].replace("-", "_") for line in everything - light} | {"sklearn"}
    absent -= {"rich", "packaging"}  # which Typer and matplotlib bring
    code = f"import sys; sys.modules |= dict.fromkeys({absent}); from hub4.commands import main; main()"
    (tmp_path / "said.ctm").write_text("demo 1 6.0 0.4 good\n")
    scored = python("-c", code, "score", DEMO / "reference.stm", "said.ctm", "--html", "page.html", folder=tmp_path)
    assert scored.returncode == 0 and (tmp_path / "page.html").exists(), scored.stderr
    assert "which is not installed" in python("-c", code, "transcribe", DEMO / "demo.opus", folder=tmp_path).stderr


@pytest.mark.parametrize("file", ["scoring.py", "lm.py", "recipes/__init__.py"])
def test_a_file_that_hides_one_of_our_packages_is_named(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("raise SystemExit('it was run')")
    for arguments in (["-c", "import hub4"], ["-m", "hub4", "--help"]):
        assert f"{tmp_path / file} hides hub4's own package" in python(*arguments, folder=tmp_path).stderr


def test_a_plain_folder_hides_nothing(tmp_path):
    (tmp_path / "recipes").mkdir()
    assert python("-m", "hub4", "--help", folder=tmp_path).stdout.startswith("Usage: hub4")


class Ticking(Recogniser):
    """A word at the start of each turn."""

    word: str = "tick"

    def recognise(self, recordings, system, workers):
        for recording in recordings:
            starts = [turn.segment.start for turn in recording.turns]
            turns = [[Hypotheses(start, words=[TimedWord(self.word, start, start + 0.5, 0.9)])] for start in starts]
            yield Recognised(turns, sum(map(len, recording.source.blocks())) / 16000)


class Clock(Segmenter):
    def segments(self, source, device):
        return [Segment(10, 11, "speech"), Segment(11, 100, "music"), Segment(100, 110, "speech")]


class Favourite(Knowledge):
    word: str = "the"

    def score(self, hypotheses):
        return [words.count(self.word) for words in hypotheses]


class Extended(System):
    ticking: Ticking = Ticking()
    clock: Clock = Clock()
    favourite: Favourite = Favourite()


def test_a_registered_recogniser_needs_no_language_model_and_keeps_its_times_in_parts(monkeypatch):
    monkeypatch.setattr(parts, "LONGEST", 40.0)
    system = Extended(recogniser="ticking", segment_with="clock")
    words = hub4.transcribe(DEMO / "demo.opus", system, ["ticking.word=tack"]).words
    assert [(word.start, word.duration, word.text) for word in words] == [(10, 0.5, "tack"), (100, 0.5, "tack")]


def test_a_recogniser_brings_its_own_defaults(tmp_path):
    (tmp_path / "system.toml").write_text('recogniser = "neural"\nsearch.most_active = 50\n')
    search = load_system(tmp_path).search
    assert (search.beam, search.most_active, load_system("sphinx").search.beam) == (7, 50, 120)


def test_a_name_that_is_not_registered_is_refused_with_those_that_are():
    with pytest.raises(hub4.InputError, match=r"recogniser: should be gmm or tandem or neural.*not 'ticking'"):
        load_system("classic", ["recogniser=ticking"])


def test_a_weight_puts_a_registered_knowledge_source_to_use():
    def count(settings):
        settings |= {"segment_with": "clock", "adaptation.mllr": False}
        return hub4.transcribe(DEMO / "demo.opus", Extended(), settings).text.split().count("the")

    assert count({"rescoring.weights.others.favourite": -1000}) < count({})
