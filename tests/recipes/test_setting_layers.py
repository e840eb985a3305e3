import tomllib
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from recipes.experiments.recipe import LIBRARY, evaluations, recipe_layer
from recipes.settings.layers import Layer, assignments, combine, override_layer
from recipes.settings.paths import named_paths
from recipes.settings.toml import format_toml
from scoring.files import InputError


def variants_of(folder, text, *overrides):
    (folder / "recipe.toml").write_text(f'corpus = "demo"\n{text}')
    return evaluations([recipe_layer(folder / "recipe.toml"), override_layer(overrides)])


def test_later_layers_win_key_by_key(tmp_path):
    text = "search.beam = 50\nsearch.word_beam = 40\n[variants.wide]\nsearch.beam = 200\n"
    found = variants_of(tmp_path, text, "search.word_beam=30", "variants.wide.rescoring.n=7")
    assert (found["baseline"].search.beam, found["baseline"].search.word_beam) == (50, 30)
    assert (found["wide"].search.beam, found["wide"].search.word_beam, found["wide"].rescoring.n) == (200, 30, 7)


def test_a_sweep_names_its_variants_as_they_are_typed(tmp_path):
    found = variants_of(tmp_path, '[sweep]\nadaptation.mllr = [false]\n"simulate.codec" = ["gsm", "none"]\n')
    assert list(found) == ["baseline", "adaptation.mllr=false", "simulate.codec=gsm", "simulate.codec=none"]
    assert [variant.simulate.codec for variant in found.values()] == [None, None, "gsm", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[search]\nbaem = 3", r"recipe.toml:3: there is no setting search.baem; did you mean search.beam\?"),
        ("[serach]\nbeam = 3", r"recipe.toml:3: there is no setting serach.beam; did you mean search.beam\?"),
        ("mllr = false", r"recipe.toml:2: there is no setting mllr; did you mean adaptation.mllr\?"),
        ("[variants.a]\nsearch.beam = 90\n[variants.b]\nsearch.beam = -9", "recipe.toml:5: search.beam: .* than 0"),
        ("simulate.music = false", "recipe.toml:2: simulate.music takes a number or none, not false"),
        ("search.beam = 1,5", "recipe.toml:2: not valid TOML"),
        ("[sweep]\nsearch.beam = 3", "a sweep gives a list"),
        ("format = 99", "recipe.toml:2: format 99 is not one that this release reads"),
        ("system = 'nowhere'", "nowhere: not a system"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        variants_of(tmp_path, text)


def test_paths_are_relative_to_the_file_that_names_them_at_any_depth(tmp_path, monkeypatch):
    class Part(BaseModel):
        model: Literal["seed"] | Path | None = "seed"

    class Whole(BaseModel):
        named: dict[str, Part]
        listed: list[Part]
        typed: Path

    monkeypatch.chdir(tmp_path)
    values = {"named": {"a": {"model": "x"}, "b": {"model": "seed"}}, "listed": [{"model": "y"}, {"model": "none"}]}
    whole = combine(Whole, [Layer(values, tmp_path / "in" / "r.toml"), override_layer("typed=1996")])
    assert dict(named_paths(whole)) == {
        "named.a.model": tmp_path / "in" / "x",
        "listed.0.model": tmp_path / "in" / "y",
        "typed": tmp_path / "1996",
    }
    assert (whole.named["b"].model, whole.listed[1].model) == ("seed", None)


def test_overrides_merge_and_leave_the_callers_tables_alone():
    search = {"beam": 1}
    assert override_layer({"search.pause": 2, "search": search}).values == {"search": {"pause": 2, "beam": 1}}
    assert override_layer({"search": search, "search.pause": 2}) and search == {"beam": 1}


@pytest.mark.parametrize(
    ("text", "values"),
    [("k=1,2.5", [1, 2.5]), ("k=gsm, mulaw", ["gsm", "mulaw"]), ("k=[0,4],[0,6]", [[0, 4], [0, 6]])],
)
def test_lists_of_values(text, values):
    assert assignments(text) == ("k", values)


_VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.dictionaries(st.text(), _VALUES, max_size=4))
def test_written_toml_reads_back(values):
    assert tomllib.loads(format_toml(values)) == values


@pytest.mark.parametrize("name", ["demo", "classic", "stages", "conditions"])
def test_built_in_recipes_are_valid(name):
    found = evaluations([recipe_layer(name), Layer({"corpus": "demo"})])
    assert (LIBRARY / f"{name}.toml").is_file()
    assert len({variant.model_dump_json() for variant in found.values()}) == len(found), "a variant changes nothing"
