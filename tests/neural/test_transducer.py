"""The transducer beside transformers' own, on a random model; and the system around it."""

import json
import shutil
from itertools import cycle, product

import numpy as np
import pytest
import soundfile
import torch

import lm
from recipes.engine.workers import Workers
from recipes.experiments.recipe import DEMO
from recipes.freezing import freeze, verify
from recipes.models.encoders import Encoder, load_encoder
from recipes.pipeline import Plugins, transcribe
from recipes.recognisers.transducer.tasks import Decoding
from recipes.systems import load_system
from recipes.transcripts import lists_of
from recognizer.data.audio import RATE, read_audio
from recognizer.neural.log_mel import log_mel
from recognizer.neural.tdt.lists import Timed, nbest_lists, place_of, timed
from recognizer.neural.tdt.networks import Decoder
from recognizer.neural.tdt.rehearing import gaps_in, spliced
from recognizer.neural.tdt.search import Beams, WordList, decode
from recognizer.neural.tdt.words import Change, Rivalled, Spelt
from recognizer.rescoring import Token
from scoring.files import InputError
from scoring.spoken import spoken
from segmenter import Segment


@pytest.fixture(scope="module")
def speech():
    return read_audio(DEMO / "demo.opus")[7 * RATE : 15 * RATE]


@pytest.fixture(scope="module")
def clip(speech, tmp_path_factory):
    soundfile.write(path := tmp_path_factory.mktemp("clip") / "clip.wav", speech, RATE)
    return path


@pytest.fixture(scope="module")
def tiny(tiny_transducer):
    settings = {"transducer.folder": tiny_transducer[1], "transducer.precision": "float32", "segment": False}
    return load_system("transducer", settings)


def decoded(folder, pieces, beam):
    decoder, states = Decoder(folder), load_encoder(Encoder(folder, "float32", "cpu")).encode(pieces)
    return states, decode(decoder, states, Beams(beam, beam), WordList({}, decoder.tokens))


def test_a_batch_gets_the_states_tokens_and_frames_that_transformers_gives_each_piece(tiny_transducer, speech):
    (model, folder), pieces = tiny_transducer, [speech[:50_000], speech[60_000:70_000], speech[70_000:]]
    blank, said = model.config.blank_token_id, []
    durations = list(range(blank + 1, blank + 6))
    for piece, states, ours in zip(pieces, *decoded(folder, pieces, 3.0), strict=True):
        with torch.no_grad():
            features = log_mel(piece, 128)[None]
            np.testing.assert_allclose(states, model.encoder(features).last_hidden_state[0], atol=2e-3)
            theirs = model.generate(features, decoder_start_token_id=blank, suppress_tokens=durations, max_length=500)
        steps = zip(theirs.sequences[0, 1:].tolist(), theirs.durations[0].cumsum(0).tolist(), strict=False)
        assert [emission[:2] for emission in ours.emitted] == [step for step in steps if step[0] != blank]
        said += theirs.sequences[0, 1:].tolist()
    assert len(set(said)) > 8 and blank in said


def test_a_detours_tokens_have_the_probabilities_that_transformers_gives_them(tiny_transducer, speech):
    model, folder = tiny_transducer
    _, (ours,) = decoded(folder, [speech[:40_000]], 3.0)
    assert len(ours.detours) > 2
    for detour in ours.detours[:10]:
        emitted = [*ours.emitted[: detour.first], *detour.emitted]
        tokens = torch.tensor([[model.config.blank_token_id, *(emission.token for emission in emitted)]])
        with torch.no_grad():
            logits = model(log_mel(speech[:40_000], 128)[None], decoder_input_ids=tokens).logits[0]
        theirs = [logits[e.frame, n, :-5].softmax(0)[e.token] for n, e in enumerate(emitted)]
        np.testing.assert_allclose([emission.probability for emission in emitted], theirs, atol=0.01)


def test_int8_states_are_near_those_of_floats(tiny_transducer, speech):
    floats, ints = (
        load_encoder(Encoder(tiny_transducer[1], p, "cpu")).encode([speech])[0] for p in ("float32", "int8")
    )
    assert np.linalg.norm(ints - floats) < 0.05 * np.linalg.norm(floats)


def test_a_gpu_gives_the_same_words(tiny, clip, gpu):
    settings = ["segmenter.shortest_piece=1", "segmenter.longest_piece=2", "search.beam=0.5"]
    here = transcribe(clip, tiny, settings, workers=Workers(1, "cpu"))
    assert transcribe(clip, tiny, settings, workers=gpu).text == here.text != ""


