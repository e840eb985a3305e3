import shutil
from pathlib import Path

import pytest

from recipes.experiments.recipe import LIBRARY, evaluations, recipe_layer
from recipes.pipeline import transcribe
from recipes.recognisers.protocol import Recogniser
from recipes.registry import System
from recipes.settings.layers import override_layer, read_layer
from recipes.settings.schema import keys_of
from recipes.systems import built_in, load_system, system_to_run
from scoring.files import InputError

KEPT = Path(__file__).parent / "frozen"


@pytest.mark.parametrize(
    ("system", "settings", "message"),
    [
        ("neural", ["search.word_beam=3"], "search.word_beam cannot act: the recogniser neural does not read it"),
        ("neural", ["search.beam=5", "adaptation.conditions=false"], "adaptation.conditions cannot act"),
        ("neural", ["adaptation.sex=false"], "does not read"),
        ("neural", ["adaptation.mllr=true", "adaptation.passes=2"], "does not read"),
        ("neural", ["adaptation.pool=segment"], "adaptation.mllr is false"),
        ("neural", ["neural.listed_bonus=3"], "no models.words"),
        ("classic", ["neural.lead=0.1"], "the recogniser gmm does not read"),
        ("classic", ["adaptation.classes=[]"], "not speaker-adaptive"),
        ("sphinx", ["search.beam=99", "adaptation.classes=[]"], "adaptation.classes cannot act"),
        ("sphinx", ["search.beam=99", "adaptation.sex=false"], "adaptation.sex cannot act"),
        ("sphinx", ["recogniser=neural", "search.word_beam=3"], "does not read"),
        ("sphinx", ["adaptation.sex=false"], "no models.sets"),
        ("sphinx", ["models.mixed_share=0.3"], "no models.mixed_in"),
    ],
)
def test_a_change_that_cannot_act_is_refused_before_any_audio_is_read(system, settings, message):
    with pytest.raises(InputError, match=message):
        transcribe("absent.wav", system, settings)


@pytest.mark.parametrize(
    ("system", "settings"),
    [
        ("neural", ["adaptation.mllr=true", "adaptation.pool=segment"]),
        ("neural", ["adaptation.passes=1"]),
        ("classic", ["adaptation.classes=[]", "adaptation.fmllr=true"]),
        ("classic", ["adaptation.mllr=false", "adaptation.passes=2"]),
        ("classic", ["recogniser=neural", "neural.lead=0.1"]),
        (KEPT, []),
    ],
)
def test_a_change_that_can_act_passes(system, settings):
    assert system_to_run(system, settings) == load_system(system, settings)


def test_a_stored_system_is_not_refused_for_its_own_settings(tmp_path):
    (tmp_path / "system.toml").write_text('recogniser = "neural"\nsearch.word_beam = 3\n')
    assert system_to_run(tmp_path, ["search.beam=5"]).search.word_beam == 3


def test_a_recipes_setting_may_act_in_just_one_variant_and_a_variants_must_act_in_it(tmp_path):
    text = 'system = "neural"\ncorpus = "demo"\nadaptation.pool = "segment"\n'
    (recipe := tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(InputError, match=r"recipe.toml:3: adaptation.pool cannot act"):
        evaluations([read_layer(recipe)])
    recipe.write_text(text := text + "variants.MLLR.adaptation.mllr = true\n")
    assert list(evaluations([read_layer(recipe)])) == ["baseline", "MLLR"]
    recipe.write_text(text + "[sweep]\nadaptation.shortest = [1, 9]\n")
    with pytest.raises(InputError, match=r"recipe.toml:6: adaptation.shortest cannot act: adaptation.mllr is false"):
        evaluations([read_layer(recipe)])


@pytest.mark.parametrize("file", [f for f in sorted(LIBRARY.glob("*.toml")) if "task" not in read_layer(f).values])
def test_a_built_in_recipe_passes_on_any_system_and_as_a_copy_on_its_own(file, tmp_path):
    for system in built_in():
        assert evaluations([recipe_layer(file.stem), override_layer({"corpus": "demo", "system": system})])
    assert evaluations([recipe_layer(shutil.copy(file, tmp_path)), override_layer({"corpus": "demo"})])


def test_each_recogniser_reads_only_settings_that_exist():
    keys = {".".join(key) for key in keys_of(System)}
    assert all(set(getattr(System(), name).reads) <= keys for name in System.registered(Recogniser))
