from dataclasses import replace

import pytest
import soundfile

import lm
from recipes.experiments.recipe import DEMO
from recognizer.data.audio import RATE, read_audio
from scoring.formats.stm import read_stm, write_stm


@pytest.fixture(scope="session")
def _experiment(tmp_path_factory):
    """A recipe can name only what is in its own folder."""
    return tmp_path_factory.mktemp("experiment")


@pytest.fixture(scope="session")
def small_corpus(_experiment):
    """30 s of the demo show as two recordings: `call` is F2, and `weather` is F0 and then F3. Do not change it."""
    (folder := _experiment / "small-corpus").mkdir()
    samples, reference, turns = read_audio(DEMO / "demo.opus"), read_stm(DEMO / "reference.stm"), []
    for name, chosen in {"call": reference.turns[3:4], "weather": reference.turns[6:8]}.items():
        start, end = chosen[0].start, chosen[-1].end
        soundfile.write(folder / f"{name}.wav", samples[round(start * RATE) : round(end * RATE)], RATE)
        turns += [replace(t, recording=name, start=t.start - start, end=t.end - start) for t in chosen]
    write_stm(folder / "reference.stm", replace(reference, turns=turns))
    return folder


@pytest.fixture(scope="session")
def small_system(_experiment):
    """A system that knows only the demo's words, so its network compiles at once. Do not change it."""
    (folder := _experiment / "small-system").mkdir()
    (folder / "news.txt").write_text("".join(f"{turn.text}\n" for turn in read_stm(DEMO / "reference.stm").turns))
    lm.save(lm.train(folder / "news.txt", lm.Training(order=3)), folder / "news.arpa")
    (folder / "system.toml").write_text('[models]\nfirst_pass = "news.arpa"\nrescoring = "news.arpa"\n')
    return folder


@pytest.fixture(scope="session")
def small_recipe(small_corpus, small_system):
    recipe = small_system.with_name("recipe.toml")
    recipe.write_text(f'system = "{small_system.name}"\ncorpus = "{small_corpus.name}"\n')
    return recipe