def test_a_list_has_the_cheapest_combinations_of_changes():
    def said(text):
        return [Token(word, 0, 1, 1, 0) for word in text.split()]

    changes = [Change(0, 2, said("x"), 1.0), Change(1, 3, said("y z"), 0.3), Change(3, 4, [], 0.5)]
    changes += [Change(2, 3, said("w"), 2.1)]
    every = {}
    for choice in product([False, True], repeat=4):
        used, words = [change for change, is_used in zip(changes, choice, strict=True) if is_used], said("a b c d")
        covered = [place for change in used for place in range(change.first, change.stop)]
        for change in sorted(used, reverse=True):
            words[change.first : change.stop] = change.words
        if len(covered) == len(set(covered)):
            every[" ".join(word.text for word in words)] = sum(change.cost for change in used)
    (listed,) = nbest_lists(Timed(said("a b c d"), changes), range(4), 7)
    ours = [" ".join(listed.tokens[n].text for n in hypothesis) for hypothesis in listed.hypotheses]
    assert ours == sorted(every, key=every.get)[:7]
    assert -listed.scores["acoustic"] == pytest.approx([every[text] for text in ours])


def test_loud_syllables_far_from_any_word_are_a_gap_and_their_words_go_in_place():
    level = np.where(np.arange(900) % 25 < 12, -20.0, -50.0)
    level[650:] = -50
    words = [Spelt(text, time, time + 10, [1.0]) for text, time in [("a", 0), ("b", 60), ("e", 400), ("f", 600)]]
    assert gaps_in(words, level, range(900)) == [range(102, 388), range(442, 588)]
    assert gaps_in(words, level, range(400, 900)) == [range(442, 588)]
    passage = Rivalled(words, [Change(0, 1, [], 1), Change(1, 3, [], 2), Change(3, 4, [], 3)])
    alone = Rivalled([Spelt("c", 8, 9, [1.0]), Spelt("d", 90, 99, [1.0])], [Change(1, 2, [], 4)])
    whole = spliced(passage, alone, range(102, 388))
    assert [word[:2] for word in whole.words[1:5]] == [("b", 60), ("c", 110), ("d", 192), ("e", 400)]
    assert [whole.words[change.first].text for change in whole.changes] == ["a", "d", "f"]
    replaced = spliced(passage, alone, range(50, 500))
    assert [word.text for word in replaced.words] == ["a", "c", "d", "f"]
    assert [replaced.words[change.first].text for change in replaced.changes] == ["a", "d", "f"]


@pytest.mark.parametrize(
    ("long", "probability", "short", "is_replaced"),
    [
        ("le chat est dans the garden", 0.6, "il est dans le jardin", True),
        ("le chat est dans le jardin", 0.99, "il est dans le jardin", False),
        ("le chat est dans the garden", 0.6, "oui", False),
        ("the cat is in the garden", 0.6, "he was in the garden", False),
    ],
)
def test_unsure_words_in_another_language_give_way_to_those_heard_alone(
    tiny, tmp_path, monkeypatch, long, probability, short, is_replaced
):
    def said(text, probability, length):
        times = range(10, length - 10, 25 if " " in text else length)
        return Rivalled([Spelt(w, t, t + 20, [probability]) for w, t in zip(cycle(text.split()), times)], [])

    def drifts_in_long_passages(task):
        lengths = [len(heard.level) for heard in task.passages]
        return [said(long, probability, n) if n > 800 else said(short, 1.0, n) for n in lengths]

    soundfile.write(tmp_path / "long.wav", read_audio(DEMO / "demo.opus")[7 * RATE : 19 * RATE], RATE)
    monkeypatch.setattr(Decoding, "run", drifts_in_long_passages)
    text = transcribe(tmp_path / "long.wav", tiny).text
    assert set(text.split()) == set((short if is_replaced else long).split())


def test_a_passage_that_is_dropped_whole_is_heard_again_in_pieces(tiny, tmp_path, monkeypatch):
    def drops_long_passages(task):
        sure = Rivalled([Spelt("Yes.", 20, 30, [0.9])], [])
        return [sure if 150 < len(heard.level) <= 800 else Rivalled([], []) for heard in task.passages]

    soundfile.write(tmp_path / "long.wav", read_audio(DEMO / "demo.opus")[7 * RATE : 19 * RATE], RATE)
    monkeypatch.setattr(Decoding, "run", drops_long_passages)
    assert transcribe(tmp_path / "long.wav", tiny, ["transducer.rehearings=0"]).words == []
    starts = [word.start for word in transcribe(tmp_path / "long.wav", tiny, ["transducer.rehearings=1"]).words]
    assert len(starts) >= 2 and starts[0] < 1 and starts[1] > 3


