import json

import pytest

import hub4
from recipes.hypotheses import read_lists, write_graphs, write_lists
from recipes.pipeline import transcribe
from recipes.systems import load_system
from recipes.transcripts import lists_of
from recipes.tuning.tune import tune
from recognizer.outside.plugged import REGISTERED
from scoring.files import InputError

LIST = {"before": [], "after": [], "tokens": [["rain", 0.1, 0.5, 0.9, -1]], "hypotheses": [[0], []], "scores": {}}


def saved(folder, **changes):
    segment = {"start": 0, "end": 2, "kind": "speech"}
    turn = {"recording": "call", "channel": "1", "segment": segment, "condition": "", "lists": [LIST | changes]}
    (folder / "lists.jsonl").write_text(f'{{"kind": "hub4 N-best lists", "format": 1}}\n{json.dumps(turn)}\n')
    return folder / "lists.jsonl"


def test_written_lists_read_back_and_can_be_tuned_on(small_corpus, small_system, tmp_path):
    heard = transcribe(small_corpus / "call.wav", small_system, ["adaptation.mllr=false"], keep_lists=True)
    write_lists(tmp_path / "lists.jsonl", heard)
    for then, now in zip(heard.utterances, read_lists(tmp_path / "lists.jsonl"), strict=True):
        assert then.segment == now.segment
        assert [one.tokens for one in lists_of(then.pieces)] == [one.tokens for one in lists_of(now.pieces)]
    tuned = tune(small_corpus, tmp_path / "tuned", small_system, nbest=tmp_path / "lists.jsonl")
    assert tuned.results["after"].total.correct >= 0.8 * len(heard.words) > 0
    assert list(tuned.results)[-1] == "N-best oracle"  # a file of lists has no graphs


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hypotheses": [[1]]}, "names a token that is not there"),
        ({"hypotheses": [[-1]]}, "greater than or equal to 0"),
        ({"scores": {"acoustic": [0]}}, "one score for each hypothesis"),
        ({"scores": {"acoustic": [0, float("nan")]}}, "finite number"),
        ({"tokens": [["rain", 0.5, 0.1, 0.9, -1]]}, "times are impossible"),
        ({"tokens": [[7, 0.1, 0.5, 0.9, -1]]}, "valid string"),
    ],
)
def test_a_damaged_list_is_named_with_its_line(tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"lists.jsonl:2: not an N-best list .*{message}"):
        read_lists(saved(tmp_path, **changes))


def test_tuning_names_the_scores_that_the_lists_lack(small_corpus, small_system, tmp_path):
    lists = saved(tmp_path, scores={name: [0, 0] for name in ("acoustic", "first_pass", "fillers", "words")})
    with pytest.raises(InputError, match="the lists have no scores for rescoring"):
        tune(small_corpus, tmp_path / "tuned", small_system, nbest=lists)


def test_a_system_of_plain_words_says_that_it_has_no_lists_or_graphs(small_corpus, tmp_path, caplog, request):
    system = hub4.register("plain", lambda samples: [hub4.TimedWord("rain", 0.0, 0.5)])
    request.addfinalizer(REGISTERED.clear)
    with pytest.raises(InputError, match="gives no N-best lists"):
        tune(small_corpus, tmp_path / "tuned", system, {"turns": "given"})
    transcript = transcribe(small_corpus / "call.wav", system, {"segment": False}, keep_lists=True)
    write_lists(tmp_path / "lists.jsonl", transcript)
    write_graphs(tmp_path / "graphs", transcript, load_system(system))
    assert "gave no N-best lists" in caplog.text and "gave no word graphs" in caplog.text
