"""The manual's examples: the walk-throughs are run whole, and every other example is checked against the code."""

import ast
import inspect
import json
import os
import pkgutil
import re
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.main import get_command

import scoring
from hub4.commands import COMMANDS
from recipes.engine.code import PACKAGES
from recipes.experiments.recipe import Evaluation, evaluations, recipe_layer
from recipes.experiments.running import TASKS, builder_of
from recipes.registry import System
from recipes.settings.layers import Layer, assignment, combine
from recipes.training.settings import Training
from scoring.nist.flags import parse_flags
from scoring.nist.hubscr import _options as parse_hubscr_flags

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
WALK_THROUGHS = DOCS / "walk-throughs.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NIST_PARSERS = {"sclite": parse_flags, "hubscr": parse_hubscr_flags}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page: Path, language: str) -> list[str]:
    return [code for kind, code in FENCE.findall(page.read_text(encoding="utf-8")) if kind == language]


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def spans(page: Path) -> list[str]:
    """The code between single backticks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def read_json(path: str) -> dict:
    return json.loads(Path(path).read_text(encoding="utf-8"))


# The walk-throughs


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Run one walk-through's blocks in order, in an empty folder. Gives what the shell printed, and Python's names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def run(heading: str) -> tuple[str, dict]:
        printed, names = "", {}
        sections = WALK_THROUGHS.read_text(encoding="utf-8").split("\n## ")
        (section,) = (text for text in sections if text.startswith(heading))
        for language, code in FENCE.findall(section):
            if language == "python":
                exec(code, names)
            else:
                done = subprocess.run(["bash", "-euc", code], capture_output=True, text=True)
                assert done.returncode == 0, f"{code}\n{done.stderr}"
                printed += done.stdout
        return printed, names

    return run


def test_running_a_recipe(follow):
    printed, names = follow("Running a recipe")
    first = scoring.score("news/reference.stm", "first/baseline.ctm", "english")
    assert first.total.words == names["result"].total.words > 250
    assert first.total.rate < 0.075 and names["result"].total.rate < 0.075
    assert {"F0", "F2", "F3", "GAP"} <= first.by_label.keys()
    assert Path("first/summary.txt").read_text(encoding="utf-8") in printed
    assert "<svg" in Path("first/report.html").read_text(encoding="utf-8")
    assert read_json("first/run.json")["variants"]["baseline"]["settings"]["turns"] == "automatic"
    assert read_json("partitioned/run.json")["variants"]["baseline"]["settings"]["turns"] == "given"


def test_calibrating_a_test_set(follow):
    printed, names = follow("Calibrating a test set")
    table = names["table"]
    studio, crowd = table["sets"]
    assert table["system"]["verified"] and f"System {table['system']['id']} is frozen" in printed
    assert crowd["difficulty"]["value"] == pytest.approx(crowd["rate"]["value"] / studio["rate"]["value"])
    assert crowd["difficulty"]["value"] > 1
    assert crowd["factors"]["mean_snr"]["value"] < studio["factors"]["mean_snr"]["value"] - 3
    assert crowd["factors"]["perplexity"]["value"] == studio["factors"]["perplexity"]["value"]
    (gain,) = table["gains"]
    assert gain["apparent"]["value"] == pytest.approx(0.7)
    assert 1 - gain["system"]["value"] == pytest.approx(0.3 * crowd["difficulty"]["value"])


def test_ablating(follow):
    _, names = follow("Ablating")
    rows = {variant["name"]: variant for variant in read_json("study/ablation.json")["variants"]}
    assert list(rows)[:5] == ["baseline", "no MLLR", "bigram only", "rescoring.n=1", "rescoring.n=10"]
    assert list(rows["baseline"]["conditions"]) == ["F0", "F2", "F3"]
    assert rows["bigram only"]["all"]["errors"] == names["bigram"].total.errors
    assert rows["rescoring.weights.rescoring=0"]["all"]["errors"] > rows["baseline"]["all"]["errors"]
    for variant in read_json("study/run.json")["variants"].values():
        assert variant["stages"]["last pass"]["cached"] == variant["stages"]["last pass"]["tasks"] > 0


# Settings


def settings_of(model: type[BaseModel], above: str = "") -> dict[str, FieldInfo]:
    """Each setting under its whole key, sections included."""
    found = {}
    for name, field in model.model_fields.items():
        found[above + name] = field
        if section := section_of(field):
            found |= settings_of(section, f"{above}{name}.")
    return found


def section_of(field: FieldInfo) -> type[BaseModel] | None:
    kinds = (field.annotation, *get_args(field.annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def recipe_model(values: dict) -> type[BaseModel]:
    return builder_of(values["task"]).settings if values.get("task") in TASKS else Evaluation


OWN_PAGES = {"segmenter": "segmenter", "neural": "neural", "transducer": "neural", "causal_lm": "language-models"}
OWN_PAGES |= dict.fromkeys(["whisper", "transformers", "command", "python", "stored", "combined"], "other-recognisers")


def test_the_settings_page_gives_every_setting_and_its_default():
    listed = dict(re.findall(r"^\| `([\w.]+)` \| (.*?) \|", prose(DOCS / "settings.md"), re.MULTILINE))
    fields = settings_of(Training)
    assert sorted(listed.keys() - fields.keys()) == []
    elsewhere = ("format", "task", "corpus", "sounds", *OWN_PAGES, *listed)
    unlisted = [key for key in fields if not any(f"{key}.".startswith(f"{name}.") for name in elsewhere)]
    assert [key for key in unlisted if not section_of(fields[key])] == []
    for key, shown in listed.items():
        default = fields[key].get_default(call_default_factory=True)
        if shown.startswith("`"):
            value = assignment(f"{key}={shown.strip('`')}")[1]
            assert value == (list(default) if isinstance(default, tuple) else default), key
        elif shown == "none":
            assert default in (None, {}), key
        else:
            assert isinstance(default, tuple | BaseModel), f"{key} is {default!r}"


@pytest.mark.parametrize("section", OWN_PAGES)
def test_a_section_with_a_page_of_its_own_is_described_there(section):
    named = {span.removeprefix(f"{section}.") for span in spans(DOCS / f"{OWN_PAGES[section]}.md")}
    assert [key for key in settings_of(section_of(System.model_fields[section])) if key not in named] == []


@each_page
def test_toml_examples_are_valid_recipes(page, tmp_path):
    written = re.findall(r"\.toml <<'END'\n(.*?)^END$", "".join(blocks(page, "sh")), re.MULTILINE | re.DOTALL)
    for values in map(tomllib.loads, blocks(page, "toml") + written):
        layers = [Layer({"corpus": tmp_path}), Layer(values)]
        if (model := recipe_model(values)) is Evaluation:
            evaluations(layers)
        else:
            combine(model, layers)


# Command lines


def command_lines(page: Path) -> Iterator[tuple[str, bool]]:
    """Each `hub4 ...`, and whether it is a whole example rather than a mention in a sentence."""
    shell = "".join(blocks(page, "sh")) + "\n".join(re.findall(r"^    (.*)", prose(page), re.MULTILINE))
    for line in re.findall(r"(?:^|; do |&& |/bin/)hub4 (.*)", shell.replace("\\\n", " "), re.MULTILINE):
        yield re.split(r" #|;| &| [|>] ", line)[0], True
    for span in spans(page):
        if re.match(r"hub4 [a-z]", span):
            yield span.removeprefix("hub4 "), False


def settings_model(name: str, arguments: list[str]) -> type[BaseModel]:
    if name == "prepare":
        return import_module(f"recipes.preparation.{arguments[0]}").Settings
    if name in ("run", "ablate") and (ROOT / f"recipes/library/{arguments[0]}.toml").is_file():
        return recipe_model(recipe_layer(arguments[0]).values)
    return {"train": Training, "run": Evaluation, "ablate": Evaluation, "tune": Evaluation}.get(name, System)


def check_command(line: str, whole: bool) -> None:
    name, *arguments = shlex.split(re.sub(r"\[(-[^]]*)\]", r"\1", line))  # a synopsis brackets its options
    if name in ("--help", "--version"):
        return
    assert name in COMMANDS, "no such command"
    if name in NIST_PARSERS:
        if whole:
            NIST_PARSERS[name](arguments)
        return
    command = get_command(import_module(f"hub4.commands.{name}").app)
    if hasattr(command, "commands") and arguments and not arguments[0].startswith("-"):
        command = command.commands[arguments.pop(0)]
    options = {"--help", *(flag for one in command.params for flag in one.opts + one.secondary_opts)}
    assert {word.partition("=")[0] for word in arguments if re.match(r"--?[a-z]", word)} <= options, "no such option"
    if whole and "--help" not in arguments:
        command.make_context(name, list(arguments))
    for key in re.findall(r"--(?:set|vary) ['\"]?([a-z][\w.]*)=", line):
        known = settings_of(settings_model(name, arguments))
        assert re.sub(r"(?<=\.others)\..*", "", key) in known, f"no setting {key}"


@each_page
def test_command_lines_parse(page):
    faults = []
    for line, whole in command_lines(page):
        try:
            check_command(line, whole)
        except Exception as error:
            faults.append(f"hub4 {line}: {error!r}")
    assert faults == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("decode a.wav", "no such command"),
        ("lm train a.txt -o a.arpa --ordr 3", "no such option"),
        ("transcribe a.wav --set search.bean=1", "no setting"),
        ("run segmenter --set search.beam=1", "no setting"),
        ("align CORPUS", "out"),
        ("sclite -r ref.trn", "hypothesis"),
    ],
)
def test_a_wrong_command_line_would_be_caught(line, cause):
    with pytest.raises(Exception, match=cause):
        check_command(line, whole=True)


def test_the_commands_page_has_every_command():
    assert sorted(re.findall(r"^\| `hub4 (\w+)` ", prose(DOCS / "commands.md"), re.MULTILINE)) == sorted(COMMANDS)


# Python


def imported_names(tree: ast.Module) -> dict:
    """Run only the imports. Another project's package need not be installed."""
    names: dict = {}
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
            with suppress(*() if package in PACKAGES else [ModuleNotFoundError]):
                exec(ast.unparse(node), names)
    return names


