import csv

import numpy as np
import pytest

import scoring
from scoring.diagnostics import Knowledge, Times, analyse, write_files
from scoring.diagnostics.acoustics import energy, envelopes, mrate
from scoring.diagnostics.phone_sets import spelled
from scoring.files import InputError
from scoring.formats.stm import Turn, parse_stm
from tests.scoring.diagnostics.invented import timed


def diagnose(text, said, heard, knowledge=None, glm=None):
    reference = parse_stm(text) if "\n" in text else [Turn("a", "1", "ann", 0, 10, (), text)]
    return analyse(scoring.score(reference, heard.words, glm, normalise=False), said, heard, glm, knowledge)


def steps(rows):
    return [(row.ref and row.ref[0], row.hyp and row.hyp[0], row.score.error) for row in rows]


def test_the_example_in_table_1_of_the_paper():
    said = timed("5.70 5.90 one W AH N", "5.90 6.10 ought AO T", "6.10 6.43 either IY DH ER", "6.43 6.6 to T AH")
    heard = timed("5.70 5.90 one W AH N", "5.90 6.45 auditor AO D IH T ER", "6.45 6.6 to T AH")
    found = diagnose("one ought either to", said, heard)
    assert steps(found.words)[1:3] == [("ought", None, "D"), ("either", "auditor", "S")]
    assert "".join(row.score.error for row in found.phones) == "CCCCSSSCCC"
    either = found.words[2]
    assert (either.ref.structure, either.hyp.structure, either.hyp.syllables) == ("V.CV", "V.CV.CV", 3)
    assert (either.score.phones_correct, either.score.phones_substituted) == (1, 2)
    assert either.score.feature_distance == 1 + 3  # the height of IY and IH; the manner, place and voicing of DH and T
    assert (either.score.previous_error, either.score.next_error) == ("D", "C")
    assert (either.score.start_offset, either.score.end_offset) == pytest.approx((-0.2, 0.02))
    assert either.turn.syllable_rate == pytest.approx(5 / 0.9)
    assert (found.words[0].ref.pause_before, either.ref.position, either.ref.frequency) == (5.7, 3, 250_000)


@pytest.mark.parametrize("word", ["dog", "cat"])
def test_words_spoken_at_different_times_are_not_paired(word):
    found = diagnose("cat", timed("1 1.3 cat K AE T"), timed(f"5 5.3 {word} K AE T"))
    assert steps(found.words) == [("cat", None, "D"), (None, word, "I")]
    assert found.phone_total.errors == 6


def test_a_right_word_stays_right_when_its_time_is_loose():
    said = timed("1 1.1 a AH", "1.1 1.4 cat K AE T")
    found = diagnose("a cat", said, timed("1.15 1.17 a AH", "1.3 1.5 cat K AE T"))
    assert (found.word_total.errors, found.phone_total.errors) == (0, 0)


def test_a_right_word_stays_right_when_the_reference_puts_it_on_a_hesitation():
    said = timed("1 1.4 have HH AE V", "2.5 2.8 you Y UW")
    found = diagnose("have you", said, timed("2.3 2.5 have HH AE V", "2.5 2.8 you Y UW"))
    assert (found.word_total.errors, found.phone_total.errors) == (0, 0)


def test_marks_and_mapping_rules_cost_nothing():
    said = timed("0 0.4 i'm AY M", "0.4 0.7 well W EH L", "1 1.7 well-known W EH L N OW N", "2 2.3 here HH IY R")
    heard = timed("0 0.2 i AY", "0.2 0.4 am AE M", "1 1.3 well W EH L", "1.3 1.7 known N OW N", "2 2.3 here HH IY R")
    found = diagnose("{ i'm / i am } (well) well-known (he-) { there / here }", said, heard, glm="english")
    assert [(row.ref.word, row.score.error) for row in found.words] == [(word.text, "C") for word in heard.words]
    assert [row.ref.phones for row in found.words[:2]] == ["AY", "M"]
    assert [row.ref.compound for row in found.words] == [False, False, True, True, False]
    assert found.phone_total.errors == 1  # the vowel of `am`


