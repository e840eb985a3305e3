import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest
import soundfile

import lm
from hub4.commands import main
from recipes import freezing
from recipes.engine.workers import Workers
from recipes.freezing import freeze, verify
from recipes.pipeline import transcribe
from recipes.recognisers.gmm import Gmm
from recipes.registry import System
from recipes.settings.layers import leaves
from recipes.settings.paths import named_paths
from recipes.systems import built_in, load_system
from recipes.systems.environment import code_changes, environment
from recipes.systems.rebuilding import rebuild_command
from recipes.systems.seal import check_seal, note_other_machine
from scoring.files import InputError
from scoring.formats.ctm import format_ctm

KEPT = Path(__file__).parent / "frozen"
OFFLINE = """
import sys
def refuse(event, arguments):
    is_outside = event == "open" and any(place in str(arguments[0]) for place in AWAY)
    if is_outside or event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError(f"{event} {arguments}")
AWAY = ("pocketsphinx/model", "segmenter/models", "small-system")
sys.addaudithook(refuse)
from recipes.engine import fingerprints
fingerprints.shipped_files = lambda *targets: []  # keys hash the shipped models, used or not
from hub4.commands import main
main()
"""


@pytest.fixture(scope="module")
def frozen(small_system, small_corpus, tmp_path_factory):
    """With the models that only a word names, and one that is a file."""
    folder = tmp_path_factory.mktemp("frozen") / "system"
    freeze(small_system, folder, probe=small_corpus / "call.wav", workers=Workers(1))
    return folder


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(KEPT, tmp_path / "copy")


def test_the_kept_system_still_gives_its_words():
    verdict = verify(KEPT, workers=Workers(1, "cpu"))
    assert verdict.words > 40
    assert verdict.ok, str(verdict)
    assert len(str(verdict)) < 1000 and "recognizer." not in str(verdict)


def test_freezing_changes_no_word(frozen, small_system):
    assert (frozen / "probe.ctm").read_text() == format_ctm(transcribe(frozen / "probe.wav", small_system).words)


def test_every_setting_is_written_and_every_model_is_inside_and_hashed(frozen):
    system, written = load_system(frozen), dict(leaves(tomllib.loads((frozen / "system.toml").read_text())))
    assert written.keys() == dict(leaves(System().model_dump())).keys()
    assert "seed" not in written.values() and written["segmenter", "model"] != "default"
    assert all(path.is_relative_to(frozen) and not path.is_symlink() for _, path in named_paths(system))
    seal = json.loads((frozen / "frozen.json").read_text())
    files = {path.relative_to(frozen).as_posix() for path in frozen.rglob("*") if path.is_file()}
    assert {*seal["files"], "frozen.json"} == files
    assert "recognizer.search.viterbi" in seal["environment"]["algorithms"]
    assert seal["environment"]["precision"]["arithmetic"] == "torch.float32"


def test_it_gives_the_same_ctm_elsewhere_with_empty_caches_and_no_network(frozen, tmp_path):
    shutil.copytree(frozen, tmp_path / "moved")
    homes = {name: str(tmp_path / "empty") for name in ("HUB4_CACHE", "HOME", "XDG_CACHE_HOME", "HF_HOME")}
    command = [
        sys.executable,
        "-c",
        OFFLINE,
        "transcribe",
        "moved/probe.wav",
        "--system",
        "moved",
        "--jobs",
        "1",
    ]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | homes, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ((frozen / "probe.ctm").read_text(), 0), done.stderr


def test_any_changed_missing_or_added_file_is_refused_by_name(copy):
    for name in json.loads((copy / "frozen.json").read_text())["files"]:
        whole = (copy / name).read_bytes()
        (copy / name).write_bytes(whole + b"\n")
        with pytest.raises(InputError, match=f"{name} has changed"):
            verify(copy)
        (copy / name).unlink()
        with pytest.raises(InputError, match=f"{name} is missing"):
            verify(copy)
        (copy / name).write_bytes(whole)
    (load_system(copy).segmenter.model / "extra").write_text("")
    with pytest.raises(InputError, match="extra was added"):
        verify(copy)


def test_verify_names_the_words_that_moved_and_what_changed(copy, monkeypatch, capsys):
    def drop_a_word(*arguments, **options):
        transcript = transcribe(*arguments, **options)
        del transcript.utterances[0].words[0]
        return transcript

    seal = json.loads((copy / "frozen.json").read_text())
    seal["environment"]["versions"]["torch"] = "0.1"
    (copy / "frozen.json").write_text(json.dumps(seal))
    monkeypatch.setattr(freezing, "transcribe", drop_a_word)
    with pytest.raises(SystemExit, match="1"):
        main(["verify", str(copy), "--device", "cpu"])
    said, first = capsys.readouterr().out, (copy / "probe.ctm").read_text().split()
    assert f'at {first[2]} s, "{first[4]}" is now ""' in said
    assert "torch was 0.1 and is" in said and "the code was that of release 0.1.0" in said and len(said) < 1500
    assert "uvx --python 3.11.7 --with=torch==0.1 --with=numpy==2.4.6 " in said and "hub4==" not in said


