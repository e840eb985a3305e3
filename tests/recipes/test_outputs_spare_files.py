"""No command or Python call replaces one of its inputs, or a file that it did not write."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

import pytest

import hub4
import lm
import scoring
from hub4.commands import COMMANDS, main
from recipes.engine.workers import Workers
from recipes.reporting import write_report
from recipes.systems import load_system
from recipes.systems.saving import save_system
from scoring.dispatch import sparing
from scoring.files import InputError, read_text, replacing, write_text
from scoring.guard import WRITTEN, building, guarded, will_write, will_write_in
from scoring.nist.hubscr import hubscr
from tests.recipes.whistling import write_corpus, write_language

INPUT, LOST, LINK = "one of the inputs", "would be lost", "link"
GLM = ';; rules\n* name "a"\n* format = "NIST1"\n'
BOTH = "corpus/call.wav corpus/weather.wav --system system"

# What is put in place first (a=b is a copy, a->b a symbolic link, a==b a hard link), the command, and the refusal.
COMMAND_CASES = [
    ("", f"transcribe {BOTH} --set models.words=w.txt -o w.txt", INPUT),
    ("", f"transcribe {BOTH} --nbest system/news.arpa", INPUT),
    ("", f"transcribe {BOTH} --nbest system/system.toml", INPUT),
    ("out.ctm->w.txt", f"transcribe {BOTH} --set models.words=w.txt -o out.ctm", INPUT),
    ("out.ctm==corpus/call.wav", f"transcribe {BOTH} -o out.ctm", INPUT),
    ("w.call.txt=w.txt", f"transcribe {BOTH} --set models.words=w.call.txt -o w.txt", INPUT),
    ("out.call.srt", f"transcribe {BOTH} -o out.srt", LOST),
    ("", f"transcribe {BOTH} -o out.srt --nbest out.call.srt", "named twice"),
    ("out/call-1-00000000.slf", f"transcribe {BOTH} --graphs out", LOST),
    ("", f"segment {BOTH} --set models.words=w.txt -o w.txt", INPUT),
    ("out.weather.png", f"segment {BOTH} --plot out.png", LOST),
    ("out.weather.txt", f"segment {BOTH} --speakers out.txt", LOST),
    ("", "align corpus --system system -o corpus/reference.stm", INPUT),
    ("", "align corpus --system system --set models.words=w.txt -o a.ctm --phones w.txt", INPUT),
    ("out/call.TextGrid", "align corpus --system system -o a.ctm --textgrid out", LOST),
    ("heard/a.ctm=hyp.ctm", "score corpus/reference.stm heard --json heard/a.ctm", INPUT),
    ("", "score corpus/reference.stm hyp.ctm --glm a.glm --html a.glm", INPUT),
    ("", "score corpus/reference.stm hyp.ctm --html corpus/call.wav", INPUT),
    ("out/conditions.png", "score corpus/reference.stm hyp.ctm --html a.html --plots out", LOST),
    ("a-audio/call.1.flac", "score corpus/reference.stm hyp.ctm --html a.html", LOST),
    ("out.ctm==hyp.ctm", "rover hyp.ctm hyp.ctm -o out.ctm", INPUT),
    ("hyp.ctm.raw=corpus/reference.stm", "sclite -r hyp.ctm.raw stm -h hyp.ctm ctm -o sum rsum", INPUT),
    ("hyp.ctm.sys->w.txt", "sclite -r corpus/reference.stm stm -h hyp.ctm ctm -o sum", LINK),
    ("hyp.ctm.filt.sys=a.glm", "hubscr -g hyp.ctm.filt.sys -l english -h hub4 -r corpus/reference.stm hyp.ctm", INPUT),
    ("hyp.ctm.filt->w.txt", "hubscr -g a.glm -l english -h hub4 -r corpus/reference.stm hyp.ctm", LINK),
    ("out/summary.txt", "run recipe.toml --out out", LOST),
    ("out/run.json", "run recipe.toml --out out", LOST),
    ("out/report.html", "run recipe.toml --out out", LOST),
    ("out/baseline.ctm->w.txt", "run recipe.toml --out out", LINK),
    (f"out/{WRITTEN}->w.txt", "run recipe.toml --out out", LINK),
    ("out/summary.txt=w.txt", "run recipe.toml --out out --set models.words=out/summary.txt", INPUT),
    ("out/segmenter.safetensors", "run segmenter --corpus corpus --out out", LOST),
    ("", "run sets --corpus corpus --set system=system --out system", INPUT),
    ("out/ablation.tex", "ablate recipe.toml --vary rescoring.n=5,6 --out out", LOST),
    (
        "out/corpus.ctm=hyp.ctm",
        "calibrate system corpus --out out --result corpus=out/corpus.ctm --result corpus=9",
        INPUT,
    ),
    ("out/calibration.json", "calibrate system corpus --out out", LOST),
    ("out/words.csv", "diagnose corpus hyp.ctm --system system -o out", LOST),
    ("out/plots/factors.svg", "diagnose corpus hyp.ctm --system system -o out", LOST),
    ("out/summary.txt=hyp.ctm", "diagnose corpus out/summary.txt --system system -o out", LOST),
    ("out/guessed.txt", "train corpus --out out", LOST),
    ("out/words.txt", "train corpus --out out --set models.words=w.txt", LOST),
    ("", "train corpus --out system", LOST),
    ("", "adapt corpus --system system --out system", INPUT),
    ("", "adapt corpus --system sphinx --out system", LOST),
    ("out/first_pass.arpa", "adapt corpus --system system --out out", LOST),
    ("", "tune corpus --system system --out system", INPUT),
    ("out/system.toml", "tune corpus --system system --out out", LOST),
    ("out/notes.txt", "freeze system --out out", "there already"),
    ("", "prepare stm corpus --out corpus", "there already"),
    ("", "label corpus --out corpus", "there already"),
    ("out.txt->w.txt", "lm normalise w.txt -o out.txt", INPUT),
    ("", "lm vocabulary system/news.txt --lexicon w.txt -o w.txt", INPUT),
    ("", "lm compounds w.txt -o w.txt", INPUT),
    ("out.arpa==w.txt", "lm train w.txt -o out.arpa", INPUT),
    ("", "lm grammar null w.txt -o w.txt", INPUT),
    ("", "lm mix system/news.arpa system/news.arpa --held-out w.txt -o w.txt", INPUT),
    ("", "lm prune system/news.arpa --size 99 -o system/news.arpa", INPUT),
    ("", "lm convert system/news.arpa -o system/news.arpa", INPUT),
]
CALL_CASES = [
    ("out/summary.txt", lambda: hub4.run("recipe.toml", out="out"), LOST),
    ("out/ablation.md", lambda: hub4.ablate("recipe.toml", None, "out", {"sweep.rescoring.n": [5]}), LOST),
    ("out/corpus.ctm=hyp.ctm", lambda: hub4.calibrate("system", ["corpus"], "out", results=_results()), INPUT),
    ("out/phones.csv", lambda: hub4.diagnose("corpus", "hyp.ctm", "out", system="system"), LOST),
    ("", lambda: hub4.train("corpus", "system"), LOST),
    ("", lambda: hub4.adapt("corpus", "system", load_system("system")), LOST),
    ("", lambda: hub4.tune("corpus", "system", "system"), INPUT),
    ("", lambda: hub4.freeze("system", "system"), "there already"),
    ("", lambda: hub4.prepare("stm", "corpus", "system"), "there already"),
    ("", lambda: save_system("system", load_system("sphinx")), LOST),
    ("", lambda: lm.train_to_file("w.txt", "w.txt"), INPUT),
    ("", lambda: lm.write_spoken("w.txt", "w.txt"), INPUT),
    ("", lambda: write_report("corpus/call.wav", scoring.score("corpus/reference.stm", "hyp.ctm"), "corpus"), INPUT),
    (
        "hyp.ctm.filt==a.glm",
        lambda: hubscr(["-g", "a.glm", "-l", "english", "-h", "hub4", "-r", "corpus/reference.stm", "hyp.ctm"]),
        INPUT,
    ),
]


def _results():
    return [("corpus", Path("out/corpus.ctm")), ("corpus", 0.1)]


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch, small_corpus, small_system):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(small_corpus, "corpus"), shutil.copytree(small_system, "system")
    Path("recipe.toml").write_text("system = 'system'\ncorpus = 'corpus'\nturns = 'given'\nadaptation.mllr = false\n")
    Path("hyp.ctm").write_text("call 1 0.5 0.3 the\nweather 1 0.5 0.3 rain\n")
    Path("w.txt").write_text("the\nrain\n"), Path("a.glm").write_text(GLM)


def put(placing):
    for sign, make in (("->", os.symlink), ("==", os.link), ("=", shutil.copy), ("\0", None)):
        name, has_sign, source = placing.partition(sign)
        if name and (has_sign or not make):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            return make(Path(source).absolute(), name) if make else Path(name).write_text("mine\n")
    return None


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def forget(folder):
    """Release 0.1.0 wrote the same files, and no record."""
    records = list(Path(folder).rglob(WRITTEN))
    assert records
    for record in records:
        record.unlink()


def succeed(command):
    with pytest.raises(SystemExit) as ending:
        main(command.split())
    assert not ending.value.code


@pytest.mark.parametrize(("placing", "job", "refusal"), COMMAND_CASES + CALL_CASES)
def test_a_job_that_would_cost_a_file_is_refused_before_the_work(placing, job, refusal, monkeypatch):
    def work(*_, **__):
        pytest.fail("the work began")

    monkeypatch.setattr(Workers, "map", work), monkeypatch.setattr(Workers, "run", work)
    put(placing)
    before = contents()
    with pytest.raises(SystemExit if isinstance(job, str) else InputError, match=refusal):
        main(job.split()) if isinstance(job, str) else job()
    assert contents() == before


def test_the_table_has_every_command_that_writes():
    assert {command.split()[0] for _, command, _ in COMMAND_CASES} == set(COMMANDS) - {"cache", "verify"}


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("run recipe.toml --out out --no-report", "summary.txt"),
        ("calibrate system corpus --turns given --out out --no-report", "corpus.ctm"),
        ("align corpus --system system -o a.ctm --textgrid out", "call.TextGrid"),
        ("transcribe corpus/call.wav --system system --set adaptation.mllr=false --graphs out --cache cache", "*.slf"),
        ("score corpus/reference.stm hyp.ctm --html a.html --plots out", "conditions.png"),
        ("adapt corpus --system system --out out", "system.toml"),
    ],
)
def test_a_command_writes_over_its_own_files_until_they_are_edited(command, file):
    put("out/notes.txt")
    succeed(command)
    forget("out")
    succeed(command)
    (edited := next(Path("out").glob(file))).write_bytes(edited.read_bytes() + b"\n")
    before = contents("out")
    with pytest.raises(SystemExit, match=f"{edited.name}: {LOST}"):
        main(command.split())
    assert contents("out") == before and before[Path("out/notes.txt")] == b"mine\n"


@pytest.mark.parametrize("is_recorded", [True, False])
def test_one_commands_folder_is_not_anothers(is_recorded):
    succeed("run recipe.toml --out run --no-report")
    succeed("tune corpus --system system --set turns=given --set adaptation.mllr=false --out tuned")
    if not is_recorded:
        forget(".")
    before = contents()
    for command in ("calibrate system corpus --out run", "diagnose corpus hyp.ctm -o run", "adapt corpus --out tuned"):
        with pytest.raises(SystemExit, match=LOST):
            main(command.split())
    assert contents() == before
    succeed("tune corpus --system system --set turns=given --set adaptation.mllr=false --out tuned")


def test_training_spares_the_users_work_and_adapting_spares_a_trained_system(tmp_path):
    write_corpus(tmp_path / "whistles", 1, speakers=2, turns=6)
    settings = write_language(tmp_path) | {"model.states": 20, "model.gaussians": 20, "lda.size": 8}
    put("out/work-in-progress/thesis.tex")
    for _ in range(2):
        hub4.train("whistles", "out", settings=settings)
        assert [path.name for path in Path("out/work-in-progress").iterdir()] == ["thesis.tex"]
        forget("out")
        with pytest.raises(InputError, match=LOST):
            hub4.adapt("corpus", "out", "system")


def test_an_earlier_runs_file_goes_unless_it_was_edited_or_is_read():
    hub4.run("recipe.toml", None, "out", {"sweep.rescoring.n": [5]}, report=False)
    Path("out/ablation.tex").write_text("mine")
    with guarded():
        read_text("out/ablation.md")
        hub4.run("recipe.toml", None, "out", report=False)
    assert sorted(path.name for path in Path("out").glob("[a]*")) == ["ablation.md", "ablation.tex"]


def test_a_partial_result_takes_the_next_name_that_costs_nothing():
    put("hyp.partial.ctm")
    for _ in range(2):
        with guarded():
            write_text(spare := sparing(Path("hyp.ctm"), True), "words")
        assert (spare.name, read_text("hyp.partial.ctm")) == ("hyp.partial.partial.ctm", "mine\n")


def test_an_output_that_nobody_announced_still_spares_an_input():
    with pytest.raises(InputError, match=INPUT), guarded():
        write_text("w.txt", read_text("w.txt").upper())
    assert read_text("w.txt") == "the\nrain\n"


def test_a_job_that_dies_at_any_step_can_be_run_again(monkeypatch):
    def job(text):
        with guarded():
            will_write_in("out", ["a.txt"], "job")
            write_text("out/a.txt", text)

    job("first")
    with monkeypatch.context() as patch, suppress(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda *_: 1 / 0)
        job("second")
    assert read_text("out/a.txt") == "first"
    with Path("out", WRITTEN).open("a") as record:
        record.write('{"format": 1, "fi')
    job("third"), job("fourth")
    assert read_text("out/a.txt") == "fourth"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o666])
def test_a_rewritten_file_keeps_its_mode_and_is_private_until_then(mode):
    Path("w.txt").chmod(mode), os.utime("w.txt", (0, 0))
    will_write("w.txt")
    with replacing("w.txt") as scratch:
        scratch.write_text("new")
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
    status = Path("w.txt").stat()
    assert (stat.S_IMODE(status.st_mode), read_text("w.txt")) == (mode, "new") and status.st_mtime > 0


def test_an_empty_folder_that_is_filled_keeps_its_mode():
    Path("out").mkdir(0o700)
    with building("out") as scratch:
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o700
        save_system(scratch, load_system("sphinx"))
    assert (stat.S_IMODE(Path("out").stat().st_mode), list(contents("out"))) == (0o700, [Path("out/system.toml")])