@each_page
def test_python_examples_call_what_exists(page):
    for tree in map(ast.parse, blocks(page, "python")):
        names = imported_names(tree)
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            called = ast.unparse(call.func)
            if re.fullmatch(r"[\w.]+", called) and called.partition(".")[0] in names:
                keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
                inspect.signature(eval(called, names)).bind(*call.args, **keywords)


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=page.name)
        for page in PAGES
        for code in blocks(page, "python")
        if page != WALK_THROUGHS and re.search(r'"(recipes/)?demo["/]', code)
    ],
)
def test_python_examples_on_the_demo_run(code, tmp_path, monkeypatch, capsys):
    (tmp_path / "recipes").mkdir()
    (tmp_path / "recipes/demo").symlink_to(ROOT / "recipes/demo")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out.strip()


# Names and links


def resolves(name: str) -> bool:
    try:
        pkgutil.resolve_name(name)
    except ImportError, AttributeError:
        return False
    return True


@each_page
def test_named_code_exists(page):
    text, folders = page.read_text(encoding="utf-8"), "|".join([*PACKAGES, "benchmarks", "scripts", "tests"])
    files = re.findall(rf"(?<![\w/])(?:{folders})/[\w/]+\.py\b", text)
    assert [file for file in files if not (ROOT / file).is_file()] == []
    dotted = [found[0] for span in spans(page) if (found := re.match(rf"({'|'.join(PACKAGES)})(\.\w+)+", span))]
    names = [name for name in dotted if name not in settings_of(System) and not name.endswith((".md", ".KEY"))]
    assert [name for name in names + re.findall(r"-m (benchmarks[\w.]*)", text) if not resolves(name)] == []


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
