import csv
import json
import re
from dataclasses import replace

import pytest

import scoring
from scoring.diagnostics import Knowledge, analyse, as_text, write_files
from scoring.diagnostics.findings import findings
from tests.scoring.diagnostics.invented import invent


def planted(phones, seconds, dice):
    """Most short words are deleted and most P's are heard as B, among a few errors that follow no rule."""
    if seconds <= 0.18 and dice.random() < 0.8:
        return []
    if "P" in phones and dice.random() < 0.8:
        return ["B" if phone == "P" else phone for phone in phones]
    return dice.choices([phones, [], [*phones[:-1], "ER"]], [95, 2, 3])[0]


@pytest.fixture(scope="module")
def show():
    return invent(planted)


@pytest.fixture(scope="module")
def diagnosis(show):
    return show.diagnose()


def test_the_deletion_tree_finds_the_planted_duration(diagnosis):
    tree = diagnosis.trees[1]
    assert tree.factors[0][0] == "duration"
    assert tree.root.branches[0].test == "duration ≤ 0.18 s"
    assert tree.root.branches[0].rate == pytest.approx(0.8, abs=0.05)
    assert tree.accuracy > tree.base_rate + 0.08


def test_the_substitution_tree_finds_the_planted_phone(diagnosis):
    tree = diagnosis.trees[0]
    assert (tree.factors[0][0], tree.root.branches[0].test) == ("has P", "has P")
    assert tree.accuracy > tree.base_rate + 0.04
    assert tree.auc > 0.85
    assert "Most often substituted: has P" in as_text(diagnosis)


def test_the_matrices_find_the_planted_phone(show, diagnosis):
    planted_times = sum(phone.text == "B" for phone in show.heard.phones)
    assert diagnosis.confusions["phone"].commonest(1)[0][:3] == ("P", "B", planted_times)
    assert diagnosis.confusions["voicing"].commonest(1)[0][:2] == ("voiceless", "voiced")
    for matrix in diagnosis.confusions.values():
        assert matrix.counts[:-1].sum() == len(show.said.phones)
        assert matrix.counts[:, :-1].sum() == len(show.heard.phones)


def test_errors_that_follow_no_rule_have_no_factors():
    diagnosis = invent().diagnose()
    for tree in diagnosis.trees[:3]:
        assert (tree.factors, tree.auc) == ([], pytest.approx(0.5, abs=0.02))
        assert tree.accuracy == pytest.approx(tree.base_rate, abs=0.01)
    assert diagnosis.trees[3].root is None  # nothing was inserted
    assert diagnosis.full_trees[0].factors[0][0] in ("phones substituted", "feature distance")


def test_with_exact_times_the_counts_are_those_of_sclites_time_mediated_alignment(show, diagnosis):
    expected = scoring.score(show.said.words, show.heard.words, by_time=True).total
    found = diagnosis.word_total
    assert found.words == expected.words
    assert (found.substituted, found.deleted, found.inserted) == (expected.substituted, expected.deleted, 0)


def test_the_files_hold_every_word_and_phone(show, diagnosis, tmp_path):
    write_files(tmp_path, diagnosis)
    words, phones = (list(csv.DictReader((tmp_path / name).open())) for name in ("words.csv", "phones.csv"))
    assert [row["ref_word"] for row in words] == [word.text for word in show.said.words]
    assert [row["hyp_phone"] for row in phones if row["hyp_phone"]] == [phone.text for phone in show.heard.phones]
    assert sum(int(row["phones_wrong"]) for row in words) == sum(row["error"] != "C" for row in phones)
    assert sum(int(row["feature_distance"]) for row in words) == sum(int(row["feature_distance"]) for row in phones)
    summary = json.loads((tmp_path / "diagnosis.json").read_text())
    named = {column for columns in summary["empty"].values() for column in columns}
    empty = {name.removeprefix("ref_").removeprefix("hyp_") for name in words[0] if not any(r[name] for r in words)}
    assert named == empty >= {"energy", "mrate", "stress_max", "dialect"}


def test_unknown_words_are_called_unknown_and_hesitations_are_not_rare():
    def deaf_to_sh(phones, seconds, dice):
        return [*phones[:-1], "ER"] if phones[0] == "SH" and phones[1] != "AA" else phones

    show = invent(deaf_to_sh, seconds=400)
    hesitation = show.said.words[0].text

    def hesitant(words):
        return [word._replace(text="uh") if word.text == hesitation else word for word in words]

    said, heard = (side._replace(words=hesitant(side.words)) for side in (show.said, show.heard))
    turns = [replace(turn, text=re.sub(rf"\b{hesitation}\b", "uh", turn.text)) for turn in show.turns]
    known = {word.text for word in show.said.words if not re.match("sh(?!aa)", word.text)}
    knowledge = Knowledge(frequency=lambda word: 50.0 * len(word) if word in known else 0.000339, vocabulary=known)
    diagnosis = analyse(scoring.score(turns, heard.words), said, heard, knowledge=knowledge)
    assert diagnosis.trees[0].root.branches[0].test == "unknown word"
    assert diagnosis.factors["Frequency (per million words)"][0].name == "unknown"
    assert {(row.ref.kind, row.ref.frequency > 1000) for row in diagnosis.words if row.ref.word == "uh"} == {
        ("hesitation", True)
    }
    text = as_text(diagnosis)
    assert text.splitlines()[1].startswith("- Words unknown to the language model are missed 100% of the time")
    assert "Rare words" not in text and "0.000339" not in text and re.search("^mrate +syllables a second", text, re.M)


def test_errors_that_fall_by_chance_give_no_finding():
    assert "not clearly harder" in " ".join(findings(invent(seconds=400).diagnose()))
