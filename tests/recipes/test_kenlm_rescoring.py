"""A KenLM binary model in a whole system."""

import numpy as np
import pytest

from recipes.pipeline import transcribe


def rescored(corpus, system, model):
    settings = ["adaptation.mllr=false", f"models.rescoring={model}"]
    transcript = transcribe(corpus / "call.wav", system, settings, keep_lists=True)
    lists = [nbest for utterance in transcript.utterances for piece in utterance.pieces for nbest in piece.lists]
    return transcript.text, np.concatenate([nbest.scores["rescoring"] for nbest in lists])


@pytest.fixture(scope="module")
def by_arpa(small_corpus, small_system):
    return rescored(small_corpus, small_system, small_system / "news.arpa")


def test_a_binary_model_rescores_as_its_arpa_file_does(kenlm_binary, by_arpa, small_corpus, small_system):
    text, scores = rescored(small_corpus, small_system, kenlm_binary(small_system / "news.arpa"))
    expected_text, expected_scores = by_arpa
    assert len(np.unique(expected_scores)) > 10
    assert scores == pytest.approx(expected_scores, abs=1e-3)
    assert text == expected_text