def test_the_changed_algorithms_that_are_named_are_a_few_that_the_system_uses():
    now = environment("cpu").algorithms
    then = now | dict.fromkeys(["recognizer.front_end.features", "recognizer.neural.conformer"], "other")
    count, suspects = code_changes(then, now, Gmm.__module__)
    assert count.startswith("2 of") and suspects.endswith(": recognizer.front_end.features")
    assert len("".join(code_changes(dict.fromkeys(now, "other"), now, Gmm.__module__))) < 500


def test_freezing_overwrites_nothing_and_leaves_nothing_when_it_fails(copy, tmp_path):
    with pytest.raises(InputError, match="is there already"):
        freeze(copy, copy)
    soundfile.write(tmp_path / "silence.wav", [0.0] * 16000, 16000)
    with pytest.raises(InputError, match="hears no word"):
        freeze(copy, tmp_path / "new", probe=tmp_path / "silence.wav")
    with pytest.raises(InputError, match="not a frozen system"):
        verify(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy", "silence.wav"]


def test_a_copy_with_other_words_is_not_frozen(tmp_path, monkeypatch):
    lm.save(lm.null_grammar(["the", "weather"]), tmp_path / "other.arpa")
    monkeypatch.setattr(freezing, "_files_to_copy", lambda *_: {"models.first_pass": tmp_path / "other.arpa"})
    with pytest.raises(InputError, match="the copy would give other words: at "):
        freeze(KEPT, tmp_path / "new", probe=KEPT / "probe.ogg")
    assert not (tmp_path / "new").exists()


def test_a_mixed_in_model_is_frozen_and_acts(tmp_path, monkeypatch):
    lm.save(lm.null_grammar(["the", "weather"]), topic := tmp_path / "topic.arpa")
    monkeypatch.setattr(Gmm, "caveats", lambda *_: ["it asks an oracle"])
    seal = freeze(
        KEPT, tmp_path / "new", {"models.mixed_in": topic, "models.mixed_share": 0.99}, probe=KEPT / "probe.ogg"
    )
    words = [line.split()[4] for line in (tmp_path / "new" / "probe.ctm").read_text().splitlines()]
    assert words.count("the") > (KEPT / "probe.ctm").read_text().split().count("the")
    verdict = verify(tmp_path / "new")
    assert verdict.ok and verdict.changes == []
    assert seal.caveats == ["it asks an oracle"] and "cannot be promised: it asks an oracle." in str(verdict)


@pytest.mark.parametrize("name", [name for name in built_in() if load_system(name).recogniser == "gmm"])
def test_a_built_in_system_freezes_with_its_own_words(name, small_system, small_corpus, tmp_path):
    quick = {"models.first_pass": small_system / "news.arpa"}  # a small network
    if load_system(name).models.mixed_in:
        quick["models.mixed_into"] = ["rescoring"]
    freeze(name, tmp_path / name, quick, probe=small_corpus / "call.wav", workers=Workers(1))
    assert (tmp_path / name / "probe.ctm").read_text() == format_ctm(
        transcribe(tmp_path / name / "probe.wav", name, quick).words
    )


def test_the_stored_code_installs_and_names_neither_a_host_nor_a_path(frozen, tmp_path):
    _, _, python, _, constraints, _, wheel, *_ = shlex.split(rebuild_command(frozen, check_seal(frozen)))
    assert python == platform.python_version()
    pins = Path(constraints).read_text().splitlines()[1:]
    assert {f"numba=={version('numba')}", f"llvmlite=={version('llvmlite')}"} <= set(pins)
    assert not any(mark in pin for pin in pins for mark in ("/", "@", "+", "pytest"))
    with zipfile.ZipFile(wheel) as files:
        assert files.read("recipes/freezing.py") == Path(freezing.__file__).read_bytes()
        assert not [name for name in files.namelist() if "classic/" in name or "__pycache__" in name]
    install = ["pip", "install", "--no-index", "--no-deps", "--no-compile", "-c", constraints, "-t", tmp_path, wheel]
    done = subprocess.run([sys.executable, "-m", *install], capture_output=True, text=True)
    assert (tmp_path / "bin" / "hub4").is_file(), done.stderr


def test_other_hardware_is_named_whenever_the_system_is_run(frozen, small_system, copy, caplog):
    note_other_machine(load_system(frozen), Workers(1).device), note_other_machine(load_system(small_system), "cuda")
    assert not caplog.text
    note_other_machine(load_system(copy), "cuda")
    assert "cannot be promised, as device was cpu and is cuda" in caplog.text
    seal = json.loads((copy / "frozen.json").read_text())
    seal["environment"]["machine"]["processor"] = "abacus"
    (copy / "frozen.json").write_text(json.dumps(seal))
    transcribe([], load_system(copy), workers=Workers(1, "cpu"))
    assert f"the words of {copy} cannot be promised, as processor was abacus" in caplog.text
