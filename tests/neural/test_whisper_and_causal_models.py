"""Whisper, other models that transformers runs, and a causal language model as a knowledge source."""

import json

import numpy as np
import pytest
import soundfile
import torch

import hub4
from recipes.experiments.recipe import DEMO
from recipes.systems import load_system
from recognizer.data.audio import RATE, read_audio
from recognizer.neural.checkpoint import Published, folder_of
from recognizer.rescoring import causal
from recognizer.whisper import windows
from recognizer.whisper.model import WINDOW, before_loop, log_mel
from recognizer.whisper.windows import Sound
from recognizer.words.timed import TimedWord
from scoring.files import InputError
from scoring.formats.stm import read_stm

TINY = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def whisper_tiny():
    try:
        return folder_of(Published(TINY, "main"))
    except InputError as error:
        pytest.skip(str(error))


def test_whispers_spectra_are_those_of_transformers():
    from transformers import WhisperFeatureExtractor

    samples = read_audio(DEMO / "demo.opus")[5 * RATE : 9 * RATE]
    for bands in (80, 128):
        expected = WhisperFeatureExtractor(bands)(samples, sampling_rate=RATE)["input_features"][0]
        np.testing.assert_allclose(log_mel(samples, bands), expected, atol=1e-3)


def test_whisper_writes_the_speech_at_its_times_and_nothing_over_music(whisper_tiny, tmp_path):
    turn = next(turn for turn in read_stm(DEMO / "reference.stm").turns if turn.text)
    show = read_audio(DEMO / "demo.opus")
    music = np.tile(show[: round((turn.start - 0.5) * RATE)], 3)
    speech = show[round(turn.start * RATE) : round(turn.end * RATE)]
    soundfile.write(tmp_path / "show.wav", np.concatenate([music, speech, music]), RATE)
    transcript = hub4.transcribe(tmp_path / "show.wav", "whisper", {"whisper.model": TINY})
    assert transcript.text.startswith("Good evening")
    assert hub4.score({"show": turn.text}, {"show": transcript.text}).total.rate < 0.15
    start, end = len(music) / RATE, (len(music) + len(speech)) / RATE
    assert transcript.words[0].start == pytest.approx(start, abs=0.5)
    assert transcript.words[-1].end == pytest.approx(end, abs=0.7)


