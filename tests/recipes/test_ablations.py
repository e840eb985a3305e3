import hashlib
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
import soundfile

import scoring
from hub4.commands import main
from recipes.engine.workers import Workers
from recipes.experiments import running, tables
from recipes.experiments.evaluation import rehearse, scored_alike
from recipes.experiments.recipe import Evaluation, Sounds
from recipes.experiments.running import ablate, run
from recipes.settings.sections import Section
from recognizer.data.audio import RATE, read_audio
from recognizer.data.conditions import Condition, active_power
from scoring.files import InputError
from scoring.formats.stm import read_stm, write_stm
from scoring.results import Normalisation

AWKWARD = r"<b>50% | a_b \x & $y"


@pytest.fixture(scope="module")
def ablation(small_recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ablation")
    variants = {"no MLLR": {"adaptation.mllr": False}, AWKWARD: {"rescoring.n": 2}, "deaf": {"unwritten": ["the"]}}
    return ablate(small_recipe, None, folder, {"variants": variants}, workers=Workers(1, cache=folder / "cache"))


def test_variants_share_the_stages_that_they_have_in_common(ablation):
    def made(name):
        return {stage for stage, time in ablation.outcomes[name].times.items() if time.cached < time.tasks}

    assert made("no MLLR") == {"last pass", "rescore", "choose words"}
    assert made(AWKWARD) == {"rescore", "choose words"}
    assert made("deaf") == {"choose words"}
    assert (
        ablation.outcomes["deaf"].times["last pass"].seconds == ablation.outcomes["baseline"].times["last pass"].seconds
    )


def test_a_variant_gives_what_it_gives_alone(ablation, small_recipe, tmp_path):
    run(small_recipe, out=tmp_path, settings=["adaptation.mllr=false"], workers=Workers(1), report=False)
    assert (tmp_path / "baseline.ctm").read_bytes() == (ablation.folder / "no-mllr.ctm").read_bytes()


def test_the_table_agrees_with_scoring_the_written_words(ablation, small_corpus):
    before, after = (
        scoring.score(small_corpus / "reference.stm", ablation.folder / name, "english")
        for name in ("baseline.ctm", "deaf.ctm")
    )
    row = json.loads((ablation.folder / "ablation.json").read_text())["variants"][-1]
    assert list(row["conditions"]) == ["F0", "F2", "F3"]
    assert row["conditions"]["F2"]["errors"] == after.by_label["F2"].errors
    assert row["all"]["change"] == after.total.rate - before.total.rate > 0
    assert row["all"]["interval"][0] <= row["all"]["change"] <= row["all"]["interval"][1]
    assert row["all"]["p"] == scoring.mapsswe(after, before).p < 0.05
    assert f"{100 * row['all']['change']:+.1f}{row['all']['stars']} " in ablation.summary


def test_a_variants_name_stays_text(ablation):
    table, page = tables.as_json(ablation.outcomes), (ablation.folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;50%" in page and "<b>50%" not in page
    assert r"| \<b\>50% \| a\_b \\x \& $y |" in tables.as_markdown(table)
    assert r"\textless{}b\textgreater{}50\% \textbar{} a\_b \textbackslash{}x \& \$y &" in tables.as_latex(table)


def test_the_record_says_what_was_done(ablation, small_corpus, small_system):
    record = json.loads((ablation.folder / "run.json").read_text())
    for path in (small_corpus / "call.wav", small_corpus / "reference.stm", small_system / "news.arpa"):
        assert record["inputs"][str(path)] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert record["versions"]["numpy"] == np.__version__
    assert record["device"] in ("cpu", "cuda")
    assert Evaluation(**record["variants"]["deaf"]["settings"]) == ablation.outcomes["deaf"].settings
    assert record["variants"]["baseline"]["stages"]["last pass"]["seconds"] > 0
    assert {*record["files"], "run.json", "cache"} == {path.name for path in ablation.folder.iterdir()}


def test_a_later_run_leaves_no_stale_table_and_keeps_the_users_files(ablation, small_recipe, tmp_path):
    folder = shutil.copytree(ablation.folder, tmp_path / "run")
    (folder / "mine.ctm").write_text("")
    run(small_recipe, out=folder, workers=Workers(1, cache=folder / "cache"), report=False)
    assert sorted(path.name for path in folder.glob("*.ctm")) == ["baseline.ctm", "mine.ctm"]
    assert not (folder / "ablation.md").exists() and not (folder / "report.html").exists()


def test_the_command_varies_any_setting(ablation, small_recipe, tmp_path, capsys):
    options = ["--vary", "rescoring.n=2,3", "--out", str(tmp_path), "--cache", str(ablation.folder / "cache")]
    with pytest.raises(SystemExit, match="0"):
        main(["ablate", str(small_recipe), "--no-report", *options])
    assert re.findall(r"^\S+=\d", capsys.readouterr().out, re.MULTILINE) == ["rescoring.n=2", "rescoring.n=3"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "nothing to compare"),
        (["variants.x.models.rescoring=absent.arpa"], r"absent.arpa: no such file \(the setting models.rescoring\)"),
        (["sweep.simulate.music=[10]"], "needs a folder of recordings: set sounds.music"),
        (["variants.x.corpus=demo"], "'x' is scored on other turns"),
    ],
)
def test_a_mistake_in_any_variant_shows_before_any_work(settings, message, small_recipe, tmp_path):
    with pytest.raises(InputError, match=message):
        ablate(small_recipe, None, tmp_path / "out", settings, workers=Workers(cache=tmp_path / "cache"))
    assert not any(tmp_path.iterdir())


