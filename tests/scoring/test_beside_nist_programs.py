"""Seeded random systems, scored by us and by csrfilt, sclite, sc_stats and rover."""

import json
import random
import re
import subprocess
import sys

import pytest

import scoring
from scoring.formats.ctm import Word, format_ctm
from scoring.formats.sgml import Run, format_sgml, parse_sgml
from scoring.formats.stm import IGNORE, Turn, format_stm, read_stm
from scoring.rover import combine, format_rover
from scoring.significance.mapsswe import segments
from scoring.text.mapping import ENGLISH

SAID = ["the", "vote", "was", "close", "it's", "it", "is", "can't", "colour", "well-known", "uh", "(the)", "clo-"]
HEARD = [*SAID[:-2], "um", "color", "known", "cannot", "he'd"]


def reference(seed):
    chance, turns = random.Random(seed), []
    for recording in ("one", "two"):
        for n in range(40):
            words = [chance.choice([*SAID, "{ a / the / @ }"][: 13 + seed % 2]) for _ in range(chance.randint(1, 9))]
            text = IGNORE if chance.random() < 0.05 else " ".join(words)
            turns.append(Turn(recording, "1", f"s{chance.randrange(12)}", 5 * n, 5 * n + 4.5, ("o", f"f{n % 3}"), text))
    return turns


def recognised(turns, seed, rate, others=HEARD, sure=False):
    """The reference's plain words with errors. Times are so coarse that midpoints fall on the ends of turns."""
    chance, words = random.Random(seed), []
    for turn in turns:
        said = [word for word in turn.text.split() if word[0].isalpha() and word[-1].isalpha() and word != IGNORE]
        fates = [
            chance.choice(([], [word, other], [other])) if chance.random() < rate else [word]
            for word in said
            for other in [chance.choice(others)]
        ]
        heard = [word for fate in fates for word in fate] + [chance.choice(others)] * (chance.random() < rate)
        step = round((turn.end - turn.start + 0.4) / max(len(heard), 1) - 0.005, 2)
        for n, text in enumerate(heard):
            confidence = round(chance.random(), 2) if sure else None
            words.append(Word(turn.recording, turn.channel, round(turn.start + n * step, 2), step, text, confidence))
    return words


@pytest.mark.parametrize("seed", range(4))
def test_score_with_our_english_rules_equals_csrfilt_then_sclite(nist, file, seed):
    turns = reference(seed)
    words = recognised(turns, seed, 0.3, sure=seed > 1)
    said, heard = (
        file(kind, nist("csrfilt.sh", "-i", kind, "-t", role, "-dh", ENGLISH, input=text))
        for kind, role, text in (("stm", "ref", format_stm(turns)), ("ctm", "hyp", format_ctm(words)))
    )
    (theirs,) = parse_sgml(nist("sclite", "-r", said, "stm", "-h", heard, "ctm", "-F", "-D", "-o", "sgml", "stdout"))
    ours = scoring.score(turns, words, "english")
    assert [turn[7:10] for turn in ours.turns] == [turn[7:10] for turn in theirs.result.turns]
    assert ours.by_label == theirs.result.by_label


def test_a_midpoint_on_the_very_end_of_a_turn_goes_where_sclite_puts_it(nist, file):
    chance, turns, words = random.Random(0), [], []
    for n in range(200):
        words.append(Word(f"r{n:03}", "1", round(chance.uniform(1, 2000), 2), chance.randint(1, 30) / 50, "a"))
        end = round(words[-1].start + words[-1].duration / 2, 2)
        turns += [Turn(f"r{n:03}", "1", "s", 0, end, (), "a"), Turn(f"r{n:03}", "1", "s", end, 3000, (), "b")]
    said, heard = file("r.stm", format_stm(turns)), file("h.ctm", format_ctm(words))
    (theirs,) = parse_sgml(nist("sclite", "-r", said, "stm", "-h", heard, "ctm", "-o", "sgml", "stdout"))
    assert [turn.edits for turn in scoring.score(said, heard).turns] == [turn.edits for turn in theirs.result.turns]


def test_the_corpus_scores_as_with_nists_tools(nist, shared, file):
    path = shared / "corpus/dev/reference.stm"
    others = ["the", "uh", "(and)", "th-", "-ing", "don't", "Mr", "good-bye", "today", "{a}", "so/so", "--", "OK"]
    heard = file("hyp.ctm", format_ctm(recognised(read_stm(path).turns, 1, 0.3, others)))
    theirs = json.loads(subprocess.check_output([sys.executable, shared / "tools/nist-score", path, heard, "--json"]))
    result = scoring.score(path, heard, shared / "corpus/english.glm", normalise=False)
    ours = {
        name: {"words": c.words, "errors": c.errors} for name, c in {**result.by_label, "all": result.total}.items()
    }
    assert theirs == {name: ours[name] for name in theirs}


@pytest.mark.parametrize("seed", range(6))
def test_significance_equals_sc_stats(nist, tmp_path, seed):
    turns = reference(seed)
    first, second = (scoring.score(turns, recognised(turns, seed + n, 0.1 + n / 30), name=f"s{n}") for n in (1, 2))
    sgml = format_sgml([Run(first), Run(second)])
    nist("sc_stats", "-p", "-t", "std4", "-u", "-n", "all", input=sgml, cwd=tmp_path)
    theirs = re.findall(r"(?:~|s[12]) +<?(\d\.\d+)", (tmp_path / "all.stats.unified").read_text())
    assert [outcome.p for outcome in scoring.compare(first, second).values()] == pytest.approx(
        list(map(float, theirs)), abs=0.009
    )
    nist("sc_stats", "-p", "-t", "mapsswe", "-v", "-n", "one", input=sgml, cwd=tmp_path)
    report, outcome = (tmp_path / "one.stats.mapsswe").read_text(), scoring.mapsswe(first, second)
    assert f"(# segs: {outcome.samples})" in report
    assert f"(Z Stat: {outcome.statistic:.3f})" in report
    totals = [str(sum(column)) for column in zip(*segments(first, second), strict=True)]
    assert re.search(r"Totals(.*)", report)[1].split() == totals


@pytest.mark.parametrize("method", ["meth1", "avgconf", "maxconf"])
@pytest.mark.parametrize(("systems", "by_time"), [(2, False), (3, False), (4, False), (3, True)])
def test_rover_picks_the_words_that_nists_does(nist, file, tmp_path, method, systems, by_time):
    turns = [Turn("one", "1", "s", 2 * turn.start, 2 * turn.start + 4, (), turn.text) for turn in reference(0)[:40]]
    turns.append(Turn("one", "1", "s", 500, 504, (), "the end of the talk"))
    paths = [file(f"{n}.ctm", format_ctm(recognised(turns, n, 0.3, sure=True))) for n in range(systems)]
    inputs = [word for path in paths for word in ("-h", path, "ctm")]
    nist("rover", *inputs, "-o", tmp_path / "out", "-m", method, "-a", 0.4, "-c", 0.6, *["-T"] * by_time)
    ours = format_rover(combine(paths, method, alpha=0.4, null_confidence=0.6, by_time=by_time)).splitlines()
    theirs = (tmp_path / "out").read_text().splitlines()
    assert [line.split()[4:] for line in ours] == [line.split()[4:] for line in theirs]
    latest = 0
    for our_line, their_line in zip(ours, theirs, strict=True):
        start = float(their_line.split()[2])
        latest = max(latest, start)
        assert our_line == their_line if start == latest else float(our_line.split()[2]) == latest
