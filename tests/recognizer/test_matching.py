import random

import pytest

from recognizer.words.matching import (
    PARAGRAPH,
    SENTENCE,
    Script,
    find_pieces,
    read_aloud,
    shared_runs,
    with_confidences,
)
from scoring.formats.ctm import Word

EACH = 0.4  # seconds of a word


def words(name, count):
    return [f"{name}{number:03}" for number in range(count)]


def heard(said):
    """None is a word's worth of silence."""
    return [Word("a", "1", EACH * place, EACH, word) for place, word in enumerate(said) if word]


def stretches(paragraphs, said, shown=None):
    """The text of each piece, with its start and end in words' worth of time."""
    text = [word for paragraph in paragraphs for word in paragraph]
    breaks = [0 if place else PARAGRAPH for paragraph in paragraphs for place in range(len(paragraph))]
    pieces = find_pieces(Script(text, breaks, 0.0, EACH * len(said), shown), heard(said))
    return [(text[p.first : p.places.stop], round(p.start / EACH), round(p.end / EACH)) for p in pieces]


A, B, HARD, OTHER = words("a", 10), words("b", 10), words("h", 30), words("x", 30)


@pytest.mark.parametrize("mistaken", [OTHER, [*OTHER[:10], *[None] * 20]], ids=["wrong", "mostly deleted"])
def test_a_turn_that_the_recogniser_got_wrong_is_kept(mistaken):
    assert stretches([A, HARD, B], A + mistaken + B) == [(A + HARD + B, 0, 50)]


def test_speech_without_text_is_passed_over_and_wrong_words_stay_with_their_paragraph():
    said = [*A[:8], "y000", "y001", *OTHER, "y002", *B[1:]]
    assert stretches([A, B], said) == [(A, 0, 10), (B, 40, 50)]


def test_a_stretch_ends_where_its_last_words_were_heard_although_some_before_them_were_not():
    ending = ["in", "the", "little", "workshop", "erected"]
    assert stretches([A + ending, B], [*A, "workshops", "erected", *OTHER, *B]) == [(A + ending, 0, 12), (B, 42, 52)]


def test_text_without_speech_is_left_out():
    assert stretches([words("t", 5), A, HARD, B], OTHER[:5] + A + B) == [(A, 5, 15), (B, 15, 25)]


def test_a_hard_caption_amid_speech_without_text_is_put_where_the_lag_says():
    said, caption = A + OTHER + words("y", 8) + OTHER + B, HARD[:8]
    shown = [4 + EACH * (place + 0.5) for place in (*range(10), *range(40, 48), *range(78, 88))]
    assert stretches([A, caption, B], said, shown) == [(A, 0, 10), (caption, 40, 48), (B, 78, 88)]


@pytest.mark.parametrize(("blank", "expected"), [(3, [(A, 0, 10), (B, 13, 23)]), (0, [(A + B, 0, 23)])])
def test_a_few_words_under_a_blank_screen_are_a_lost_caption(blank, expected):
    shown = [4 + EACH * (place + 0.5) for place in (*range(10), *range(10 + blank, 20 + blank))]
    assert stretches([A, B], [*A[:9], "y000", *OTHER[:3], *B], shown) == expected


def test_a_phrase_that_two_texts_share_by_chance_is_no_anchor():
    assert stretches([HARD * 6], [*OTHER * 6, *HARD[:3], *OTHER * 6]) == []


def test_an_hour_that_repeats_itself_is_matched_in_order_and_in_short_pieces():
    text = words("a", 20) * 100
    said = [word for place, word in enumerate(text) for word in ([None, word] if place % 20 == 0 else [word])]
    pieces = find_pieces(Script(text, [SENTENCE] * len(text), 0.0, EACH * len(said)), heard(said))
    assert [start for piece in pieces for start in piece.times[:, 0]] == [word.start for word in heard(said)]
    assert max(piece.end - piece.start for piece in pieces) < 20


def test_runs_and_pieces_of_random_texts_are_true_and_in_order():
    rng = random.Random(0)
    for _ in range(300):
        text, said = (rng.choices(["aaaa", "bb", "cccccc"], k=rng.randrange(low, 60)) for low in (1, 0))
        reached = 0, 0
        for word, place, length in shared_runs(text, said):
            assert length and word >= reached[0] and place >= reached[1]
            assert text[word : word + length] == said[place : place + length]
            reached = word + length, place + length
        breaks, shown = rng.choices([0, 0, SENTENCE, PARAGRAPH], k=len(text)), [EACH * n for n in range(len(text))]
        pieces = find_pieces(Script(text, breaks, 0.0, 25.0, rng.choice([None, shown])), heard(said))
        times = [0, *(time for piece in pieces for time in (piece.start, piece.end)), 25]
        places = [place for piece in pieces for place in piece.places]
        assert times == sorted(times) and places == sorted(set(places))


def test_a_word_that_was_not_recognised_has_a_low_confidence_and_a_wrong_text_has_none():
    aligned = dict(enumerate(heard(A)))
    confidences = [word.confidence for word in with_confidences(aligned, heard([*A[:5], "x", *A[6:]]), 10).values()]
    assert confidences[0] > 0.99 > confidences[4] > 0.5 > confidences[5]
    assert with_confidences(aligned, heard([*OTHER[:9], A[9]]), 10) == {}


def test_only_digits_are_read_aloud():
    said = read_aloud(["dr", "[noise]", "1931", "[cough]", "$5", "million"])
    assert [" ".join(words) for words in said[:4]] == ["dr", "[noise]", "nineteen thirty one", "[cough]"]
    assert said[4] + said[5] == ["five", "million", "dollars"]
