"""The speaker-attributed word error, on small cases and beside MeetEval."""

import random
from itertools import permutations

import pytest

from scoring.alignment.align import Pair, align
from scoring.alignment.rules import Rules
from scoring.files import InputError
from scoring.formats.stm import IGNORE, Turn, format_stm
from scoring.results import count
from scoring.speakers.cpwer import cp_word_errors


def said(speaker, start, text, recording="show"):
    return Turn(recording, "1", speaker, start, start + 1, text=text)


def test_overlapping_talk_is_no_error_and_the_wrong_speaker_is():
    reference = [said("ann", 0, "good evening"), said("bob", 0.5, "hello (uh) ann"), said("ann", 3, "the news")]
    hypothesis = [said("y", 3, "the news"), said("x", 0, "hello ann"), said("y", 0.2, "good evening")]
    assert cp_word_errors(reference, hypothesis).total.errors == 0
    result = cp_word_errors(reference, [said("z", 3, "the news"), *hypothesis[1:]])
    assert {name: counts.errors for name, counts in result.by_speaker.items()} == {"ann": 2, "bob": 0, "(z)": 2}
    assert result.turns[0].id == "show: ann as y"


def test_ignored_time_is_left_out_and_a_missing_recording_is_deleted():
    reference = [said("ann", 0, "yes"), said("advert", 1, IGNORE), said("ann", 0, "no", "lost")]
    result = cp_word_errors(reference, [said("x", 0, "yes"), said("x", 1, "buy now")])
    assert (result.total.words, result.total.errors, result.missing) == (2, 1, ["lost"])
    with pytest.raises(InputError, match="no recording 'other'"):
        cp_word_errors(reference, [said("x", 0, "yes", "other")])


@pytest.mark.parametrize("characters", [None, "all"])
def test_with_marks_no_match_has_fewer_errors(characters):
    chance, rules = random.Random(1), Rules(characters=characters, unit_costs=True)
    words = ["ab", "b", "abc", "c", "(b)", "ab-", "{ ab c / b / @ }"]
    for _ in range(25):
        sides = [[" ".join(chance.choices(words, k=chance.randint(1, 4))) for _ in range(3)] for _ in range(2)]
        matches = [list(map(Pair, sides[0], order, strict=True)) for order in permutations(sides[1])]
        fewest = min(count(align(pairs, rules)).errors for pairs in matches)
        turns = ([said(str(n), n, text) for n, text in enumerate(side)] for side in sides)
        assert cp_word_errors(*turns, rules).total.errors == fewest


def test_random_meetings_get_meetevals_errors(file):
    meeteval = pytest.importorskip("meeteval")
    chance = random.Random(5)

    def meetings(names):
        for number in range(60):
            speakers = names[: chance.randint(1, len(names))]
            for start in chance.sample(range(100), chance.randint(1, 8)):
                words = chance.choices("abcdef", k=chance.randint(1, 8))
                yield said(chance.choice(speakers), start, " ".join(words), f"m{number}")

    reference, hypothesis = list(meetings("ABCD")), list(meetings("VWXYZ"))
    theirs = meeteval.wer.cpwer(file("ref.stm", format_stm(reference)), file("hyp.stm", format_stm(hypothesis)))
    ours = cp_word_errors(reference, hypothesis).by_recording
    assert {name: (counts.errors, counts.words) for name, counts in ours.items()} == {
        name: (rate.errors, rate.length) for name, rate in theirs.items()
    }
