import math

import numpy as np
import pytest

from recipes.models.pronouncing import Dictionary, pronunciations
from recognizer.words import letter_to_sound
from recognizer.words.lexicon import format_lexicon, phones_in, read_lexicon
from scoring.files import InputError

PHONES = ("+NSN+", "+SPN+", "AH", "EH", "IY", "L", "M", "SIL", "T")
CLEAN = "let L EH T\nme M IY\nme(2) 0.5 M AH\n"
EXPECTED = {"let": {(5, 3, 8): 0.0}, "me": {(6, 4): 0.0, (6, 2): math.log(0.5)}}


def written(tmp_path, text, name="lexicon.txt"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n").replace(" ", "\t"),
        ";;; a comment\nLET  L EH1 T # the verb\nME  M IY1\nME(1) 0,5 M AH0",
        CLEAN.lower().replace("(2)", ""),
    ],
)
def test_a_lexicon_as_people_save_it(tmp_path, text):
    assert read_lexicon(written(tmp_path, text), PHONES) == EXPECTED


def test_a_lexicon_survives_being_written(tmp_path):
    assert read_lexicon(written(tmp_path, format_lexicon(EXPECTED, PHONES)), PHONES) == EXPECTED


def test_phones_that_differ_in_case_or_tone_stay_apart(tmp_path):
    path = written(tmp_path, "ma m a1\nsha S a2\nsa s AH0\n")
    assert phones_in(path) == ["AH", "S", "a1", "a2", "m", "s"]
    assert read_lexicon(path, phones_in(path)) == {"ma": {(4, 2): 0}, "sha": {(1, 3): 0}, "sa": {(5, 0): 0}}


def test_every_unknown_phone_is_named_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"(?s)txt:1: .*'ZZ'.*txt:3: .*'Q'"):
        read_lexicon(written(tmp_path, "a ZZ\nme M IY\nb Q\n"), PHONES)
    with pytest.raises(InputError, match=r"txt:1: .*probability"):
        read_lexicon(written(tmp_path, "me 7 M IY\n"), PHONES)


def test_compounds_marks_and_added_words_are_pronounced(tmp_path):
    dictionary = Dictionary(written(tmp_path, CLEAN), written(tmp_path, "Tell T EH L\nme\n", "words.txt"), PHONES)
    found, guessed = pronunciations(dictionary, ["let_me", "tell-me", "{breath}", "%uh", "te-", "met", "42"])
    assert set(found["let_me"]) == {(5, 3, 8, 6, 4), (5, 3, 8, 6, 2), (5, 3, 6, 4)}
    assert (8, 3, 5, 6, 4) in found["tell-me"]
    assert [found[mark] for mark in ("{breath}", "%uh", "te-")] == [{(0,): 0.0}, {(1,): 0.0}, {(1,): 0.0}]
    assert list(guessed) == ["met"]
    assert "42" not in found


def test_letter_to_sound_learns_rules_that_depend_on_context():
    def spoken(word):
        """`x` is two phones, `h` is silent, and `c` is soft before `e`."""
        sounds = {"a": [0], "e": [1], "k": [2], "s": [3], "t": [4], "x": [2, 3], "h": []}
        return tuple(
            p
            for letter, after in zip(word, word[1:] + " ", strict=True)
            for p in sounds.get(letter, [2 + (after == "e")])
        )

    rng = np.random.default_rng(0)
    words = sorted(
        {
            "".join(rng.choice(list("cckstxh")) + rng.choice(list("ae")) for _ in range(rng.integers(2, 6)))
            for _ in range(2000)
        }
    )
    model = letter_to_sound.learn({word: {spoken(word): 0.0} for word in words[::2]}, 5)
    assert (
        np.mean(
            [
                found == spoken(w)
                for w, found in zip(words[1::2], letter_to_sound.pronounce(model, words[1::2]), strict=True)
            ]
        )
        > 0.97
    )
    assert list(letter_to_sound.pronounce(model, ["tacé", "2"])) == [spoken("tace"), ()]


def test_a_word_with_a_decomposed_accent_is_the_language_models_word(tmp_path):
    (tmp_path / "words.txt").write_text("CAFE\u0301 K AE F\n", encoding="utf-8")
    assert read_lexicon(tmp_path / "words.txt", ["AE", "F", "K"]) == {"caf\u00e9": {(2, 0, 1): 0.0}}
