"""A system, recipe, corpus or model from somebody else reaches nothing outside its own folder."""

import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import soundfile

from recipes.experiments.folders import provenance, write_folder
from recipes.experiments.recipe import evaluations, recipe_layer
from recipes.experiments.running import run
from recipes.preparation.preparing import prepare
from recipes.settings.layers import override_layer
from recipes.systems import load_system
from recipes.systems.saving import check_destination, save_system
from recognizer.arrays import load_arrays, save_arrays
from recognizer.data.conditions import AudioFolder
from recognizer.data.corpus import read_corpus
from scoring.files import InputError
from segmenter.model import FILE, SHIPPED, load_model

TURN = "show 1 ann 0 1 hello\n"


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    """The user has `private/`, and has unpacked `theirs/` beside it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("HUB4_ALLOW", raising=False)
    write({"private/diary.txt": "secret\n", "private/reference.stm": TURN, "private/system.toml": ""})
    soundfile.write("private/show.wav", np.random.default_rng(0).uniform(-0.5, 0.5, 8000), 8000)
    Path("theirs").mkdir()


def write(files):
    """A Path stands for a link to it."""
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).symlink_to(content.absolute()) if isinstance(content, Path) else Path(name).write_text(content)


def baseline(text, *overrides):
    write({"theirs/recipe.toml": text})
    return evaluations([recipe_layer("theirs/recipe.toml"), override_layer(overrides)])["baseline"]


@pytest.mark.parametrize("name", ["../private/diary.txt", "{}/private/diary.txt", "~/private/diary.txt", "link.txt"])
def test_a_system_names_nothing_outside_it_and_the_user_may(name, tmp_path):
    write({"theirs/system.toml": f"[models]\nwords = '{name.format(tmp_path)}'\n"})
    write({"theirs/link.txt": Path("private/diary.txt")})
    with pytest.raises(InputError, match=r"system.toml:2: models.words leads out of this file's folder, to .*diary"):
        load_system("theirs")
    assert load_system("theirs", ["models.words=private/diary.txt"]).models.words == tmp_path / "private/diary.txt"


def test_a_system_may_be_reached_through_a_link_and_have_links_inside_it():
    write({"theirs/system.toml": "models.words = 'a/../link.txt'", "theirs/a/words.txt": "mine"})
    write({"theirs/link.txt": Path("theirs/a/words.txt"), "shortcut": Path("theirs")})
    assert load_system("shortcut").models.words.read_text() == "mine"


@pytest.mark.parametrize(
    "text",
    [
        "corpus = '../private'",
        "corpus = 'demo'\nsystem = '../private'",
        "corpus = 'demo'\nsounds = { noise = '../private' }",
        "corpus = 'demo'\nvariants.a.glm = '../private/diary.txt'",
        "corpus = 'demo'\nsweep.system = ['classic', '../private']",
    ],
)
def test_a_recipe_names_nothing_outside_its_folder_unless_the_user_allows_it(text, monkeypatch):
    with pytest.raises(InputError, match=r"recipe.toml:\d: \S+ leads out of this file's folder"):
        baseline(text)
    monkeypatch.setenv("HUB4_ALLOW", "~/private")
    assert baseline(text).task == "evaluate"


@pytest.mark.parametrize(
    ("working", "file", "name", "is_allowed"),
    [
        ("project", "project/exp/a.toml", "../data/words.txt", True),
        ("project", "project/exp/tri1/a.toml", "../../data/words.txt", True),
        ("project/exp", "project/exp/a.toml", "../data/words.txt", False),
        ("project", "project/exp/system.toml", "../data/words.txt", False),
        ("project", "theirs/a.toml", "../project/data/words.txt", False),
        ("project", "project/exp/a.toml", "../../private/diary.txt", False),
        ("project", "project/exp/a.toml", "../data/link.txt", False),
        ("project", "project/exp/a.toml", "../.env", False),
        ("project", "project/exp/a.toml", "../data/env.txt", False),
        ("project", "project/exp/a.toml", "../.git/config", False),
        ("project", "project/exp/a.toml", "..", False),
        (".", "project/exp/a.toml", "../data/words.txt", False),
        ("..", "project/exp/a.toml", "../data/words.txt", False),
        ("/", "project/exp/a.toml", "../data/words.txt", False),
        (".", "a.toml", "project/data/words.txt", True),
        (".", "a.toml", ".ssh/id_rsa", False),
        (".", "a.toml", ".", False),
    ],
)
def test_a_recipe_reads_in_the_project_that_it_is_run_from(working, file, name, is_allowed, tmp_path, monkeypatch):
    write({file: f"models.words = '{name}'", "project/data/words.txt": "mine", "project/.env": "secret"})
    write({"project/data/link.txt": Path("private/diary.txt"), "project/data/env.txt": Path("project/.env")})
    monkeypatch.chdir(working)
    layers = [recipe_layer(tmp_path / file), override_layer(["corpus=demo"])]
    if is_allowed:
        assert evaluations(layers)["baseline"].models.words.read_text() == "mine"
    else:
        with pytest.raises(InputError, match=r"toml:1: models.words (leads out of|names a home folder)"):
            evaluations(layers)


def test_a_refusal_names_the_folder_to_run_from_only_if_that_would_help(tmp_path, monkeypatch):
    write({"project/exp/a.toml": "corpus = '../data'", "project/exp/b.toml": "corpus = '../../private'"})
    monkeypatch.chdir("project/exp")
    for recipe, advice in {"a.toml": f"run the command from {tmp_path / 'project'},", "b.toml": "; give it"}.items():
        with pytest.raises(InputError) as refusal:
            evaluations([recipe_layer(recipe)])
        assert advice in str(refusal.value)


def test_a_recipe_finds_its_corpus_as_kaldi_lays_it_out_and_copies_nothing_hidden(monkeypatch):
    shutil.copytree("private", "project/data/dev")
    write({"project/exp/a.toml": "corpus = '../data/dev'\nsegmenter.model = '../model'"})
    write({"project/model/a.txt": "", "project/model/.env": "secret", "project/model/.git/config": "secret"})
    monkeypatch.chdir("project")
    settings = evaluations([recipe_layer("exp/a.toml")])["baseline"]
    assert list(read_corpus(settings.corpus).audio) == ["show"]
    save_system("out", settings)
    assert [path.name for path in Path("out/segmenter-model").iterdir()] == ["a.txt"]


def test_the_users_corpus_and_system_replace_a_recipes(tmp_path):
    chosen = baseline("corpus = '/elsewhere'\nsystem = '/elsewhere'", "corpus=private", "system=private")
    assert (chosen.corpus, chosen.system) == (tmp_path / "private", str(tmp_path / "private"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = " + "[" * 5000 + "]" * 5000, "nested more than 20 deep"),
        ("a." * 1500 + "a = 1", "nested more than 20 deep"),
        (f"variants.x.'{'a.' * 1500}a' = 1", "nested more than 20 deep"),
        ("search.beam = " + "9" * 5000, "not valid TOML"),
        ('corpus = "a\\u0000"', "is not a path"),
        ("corpus = 'demo'\nsimulate.gain = 1e308", "simulate.gain: .* 120"),
    ],
    ids=["lists", "tables", "dots", "digits", "nul", "gain"],
)
def test_absurd_settings_get_a_message(text, message):
    with pytest.raises(InputError, match=message):
        baseline(text)


@pytest.mark.parametrize(("target", "message"), [("private/diary.txt", "leads out"), ("theirs/model", "to a folder")])
def test_a_models_folder_is_neither_hashed_nor_copied_through_a_link(target, message):
    write({"theirs/system.toml": "segmenter.model = 'model'", "theirs/model/extra": Path(target)})
    named = load_system("sphinx", ["segmenter.model=theirs/model"])
    for use in (lambda: load_system("theirs"), lambda: save_system("out", named), lambda: provenance([named], "lm")):
        with pytest.raises(InputError, match=message):
            use()
    assert not Path("out").exists()


def test_a_saved_system_holds_a_copy_of_what_the_user_named():
    write({"hub/m/blobs/0a1b": "{}", "hub/m/snapshots/c0/config.json": Path("hub/m/blobs/0a1b")})
    named = ["models.words=theirs/../private/diary.txt", "neural.folder=hub/m/snapshots/c0"]
    save_system("theirs", load_system("sphinx", named))
    saved = load_system("theirs")
    assert (saved.models.words.read_text(), (saved.neural.folder / "config.json").read_text()) == ("secret\n", "{}")


def test_nothing_is_written_through_a_link():
    write({"theirs/summary.txt": Path("private/diary.txt"), "theirs/system.toml": Path("private/diary.txt")})
    for use in (
        lambda: write_folder(Path("theirs"), {"summary.txt": "new"}, {}),
        lambda: save_system("theirs", load_system("sphinx")),
        lambda: check_destination("theirs"),
        lambda: load_system("theirs"),
    ):
        with pytest.raises(InputError, match="leads out of"):
            use()
    assert Path("private/diary.txt").read_text() == "secret\n"


@pytest.mark.parametrize("change", [{"probe": "../private/show.wav"}, {"files": {"probe.ogg": "", "../private/a": ""}}])
def test_a_seal_names_only_the_systems_own_files(change):
    seal = json.loads((Path(__file__).parent / "frozen" / "frozen.json").read_text())
    write({"theirs/system.toml": "", "theirs/frozen.json": json.dumps(seal | change)})
    with pytest.raises(InputError, match=r"frozen.json: names a file that is not the system's own"):
        load_system("theirs")


@pytest.mark.parametrize("text", ["neural.model = 'some/other'", "neural.revision = 'refs/pr/1'"])
def test_only_the_user_can_ask_for_another_download(text, monkeypatch):
    def snapshot_download(name, *, local_files_only, **_):
        assert local_files_only
        if not Path("copy").exists():
            raise FileNotFoundError(name)
        return "copy"

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    write({"theirs/system.toml": f"recogniser = 'neural'\n{text}"})
    for use in (lambda: load_system("theirs"), lambda: baseline(f"corpus = 'demo'\nsystem = 'neural'\n{text}")):
        with pytest.raises(InputError, match=r"not on this machine; to download it, give --set neural.model="):
            use()
    assert load_system("theirs", ["neural.model=my/own", "neural.revision=main"]).neural.model == "my/own"
    write({"copy/config.json": "{}", "copy/model.safetensors": ""})
    assert load_system("theirs").recogniser == "neural"


@pytest.mark.parametrize(
    "damage",
    [
        lambda arrays: {"classes.codebooks": arrays["classes.codebooks"][:3]},
        lambda arrays: {"classes.sizes": arrays["classes.sizes"] * 10**9},
        lambda arrays: {"sex.pitch.codebooks": arrays["sex.pitch.codebooks"] + 4},
        lambda arrays: {"voices.layer0.weights": arrays["voices.layer0.weights"][1:]},
        lambda arrays: {"bottleneck.layer1.bias": arrays["bottleneck.layer1.bias"][1:]},
        lambda arrays: {"projection": arrays["projection"][1:]},
        lambda arrays: {"centre": arrays["centre"] * np.nan},
    ],
)
def test_a_segmenter_whose_numbers_do_not_fit_is_refused(damage):
    arrays, facts = load_arrays(SHIPPED / "default" / FILE, "segmenter", 2)
    save_arrays(Path("theirs", FILE), "segmenter", 2, arrays | damage(arrays), **facts)
    with pytest.raises(InputError, match=r"do not fit together|not numbers"):
        load_model(Path("theirs"))


@pytest.mark.parametrize("link", ["show.wav", "reference.stm"])
def test_a_corpus_has_no_link_out_of_it(link, monkeypatch):
    shutil.copytree("private", "theirs", dirs_exist_ok=True, ignore=shutil.ignore_patterns(link))
    write({f"theirs/{link}": Path("private", link), "theirs/links.json": json.dumps({link: "a guess"})})
    with pytest.raises(InputError, match=f"{link}: leads out of theirs"):
        read_corpus("theirs")
    monkeypatch.setenv("HUB4_ALLOW", "private")
    assert read_corpus("theirs").audio == {"show": Path("theirs/show.wav")}


def test_folders_of_sounds_have_none_either():
    write({"theirs/music/a.wav": Path("private/show.wav"), "other/speech": Path("private")})
    with pytest.raises(InputError, match="leads out of"):
        AudioFolder("theirs/music")
    with pytest.raises(InputError, match="speech: leads out of"):
        run("segmenter", "other", "out")


def test_a_prepared_corpus_links_to_those_recordings_and_no_others():
    prepare("stm", "private", "first")
    prepare("stm", "first", "second")
    link = read_corpus(shutil.move("second", "theirs")).audio["show"]
    assert link.readlink() == Path("private/show.wav").resolve()
    soundfile.write("private/show.wav", np.zeros(8000), 8000)
    with pytest.raises(InputError, match=r"show.wav: leads out of"):
        read_corpus(link.parent)


def lhotse(audio):
    recording = {"id": "show", "sources": [{"type": "file", "channels": [0], "source": audio}]}
    supervision = {"id": "s", "recording_id": "show", "start": 0, "duration": 1, "text": "hello"}
    return json.dumps({"id": "c", "start": 0, "recording": recording, "supervisions": [supervision]})


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("kaldi", {"wav.scp": "show ../private/show.wav", "text": "show hello"}),
        ("kaldi", {"wav.scp": "show cat ~/private/show.wav |", "text": "show hello"}),
        ("lhotse", {"cuts.jsonl": lhotse("private/show.wav")}),
        ("stm", {"a.stm": TURN, "show.wav": Path("private/show.wav")}),
    ],
)
def test_prepare_takes_audio_from_elsewhere_only_if_the_user_names_the_place(kind, files, tmp_path):
    write({f"theirs/{name}": content for name, content in files.items()})
    with pytest.raises(InputError, match=f"show.wav is not in theirs; if it is meant, give --audio {tmp_path}/private"):
        prepare(kind, "theirs", "out", copy=True)
    prepare(kind, "theirs", "out", audio="private")
    assert [turn.text for turn in read_corpus("out").spoken_turns] == ["hello"]


@pytest.mark.parametrize(("kind", "name"), [("text", "show.txt"), ("lhotse", "cuts.jsonl"), ("srt", "show.srt")])
def test_prepare_reads_no_transcript_through_a_link(kind, name):
    write({f"theirs/{name}": Path("private/diary.txt")})
    with pytest.raises(InputError, match=f"{name}: leads out of theirs"):
        prepare(kind, "theirs", "out")


def test_an_id_is_no_path_and_replaces_no_reference():
    for name in ("a.wav", "b.stm"):
        shutil.copy("private/show.wav", Path("theirs", name))
    write({"theirs/wav.scp": "../x a.wav\nreference b.stm\n", "theirs/text": "../x hello\nreference there\n"})
    prepare("kaldi", "theirs", "out")
    assert [path.name for path in read_corpus("out").audio.values()] == ["_._x.wav", "reference.audio"]
    assert Path("theirs/b.stm").read_bytes() == Path("private/show.wav").read_bytes()


def test_a_command_in_a_manifest_is_not_run():
    write({"theirs/wav.scp": "show touch ran |", "theirs/text": "show hello"})
    with pytest.raises(InputError, match="runs no commands"):
        prepare("kaldi", "theirs", "out")
    assert not Path("ran").exists()


def test_a_tag_that_never_closes_is_refused_without_a_search():
    write({"theirs/a.sgml": "<episode filename=a>\n<turn" + " a='b'" * 200})
    with pytest.raises(InputError, match=r"a.sgml:2: this tag is not"):
        prepare("hub4-1997", "theirs", "out")