def test_a_passage_that_whisper_skips_is_heard_again():
    def forgetful(batch):
        """It says a word for each second of sound, but stops at a silence."""
        seconds = [np.append(samples, 0).argmin() // RATE for samples in batch]
        return [[TimedWord("word", second, second + 0.9, 0.9) for second in range(count)] for count in seconds]

    rng = np.random.default_rng(0)
    sounds = [Sound(np.ones(rng.integers(4, 11) * RATE, np.float32), rng.random() < 0.5) for _ in range(30)]
    packed = windows.pack(sounds, across_gaps=True)
    assert [number for window in packed for number in window] == list(range(30)) and len(packed) < 11
    assert all(sum(len(sounds[number].samples) for number in window) <= WINDOW for window in packed)
    words = windows.hear([[sounds[number] for number in window] for window in packed], forgetful)
    assert list(map(len, words)) == [len(sound.samples) // RATE for sound in sounds]


def test_a_loop_is_cut_and_a_stammer_is_not():
    assert before_loop([1, 2, 3, *[4, 5, 6] * 40]) == [1, 2, 3, 4, 5, 6]
    assert before_loop(stammer := [1, *[2, 3] * 6, 4]) == stammer


def test_transformers_runs_a_model_from_its_folder(tiny_wav2vec2, tmp_path):
    from transformers import Wav2Vec2CTCTokenizer, Wav2Vec2FeatureExtractor

    model, folder = tiny_wav2vec2
    samples = np.random.default_rng(0).normal(0, 0.1, RATE // 2).astype(np.float32)
    soundfile.write(tmp_path / "noise.wav", samples, RATE, "FLOAT")
    with torch.no_grad():
        logits = model(**Wav2Vec2FeatureExtractor()(samples, sampling_rate=RATE, return_tensors="pt")).logits
    expected = Wav2Vec2CTCTokenizer(folder / "vocab.json").decode(logits[0].argmax(1)).split()
    settings = {"transformers.folder": folder, "segment": False, "unwritten": []}
    assert hub4.transcribe(tmp_path / "noise.wav", "transformers", settings).text.split() == expected != []
    hub4.freeze("transformers", tmp_path / "frozen", settings, probe=tmp_path / "noise.wav")
    assert hub4.transcribe(tmp_path / "noise.wav", tmp_path / "frozen").text.split() == expected


@pytest.fixture(scope="module")
def tiny_llama(tmp_path_factory):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    torch.manual_seed(0)
    words = ["<s>", "<unk>", "one", "two", "three", "four", "five", "six", "seven"]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(words), initializer_range=0.5, **sizes)).eval()
    model.save_pretrained(folder := tmp_path_factory.mktemp("llama"))
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>").save_pretrained(folder)

    def logprob(text):
        tokens = torch.tensor([[0, *map(words.index, text.split())]])
        with torch.no_grad():
            return -float(model(tokens, labels=tokens).loss) * len(text.split()) if text else 0.0

    return folder, words[2:], logprob


def test_a_tree_of_texts_scores_as_each_does_alone(tiny_llama, monkeypatch):
    folder, words, logprob = tiny_llama
    monkeypatch.setattr(causal, "_MOST_NODES", 30)
    model, rng = causal.CausalModel(folder, "cpu"), np.random.default_rng(0)
    texts = [" ".join(rng.choice(words[:3], rng.integers(0, 8))) for _ in range(40)]
    assert model._takes_trees
    np.testing.assert_allclose(model.logprobs(texts), list(map(logprob, texts)), atol=1e-3)


def test_the_causal_model_reads_context_scores_once_for_all_weights_and_is_frozen(tiny_llama, tmp_path):
    folder, words, logprob = tiny_llama

    def best_after(context):
        return max(words, key=lambda word: logprob(f"{context} {word}"))

    first = next(word for word in words if best_after(word) != best_after(""))

    def recogniser(samples):
        return [hub4.Alternative(word, 0.0 if word == first else -0.01) for word in words]

    (corpus := tmp_path / "corpus").mkdir()
    soundfile.write(corpus / "a.wav", np.random.default_rng(0).normal(0, 0.05, 2 * RATE), RATE)
    (corpus / "reference.stm").write_text("a 1 ann 0 1 one\na 1 ann 1 2 two\n")
    (tmp_path / "recipe.toml").write_text('corpus = "corpus"\nturns = "given"\n')
    weight = "rescoring.weights.others.causal_lm"
    settings = {"python.object": hub4.register("counter", recogniser), "causal_lm.folder": folder, weight: 100}
    workers = hub4.Workers(1, cache=tmp_path / "cache")
    swept = settings | {"system": "python", f"sweep.{weight}": [0]}
    done = hub4.ablate(tmp_path / "recipe.toml", None, tmp_path / "out", swept, workers=workers, report=False)
    texts = [outcome.transcript.text.split() for outcome in done.outcomes.values()]
    assert texts == [[best_after(""), best_after(first)], [first, first]]
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert [variant["stages"]["causal_lm"]["cached"] for variant in record["variants"].values()] == [0, 2]
    assert str(folder) in record["inputs"]

    with hub4.allow_commands():
        hub4.freeze("python", tmp_path / "frozen", settings | {"segment": False}, probe=corpus / "a.wav")
    assert load_system(tmp_path / "frozen").causal_lm.folder.parent == tmp_path / "frozen"


def test_a_file_cannot_make_a_knowledge_source_download(tmp_path):
    (tmp_path / "system.toml").write_text('causal_lm.model = "someone/huge"\n')
    with pytest.raises(InputError, match=r"--set causal_lm\.model=someone/huge"):
        load_system(tmp_path)