def test_a_new_speaker_begins_a_sentence_if_one_begins_near():
    words = [Spelt(text, 30 * n, 30 * n + 10, [1.0]) for n, text in enumerate(["Is", "it?", "Yes", "it", "is", "so"])]
    assert [place_of(95, words, True), place_of(95, words, False), place_of(160, words, True)] == [2, 3, 5]


def test_turns_share_out_the_words_and_times_keep_their_order(tiny, clip):
    def divided(_, __):
        return [Segment(start, end, "speech") for start, end in [(0, 2.03), (2.03, 5.5), (5.5, 8)]]

    parts = transcribe(clip, tiny, plugins=Plugins(divided))
    assert parts.text == transcribe(clip, tiny).text and all(turn.words for turn in parts.utterances)
    words = [word for turn in parts.utterances for word in turn.words]
    times = [time for word in words for time in (word.start, round(word.end, 2))]
    assert times == sorted(times) and times[0] >= 0 and times[-1] <= 8
    assert all(0 < word.confidence < 1 for word in words)


def test_a_language_model_scores_the_spoken_form(tiny, clip, tmp_path):
    (tmp_path / "text.txt").write_text("the seven at the\n")
    lm.save(model := lm.train(tmp_path / "text.txt", lm.Training(order=2)), tmp_path / "text.arpa")
    settings = {"rescoring.method": "nbest", "models.rescoring": tmp_path / "text.arpa"}
    rescored = transcribe(clip, tiny, settings | {"rescoring.weights.rescoring": 20}, keep_lists=True)
    listed = lists_of(rescored.utterances[0].pieces)[0]
    texts = [" ".join([*(listed.tokens[n].text for n in tokens), *listed.after]) for tokens in listed.hypotheses]
    expected = np.log(10) * lm.sentence_scorer(model)([spoken(text).split() for text in texts])
    assert len(texts) > 1 and not " ".join(texts).islower() and listed.scores["rescoring"] == pytest.approx(expected)
    assert rescored.text != transcribe(clip, tiny).text


def test_a_listed_word_is_spelt_although_no_detour_had_it(tiny, clip, tmp_path):
    (tmp_path / "words.txt").write_text("qzx\n")
    listed = {"models.words": tmp_path / "words.txt", "transducer.listed_beam": 60, "transducer.listed_bonus": 100}
    plain = lists_of(transcribe(clip, tiny, keep_lists=True).utterances[0].pieces)
    assert "qzx" not in " ".join(token.text for nbest in plain for token in nbest.tokens)
    assert "qzx" in transcribe(clip, tiny, listed).text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [np.zeros(3 * RATE), np.full(320, 0.1)], ids=["zeros", "20 ms"])
def test_nothing_is_heard_in_nothing(tiny, tmp_path, samples):
    soundfile.write(tmp_path / "empty.wav", samples, RATE)
    assert transcribe(tmp_path / "empty.wav", tiny).words == []


def test_it_freezes_with_its_model(tiny, clip, tmp_path):
    freeze(tiny, tmp_path / "frozen", probe=clip)
    assert verify(tmp_path / "frozen").ok
    assert load_system(tmp_path / "frozen").transducer.folder.is_relative_to(tmp_path)


def test_a_model_of_the_other_kind_is_refused(tiny_transducer, tiny_parakeet, clip):
    with pytest.raises(InputError, match="--system neural runs CTC"):
        transcribe(clip, "transducer", {"transducer.folder": tiny_parakeet[1], "segment": False})
    settings = {"neural.folder": tiny_transducer[1], "neural.precision": "float32", "segment": False}
    with pytest.raises(InputError, match="use --system transducer"):
        transcribe(clip, "neural", settings)


@pytest.mark.parametrize("change", [{"durations": [0, -1]}, {"durations": [0, 1]}, {"num_decoder_layers": 3}])
def test_a_configuration_that_does_not_fit_the_weights_is_refused(tiny_transducer, tmp_path, change):
    config = shutil.copytree(tiny_transducer[1], tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=r"not a whole model|has the shape"):
        Decoder(config.parent)


def test_words_begin_and_end_where_the_sound_does():
    power = np.full(400, 1e-8)
    power[100:170] = power[280:330] = 1e-2
    words = [Spelt("good", 96, 104, [1.0]), Spelt("evening.", 136, 152, [1.0, 1.0]), Spelt("News", 288, 312, [1.0])]
    good, evening, news = timed(Rivalled(words, []), 1000, power).words
    assert [good.start, evening.end, news.start, news.end] == pytest.approx([11.0, 11.7, 12.8, 13.3], abs=0.04)
    assert good.end == evening.start
    assert timed(Rivalled([], []), 0, power).words == []
