import shutil
import tomllib
from pathlib import Path

import pytest
import tomli_w

import lm
from recipes.knowledge import Knowledge
from recipes.models.language import MixedModel, language_model, mixed
from recipes.recognisers.protocol import Recogniser
from recipes.registry import System
from recipes.settings.layers import leaves
from recipes.systems import load_system, migration, system_layer, system_to_run
from recipes.systems.saving import save_system
from recipes.systems.seal import check_seal, write_seal

KEPT = Path(__file__).parent / "frozen"


@pytest.fixture
def grammars(tmp_path):
    """Three models of one word each."""
    for word in ("base", "own", "topic"):
        lm.save(lm.null_grammar([word]), tmp_path / f"{word}.arpa")
    (tmp_path / "system.toml").write_text(
        'format = 1\n[models]\nfirst_pass = "base.arpa"\nmixed_in = "own.arpa"\nmixed_share = 0.4\n'
    )
    return tmp_path


def shares(system):
    model = language_model(mixed("first_pass", system.models))
    mass = {word: 10 ** model.trie.logprob[model.ids[word]] for word in ("base", "own", "topic") if word in model.ids}
    return pytest.approx({word: value / sum(mass.values()) for word, value in mass.items()}, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ([], {"base": 0.6, "own": 0.4}),
        (["models.mixed_in=none"], {"base": 1}),
        (["models.mixed_share=0.2"], {"base": 0.8, "own": 0.2}),
        (["models.mixed_in=own.arpa"], {"base": 0.6, "own": 0.4}),
        (['models.mixed_into=["rescoring"]'], {"base": 1}),
        (["models.mixed_in=topic.arpa"], {"base": 0.54, "own": 0.36, "topic": 0.1}),
        (["models.mixed_in=topic.arpa", "models.mixed_share=0.5"], {"base": 0.3, "own": 0.2, "topic": 0.5}),
        (["models.mixed_in=topic.arpa", "models.mixed_earlier.1.share=0"], {"base": 0.9, "topic": 0.1}),
    ],
)
def test_a_model_mixes_with_the_one_in_use_and_with_the_systems_own(grammars, settings, expected, monkeypatch):
    monkeypatch.chdir(grammars)
    system = load_system(grammars, settings)
    assert expected == shares(system)
    save_system(grammars / "saved", system)
    assert expected == shares(load_system(grammars / "saved"))


def test_a_third_model_keeps_the_first_two(grammars):
    second = load_system(grammars, {"models.mixed_in": grammars / "topic.arpa"})
    third = load_system(second, {"models.mixed_in": grammars / "base.arpa", "models.mixed_share": 0.5})
    assert shares(third) == {"base": 0.77, "own": 0.18, "topic": 0.05}


def saved_by_the_first_release(folder, rescoring, is_frozen):
    shutil.copytree(KEPT, folder)
    values = tomllib.loads((folder / "system.toml").read_text())
    values["models"] |= {"mixed_in": "first_pass.arpa", "rescoring": rescoring}
    (folder / "system.toml").write_text(tomli_w.dumps(values))
    (folder / "frozen.json").unlink()
    if is_frozen:
        write_seal(folder, "probe.ogg", check_seal(KEPT).environment)
    return load_system(folder).models


def test_the_first_releases_frozen_systems_mix_nothing_in(tmp_path):
    models = saved_by_the_first_release(tmp_path / "old", "first_pass.arpa", is_frozen=True)
    assert [mixed(role, models) for role in ("first_pass", "rescoring")] == [models.first_pass, models.rescoring]


def test_its_tuned_systems_mix_into_the_seed_alone_and_say_so(tmp_path, caplog):
    models = saved_by_the_first_release(tmp_path / "old", "seed", is_frozen=False)
    assert mixed("first_pass", models) == models.first_pass and isinstance(mixed("rescoring", models), MixedModel)
    assert "is not mixed into first_pass" in caplog.text


def test_no_new_settings_default_reaches_a_system_that_was_frozen_without_it():
    given = dict(leaves(system_layer(KEPT).values))
    assert not load_system(KEPT).knowledge_in_use  # a new one, like a new recogniser, acts only where it is named
    new_parts = {*System.registered(Recogniser), *System.registered(Knowledge)} - {key[0] for key in given}
    lacking = [key for key, _ in leaves(System().model_dump()) if key not in given and key[0] not in new_parts]
    assert lacking == [], "add each to BEFORE_IT_EXISTED in recipes/systems/migration.py"


def test_the_older_value_is_only_for_a_frozen_system_that_lacks_the_setting(tmp_path, monkeypatch):
    monkeypatch.setitem(migration.BEFORE_IT_EXISTED, "search.beam", 77.0)
    assert load_system(KEPT).search.beam == load_system("sphinx").search.beam == 120
    (tmp_path / "system.toml").write_text("format = 1\n")
    write_seal(tmp_path, "system.toml", check_seal(KEPT).environment)
    assert load_system(tmp_path).search.beam == 77


def test_whoever_replaces_a_language_model_hears_of_the_one_that_is_mixed_in(grammars, caplog):
    system_to_run(grammars, {"models.first_pass": grammars / "topic.arpa", "models.mixed_in": "none"})
    assert not caplog.text
    system_to_run(grammars, {"models.first_pass": grammars / "topic.arpa"})
    assert "mixed into yours with a share of 0.4" in caplog.text