def test_an_empty_hypothesis_is_all_deletions():
    found = diagnose("cat", timed("1 1.3 cat K AE T"), Times([], []))
    assert (found.word_total.deleted, found.phone_total.deleted, found.trees[0].root) == (1, 3, None)


def test_a_turn_without_times_is_named_and_labels_describe_the_speaker():
    stm = ';; CATEGORY "1" "Dialect region" ""\n;; LABEL "south" "" ""\n'
    stm += "a 1 ann 0 2 <south,F2,female> cat\na 1 bob 2 4 <south,F2,male> dog\n"
    found = diagnose(stm, timed("1 1.3 cat K AE T"), timed("1 1.3 cat K AE T"))
    assert "bob-000" in found.sources["Left out"]
    assert [(*row.speaker[:3], row.turn.condition) for row in found.words] == [("ann", "south", "female", "F2")]


def test_phones_of_another_recording_are_refused():
    said = timed("1 1.3 cat K AE T")
    other = said._replace(phones=timed("1 1.3 cat K AE T", recording="b").phones)
    for sides in [(other, said), (said, other)]:
        with pytest.raises(InputError, match="has timed phones"):
            diagnose("cat", *sides)


def test_stress_comes_from_the_pronunciation_that_was_said():
    lexicon = {"record": ["R EH1 K ER0 D", "R IH0 K AO1 R D"], "it": ["IH2 T"]}
    knowledge = Knowledge(pronunciations=lambda word: [spelled(line.split()) for line in lexicon[word]])
    said = timed("0 0.6 record R IH K AO R D", "0.6 0.8 it IH T")
    found = diagnose("record it", said, said, knowledge)
    assert [row.ref.stress for row in found.phones] == [None, 0, None, 1, None, None, 0.5, None]
    record = found.words[0]
    assert (record.ref.stress_max, record.ref.stress_mean, record.score.next_stress_max) == (1, 0.5, 0.5)
    assert (record.ref.structure, record.ref.canonical_structure) == ("CV.CVCC", "CV.CVC")
    assert not any("stress" in reason for reason in found.empty)


def test_words_stay_text_in_a_spreadsheet(tmp_path):
    said = timed("0 1 =1+1 W AH N", "1 2 @sum S AH M", '2 3 a,"b EY')
    write_files(tmp_path, diagnose('a 1 +ann 0 9 =1+1 @sum a,"b\n', said, said._replace(words=said.words[:1])))
    for name in ("words.csv", "phones.csv"):
        rows = list(csv.DictReader((tmp_path / name).open()))
        assert list(dict.fromkeys(row["ref_word"] for row in rows)) == ["'=1+1", "'@sum", 'a,"b']
        assert (rows[0]["hyp_word"], rows[0]["speaker"], rows[0]["turn"]) == ("'=1+1", "'+ann", "'+ann-000")


def test_energy_is_that_of_the_samples_however_they_are_split():
    samples = np.concatenate([np.zeros(16000), 0.1 * np.sin(2 * np.pi * 1000 * np.arange(16000) / 16000)])
    whole = envelopes([samples])
    np.testing.assert_array_equal(whole, envelopes(np.split(samples, [7, 100, 20001])))
    assert energy(whole, 1.1, 1.9) == pytest.approx(10 * np.log10(0.1**2 / 2), abs=0.05)
    assert (energy(whole, 0, 0.9), energy(whole, 5, 6), mrate(whole, 0, 0.9)) == (-100, None, None)
    assert whole[150, 1:].argmax() == 1  # 800 to 1500 Hz


@pytest.mark.parametrize("rate", [2, 4, 6])
def test_mrate_counts_the_bursts_of_a_noise(rate):
    time = np.arange(5 * 16000) / 16000
    samples = 0.1 * np.random.default_rng(0).normal(size=len(time)) * np.sin(np.pi * rate * time) ** 2
    assert mrate(envelopes([samples]), 0, 5) == pytest.approx(rate, abs=0.2)
