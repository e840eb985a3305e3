"""The kernel against a slow twin, against itself in every mode, and against sclite."""

import random
import threading
from functools import cache

import pytest

from scoring.alignment import kernel, network
from scoring.alignment.align import Pair, align
from scoring.alignment.rules import Rules
from scoring.files import InputError
from scoring.formats.marks import tokens
from scoring.nist.sclite import sclite
from scoring.text.mapping import _paths

WORDS = ["a", "b", "c", "ab", "abc", "cab", "a", "b", "(a)", "(c)", "a-", "ab-", "-b", "(c-)", "(-b)"]


def transcript(chance, length, nesting=2):
    def item():
        if nesting and chance.random() < 0.15:
            branches = (
                transcript(chance, chance.randint(0, 2), nesting - 1) or "@" for _ in range(chance.randint(2, 3))
            )
            return f"{{ {' / '.join(branches)} }}"
        return chance.choice(WORDS)

    return " ".join(item() for _ in range(length))


def random_pairs(seed, count, longest, nesting=2):
    chance = random.Random(seed)
    sides = (transcript(chance, chance.randint(0, longest), chance.choice((0, nesting))) for _ in range(2 * count))
    return [Pair(reference, next(sides)) for reference in sides]


def matches(said, heard):
    active = any(word[0] == "-" or word.rstrip(")")[-1] == "-" for word in (said, heard))
    said, heard = said.strip("()"), heard.strip("()")
    for part, whole in ((said, heard), (heard, said)) if active else ():
        if part[0] == "-":
            return whole.endswith(part[1:])
        if part[-1] == "-":
            return whole.startswith(part[:-1])
    return said == heard


def skip_cost(word):
    return 2 if word[0] == "(" else 3


@cache
def cheapest(said, heard):
    if not said or not heard:
        return sum(map(skip_cost, said + heard))
    return min(
        cheapest(said[1:], heard[1:]) + 4 * (not matches(said[0], heard[0])),
        cheapest(said[1:], heard) + skip_cost(said[0]),
        cheapest(said, heard[1:]) + skip_cost(heard[0]),
    )


def test_the_alignment_is_the_cheapest_over_every_pair_of_paths():
    pairs = random_pairs(1, 300, 4)
    for pair, turn in zip(pairs, align(pairs, Rules()), strict=True):
        said, heard = (_paths(tokens(text)) for text in pair[:2])
        assert list(filter(None, turn.reference)) in said
        assert list(filter(None, turn.hypothesis)) in heard
        steps = zip(turn.edits, turn.reference, turn.hypothesis, strict=True)
        cost = sum(4 * (edit == "S") if one and other else skip_cost(one or other) for edit, one, other in steps)
        assert cost == min(cheapest(tuple(one), tuple(other)) for one in said for other in heard)


def test_compiled_interpreted_and_blockwise_runs_agree(monkeypatch):
    pairs = random_pairs(2, 40, 60)
    kernel.compiled()
    whole = align(pairs, Rules())
    monkeypatch.setattr(kernel, "_BLOCK_CELLS", 1)
    assert align(pairs, Rules()) == whole
    monkeypatch.setattr(kernel, "compiled", cache(lambda: kernel.align_all))
    assert align(pairs, Rules()) == whole


def misheard(chance, items, rate):
    """The items with errors, and now and then a long run lost or made up."""
    heard, skipping = [], 0
    for item in items:
        skipping = chance.randint(5, 60) if chance.random() < 0.01 else max(skipping - 1, 0)
        if chance.random() < 0.01:
            heard += chance.choices(items, k=chance.randint(5, 60))
        if not skipping:
            other = chance.choice(items)
            heard += chance.choice(([], [other], [item, other])) if chance.random() < rate else [item]
    return heard


@pytest.mark.parametrize("rules", [Rules(), Rules(unit_costs=True), Rules(optional=False, fragments=False)])
def test_the_band_gives_the_alignment_of_the_whole_table(monkeypatch, rules):
    chance, pairs = random.Random(3), random_pairs(4, 400, 30)
    for _ in range(150):
        marked, words = chance.choice((0, 0.1, 0.5)), chance.choice((2, 50, 5000))
        items = [
            transcript(chance, 1) if chance.random() < marked else f"w{chance.randrange(words)}"
            for _ in range(chance.randint(1, 400))
        ]
        pairs.append(Pair(" ".join(items), " ".join(misheard(chance, items, chance.choice((0, 0.2, 0.9))))))
    kernel.compiled()
    monkeypatch.setattr(kernel, "_BANDED_CELLS", 10**9)
    whole = align(pairs, rules)
    monkeypatch.setattr(kernel, "_BANDED_CELLS", 0)
    assert align(pairs, rules) == whole
    monkeypatch.setattr(kernel, "_BLOCK_CELLS", 1)
    assert align(pairs, rules) == whole
    monkeypatch.setattr(kernel, "compiled", cache(lambda: kernel.align_all))  # Python checks every index
    assert align(pairs[:20], rules) == whole[:20]


def test_the_band_of_a_long_turn_is_narrow(monkeypatch):
    chance, kept, fill = random.Random(6), [], kernel._fill
    said = [f"w{chance.randrange(1000)}" for _ in range(600)]
    heard = [word if chance.random() < 0.8 else "other" for word in said if chance.random() < 0.95]
    monkeypatch.setattr(kernel, "compiled", cache(lambda: kernel.align_all))
    monkeypatch.setattr(kernel, "_fill", lambda *job: kept.append(fill(*job)) or kept[-1])
    align([Pair(" ".join(said), " ".join(heard))], Rules())
    assert sum(kept) < len(said) * len(heard) / 20


def test_a_turn_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(network, "MAX_CELLS", 8)
    with pytest.raises(InputError, match="hyp, turn long: 3 by 3 words is past the limit"):
        align([Pair("a", "a", "short"), Pair("a b c", "a b c", "long")], Rules(), "hyp")


def test_a_long_job_runs_beside_the_thread_that_hears_ctrl_c(monkeypatch):
    threads = []

    def noted(*job):
        threads.append(threading.current_thread())
        kernel.align_all(*job)

    monkeypatch.setattr(kernel, "compiled", cache(lambda: noted))
    monkeypatch.setattr(kernel, "_FEW_CELLS", 0)
    monkeypatch.setattr(kernel, "_MANY_CELLS", 0)
    assert align([Pair("rain today", "today again")], Rules())[0].edits == "DCI"
    assert len(threads) == 1 and threads[0] is not threading.main_thread()


@pytest.mark.parametrize(
    ("count", "longest", "flags"),
    [(10_000, 12, "-F -D"), (1000, 12, ""), (30, 300, "-F -D -l 100"), (1000, 6, "-c DH -s")],
)
def test_random_pairs_get_sclites_alignments_and_reports(nist, file, capfd, count, longest, flags):
    pairs = random_pairs(count, count, longest, nesting=1 if "-c" in flags else 2)
    said, heard = (
        file(name, "".join(f"{pair[side]} (s{n % 7}-{n})\n" for n, pair in enumerate(pairs)))
        for side, name in enumerate(("ref", "hyp"))
    )
    arguments = ["-r", str(said), "-h", str(heard), "-i", "rm", *flags.split(), "-o", "all", "stdout"]
    sclite(arguments)
    assert capfd.readouterr().out.splitlines() == nist("sclite", *arguments).splitlines()