def test_each_turn_meets_the_same_noise_at_each_ratio(tmp_path):
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 5 * RATE), RATE)

    def added(ratio):
        settings = Evaluation(corpus="demo", simulate=Condition(noise=ratio), sounds=Sounds(noise=tmp_path))
        corpus, (job,), _ = rehearse(settings)
        clean = read_audio(job.source.path)
        noise = np.concatenate(list(job.source.blocks())) - clean
        for turn in corpus.spoken_turns:
            span = slice(round(turn.start * RATE), round(turn.end * RATE))
            assert 10 * np.log10(active_power(clean[span]) / np.mean(noise[span] ** 2)) == pytest.approx(ratio, abs=0.1)
        return noise

    np.testing.assert_allclose(added(0), 10 * added(20), atol=1e-5)


def test_a_task_that_builds_a_model_gets_its_system_beside_its_recipe(tmp_path, monkeypatch):
    class Recipe(Section):
        task: Literal["train"]
        system: str

    monkeypatch.setattr(running, "builder_of", lambda _: running.Builder(Recipe, lambda recipe, *_: recipe.system))
    (tmp_path / "recipe.toml").write_text('task = "train"\nsystem = "start"\n')
    assert run(tmp_path / "recipe.toml", out=tmp_path / "out").summary == str(tmp_path / "start")
    assert (tmp_path / "out" / "run.json").is_file()


def test_the_manuals_plug_in_runs(small_recipe, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
    example = re.search(r"## A stage of your own.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    exec(example.replace('"classic", "demo"', f"{str(small_recipe)!r}, None"), names := {})
    plain, boosted = (outcome.transcript.text.split() for outcome in names["done"].outcomes.values())
    assert "#" in "".join(plain) and "police" not in plain
    assert sum(word in names["WANTED"] for word in boosted) >= sum(word in names["WANTED"] for word in plain) > 0
    assert names["done"].outcomes["boosted"].times["last pass"].cached > 0


def test_the_table_marks_the_baselines_own_words_and_a_search_that_lost_its_way(ablation, small_recipe, tmp_path):
    variants = {"sure": {"rescoring.confidence.bias": 3}, "narrow": {"search.beam": 12}}
    workers = Workers(1, cache=ablation.folder / "cache")
    done = ablate(small_recipe, None, tmp_path, {"variants": variants}, workers=workers, report=False)
    baseline, sure, narrow = json.loads((tmp_path / "ablation.json").read_text())["variants"]
    assert [row["same_words"] for row in (baseline, sure, narrow)] == [False, True, False]
    assert baseline["lost_seconds"] == sure["lost_seconds"] == 0 < narrow["lost_seconds"]
    assert re.search(r"^sure .* same words as the baseline\n.*\nnarrow .* lost its way", done.summary, re.MULTILINE)

    first, lost = done.outcomes["baseline"], done.outcomes["narrow"]
    gapless = replace(lost, transcript=replace(lost.transcript, lost=0.0))
    assert "lost its way" in tables.as_text(tables.as_json({"baseline": first, "narrow": gapless}))
    for other in (first.settings, lost.settings.model_copy(update={"chopping": "fixed"})):  # no fault of pruning
        table = tables.as_json({"baseline": first, "other": replace(gapless, settings=other)})
        assert "lost its way" not in tables.as_text(table)


def test_a_written_reference_is_normalised_and_the_first_line_says_so(ablation, small_recipe, small_corpus, tmp_path):
    corpus = shutil.copytree(small_corpus, tmp_path / "written")
    stm = read_stm(corpus / "reference.stm")
    write_stm(corpus / "reference.stm", [replace(t, text=t.text.replace(" ", ", ").capitalize()) for t in stm.turns])

    def ablated(**settings):
        workers, settings["variants.deaf.unwritten"] = Workers(1, cache=ablation.folder / "cache"), ["the"]
        return ablate(small_recipe, corpus, tmp_path / "out", settings, workers=workers, report=False)

    fair, raw = ablated(), ablated(normalise=False)
    assert fair.summary.startswith("The words were normalised as written English, which --no-normalise turns off.\n")
    assert fair.outcomes["baseline"].result.total.errors == ablation.outcomes["baseline"].result.total.errors
    assert raw.summary.startswith("Variant") and raw.outcomes["baseline"].result.total.rate > 0.8


def test_if_one_variant_writes_text_all_are_normalised(ablation):
    spoken = ablation.outcomes["baseline"]
    written = replace(spoken, result=replace(spoken.result, normalisation=Normalisation("hub4", "en")))
    assert scored_alike({"a": spoken, "b": spoken})["a"].result.normalisation is None
    assert scored_alike({"a": spoken, "b": written})["a"].result.normalisation == ("hub4", "en")
