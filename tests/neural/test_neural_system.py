import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import lm
import scoring
from recipes.engine.workers import Workers
from recipes.experiments.recipe import DEMO
from recipes.freezing import freeze, verify
from recipes.pipeline import Plugins, transcribe
from recipes.recognisers.neural.search import listed_words
from recipes.recordings.sources import Source
from recipes.systems import load_system
from recipes.training.supervised import adapt
from recipes.tuning.tune import tune
from recognizer.data.audio import RATE, read_audio
from recognizer.neural.checkpoint import PINNED, Published, folder_of
from scoring.files import InputError
from segmenter import Segment
from segmenter.passages import NOBODY, batches, chop_turns
from segmenter.pieces import Chopping

SMALL = "facebook/wav2vec2-base-960h"
WEATHER = (
    "and the weather the rain will move east during the night tomorrow should be cold and clear "
    "with a strong wind along the coast"
)


@pytest.fixture(scope="module")
def demo():
    return read_audio(DEMO / "demo.opus")


@pytest.fixture(scope="module")
def corpus(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    soundfile.write(folder / "weather.wav", demo[round(99.07 * RATE) : round(107.21 * RATE)], RATE)
    soundfile.write(folder / "call.wav", demo[56 * RATE : 60 * RATE], RATE)
    (folder / "reference.stm").write_text(f"call 1 b 0 4 the water is still rising\nweather 1 a 0 8.1 {WEATHER}\n")
    return folder


@pytest.fixture(scope="module")
def tiny(tiny_parakeet, tmp_path_factory):
    """The neural system with a random model, whose words mean nothing."""
    text = tmp_path_factory.mktemp("model") / "text.txt"
    text.write_text(f"{WEATHER}\nthe cat sat\n")
    lm.save(lm.train(text, lm.Training(order=3)), model := text.with_suffix(".arpa"))
    settings = {"models.first_pass": model, "models.rescoring": model, "search.beam": 3.0, "segment": False}
    return load_system("neural", {"neural.folder": tiny_parakeet[1], **settings})


def test_the_words_depend_on_neither_the_jobs_nor_the_other_recordings(tiny, corpus, tmp_path):
    (tmp_path / "broken.wav").write_text("not audio")
    files = [corpus / "weather.wav", tmp_path / "broken.wav", corpus / "call.wav"]
    together = transcribe(files, tiny, workers=Workers(2, cache=tmp_path / "cache"), keep_going=True)
    alone = transcribe(files[0], tiny, workers=Workers(1)).words
    assert list(together.failures) == ["broken"]
    assert alone and [word for word in together.words if word.recording == "weather"] == alone
    again = transcribe(files, tiny, workers=(cached := Workers(1, cache=tmp_path / "cache")), keep_going=True)
    assert again.words == together.words and cached.times["encode"].cached == cached.times["search"].cached == 2


@pytest.mark.parametrize(
    "setting", ["rescoring.method=nbest", "rescoring.method=graph", "rescoring.method=none", "adaptation.mllr=true"]
)
def test_times_never_run_backwards_overlap_or_pass_the_end(tiny, corpus, setting):
    chopping = ["segmenter.shortest_piece=2", "segmenter.longest_piece=3"]
    words = transcribe(corpus / "weather.wav", tiny, [setting, *chopping]).words
    times = [time for word in words for time in (word.start, round(word.end, 2))]
    assert len(words) > 2 and times == sorted(times) and times[0] >= 0 and times[-1] <= 8.14
    assert all(0 < word.confidence < 1 for word in words)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [np.zeros(3 * RATE), np.full(320, 0.1)], ids=["zeros", "20 ms"])
def test_nothing_is_heard_in_nothing(tiny, tmp_path, samples):
    soundfile.write(tmp_path / "empty.wav", samples, RATE)
    assert transcribe(tmp_path / "empty.wav", tiny).words == []


def test_passages_tile_their_turns_and_batches_keep_their_order(demo):
    turns = [Segment(*times, "speech") for times in [(6, 7), (7, 18.6), (18.6, 71), (76, float("inf"))]]
    passages = chop_turns(Source(DEMO / "demo.opus").blocks(), turns, False, Chopping("pauses", 15.0, 30.0)).passages
    expected = np.concatenate([demo[6 * RATE : 71 * RATE], demo[76 * RATE : len(demo) // 160 * 160]])
    np.testing.assert_array_equal(np.concatenate([passage.samples for passage in passages]), expected)
    assert max(len(passage.samples) for passage in passages) <= 30 * RATE
    assert passages[0].spans[0] == (0, 0, 100) and abs(passages[1].start - 1860) <= 50
    batched = list(batches(passages))
    assert len(batched) == 2 and [one.start for batch in batched for one in batch] == [p.start for p in passages]


@pytest.mark.parametrize(
    ("given", "spans"), [(True, [(0, 0, 100)]), (False, [(NOBODY, 0, 50), (0, 50, 150), (NOBODY, 150, 350)])]
)
def test_a_short_turn_is_heard_with_its_surroundings_unless_it_was_given(corpus, given, spans):
    turns = [Segment(0.5, 1.5, "speech")]
    (passage,) = chop_turns(Source(corpus / "call.wav").blocks(), turns, given, Chopping("pauses", 15.0, 30.0)).passages
    assert passage.spans == spans


def test_a_change_of_turn_inside_a_word_changes_no_word(tiny, corpus):
    def divided(_, __):
        return [Segment(start, end, "speech") for start, end in [(0, 2.03), (2.03, 5.5), (5.5, 8.14)]]

    acoustics = ["rescoring.weights.rescoring=0", "rescoring.weights.words=0", "search.beam=0.001"]
    whole, parts = (
        transcribe(corpus / "weather.wav", tiny, acoustics, plugins=Plugins(own)) for own in (None, divided)
    )
    assert parts.text == whole.text and sum(bool(turn.words) for turn in parts.utterances) > 1


def test_an_adapted_system_uses_its_transforms_and_can_be_tuned(tiny, corpus, tmp_path):
    summary = adapt(corpus, adapted := tmp_path / "adapted", tiny, ["neural.prior=0.01"])
    assert "2 turns" in summary and "all, speaker b, speaker a" in summary
    plain = transcribe(corpus / "call.wav", tiny).text
    assert transcribe(corpus / "call.wav", adapted).text != plain
    assert transcribe(corpus / "call.wav", adapted, ["neural.transforms=none"]).text == plain
    tune(corpus, tmp_path / "tuned", adapted, ["turns=given", "neural.transforms=none"])
    assert load_system(tmp_path / "tuned").rescoring.confidence != tiny.rescoring.confidence


def test_a_word_list_as_people_type_it(tiny_parakeet, tmp_path, caplog):
    (tmp_path / "names.txt").write_bytes(
        "\ufeffZürich\r\n\r\nO\u2019Neil  OW N IY L\r\nSaint-Denis\r\nB52\r\nPearl Buck\r\n".encode()
    )
    written = listed_words(tmp_path / "names.txt", tiny_parakeet[1])[1]
    assert written == {"zurich": "zürich"} | {word: word for word in ("o'neil", "saint", "denis", "pearl", "buck")}
    assert "cannot spell b52" in caplog.text


def test_the_precision_is_written_out(tiny):
    assert tiny.neural.precision == "auto" != tiny.resolved("cpu").neural.precision


def test_offline_and_without_the_model_the_error_names_classic(hub4, corpus, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    done = hub4("transcribe", corpus / "call.wav", "--system", "neural", "--set", "segment=false", env=offline)
    assert done.returncode and "--system classic" in done.stderr and "Traceback" not in done.stderr


def test_importing_the_recogniser_does_not_import_transformers():
    program = "import sys, recipes.recognisers.neural; sys.exit('transformers' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_wav2vec2_hears_the_weather(corpus):
    try:
        folder_of(Published(SMALL, PINNED[SMALL]))
    except InputError:
        pytest.skip(f"needs {SMALL} from Hugging Face")
    words = transcribe(corpus / "weather.wav", "neural", {"neural.model": SMALL}).words
    result = scoring.score(corpus / "reference.stm", words)
    assert result.total.correct >= len(WEATHER.split()) - 3


def test_frozen_in_int8_it_keeps_its_words_and_runs_beside_a_gpu(tiny, corpus, tmp_path, caplog):
    freeze(tiny, tmp_path / "frozen", ["neural.precision=int8"], probe=corpus / "call.wav")
    assert verify(tmp_path / "frozen").ok
    assert load_system(tmp_path / "frozen").neural.encoder("cuda")[1:] == ("int8", "cpu")
    assert "int8 runs on the CPU" in caplog.text


def test_the_built_in_system_and_an_adapted_and_tuned_one_freeze_with_their_model(tiny, corpus, tmp_path, monkeypatch):
    probe, named = corpus / "call.wav", load_system(tiny, ["neural.folder=none"])
    with monkeypatch.context() as patch:
        patch.setattr("recognizer.neural.checkpoint._snapshot", lambda *_, **__: tiny.neural.folder)
        adapt(corpus, tmp_path / "adapted", named, ["neural.prior=0.01"])
        tune(corpus, tmp_path / "tuned", tmp_path / "adapted", ["turns=given"], workers=Workers(1))
        systems = {tmp_path / "built-in": named, tmp_path / "changed": tmp_path / "tuned"}
        texts = [transcribe(probe, system).text for system in systems.values()]
        for frozen, system in systems.items():
            freeze(system, frozen, probe=probe)
    monkeypatch.setattr("recognizer.neural.checkpoint._snapshot", lambda *_, **__: pytest.fail("it looked elsewhere"))
    assert [transcribe(probe, frozen).text for frozen in systems] == texts and texts[0] != texts[1]


def test_bfloat16_gives_way_on_a_processor_that_lacks_it_and_says_so(tiny, monkeypatch, caplog):
    monkeypatch.setattr("recognizer.devices._processor_has", lambda _: False)
    pinned = load_system(tiny, ["neural.precision=bfloat16"]).neural
    assert pinned.encoder("cpu").precision == "float32" and "the words cannot be promised" in caplog.text
    assert pinned.caveats("cpu") == ["this machine lacks bfloat16"] and tiny.neural.caveats("cpu") == []
