"""Contests for the commands that read only text: scoring, beside NIST's programs, and n-grams, beside KenLM."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import lm
import scoring
from benchmarks.contests import Contest, Setting, driven, ours, outside
from lm.ngrams import START
from lm.tables import to_tables

SCTK = "NIST's SCTK (Debian's sctk)"
GLM = Path(scoring.__file__).parent / "text" / "english.glm"
FEW_WORDS, MANY_WORDS = 20_000, 1_000_000  # of text for language models
_LONGEST_FOR_SCLITE = 20_000  # words in a turn; it needs 8 bytes for each pair of them


def _totals(_: Path, printed: str) -> str:
    """From the last row of sclite's `rsum` table, or the like row of ours."""
    row = next(line for line in printed.splitlines() if re.match(r"\W*(Sum|All)\b", line))
    _, words, _, substituted, deleted, inserted = re.findall(r"\d+", row)[:6]
    return f"{substituted} + {deleted} + {inserted} errors in {words}"


def _utterances(setting: Setting, turns: int, length: int) -> tuple[str, list[str], list[str]]:
    """A description, the two files, and sclite's flags for them."""
    files = [str(setting.inputs.utterances(turns, length) / name) for name in ("ref.trn", "hyp.trn")]
    flags = ["-r", files[0], "trn", "-h", files[1], "trn", "-i", "rm", "-o", "rsum", "stdout"]
    return f"{turns:,} x {length:,} words", files, flags


def score(turns: tuple[int, int], length: tuple[int, int], setting: Setting) -> Contest:
    """`turns` and their `length` are the small and the large amount. The one that differs grows with the scale."""
    count, words = (small if small == large else setting.amount(small, large) for small, large in (turns, length))
    described, files, flags = _utterances(setting, count, words)
    python = f"import scoring; print(scoring.as_text(scoring.score(*{files!r})))"
    peer = outside("sclite", flags, _totals, SCTK)
    if words > _LONGEST_FOR_SCLITE:
        peer = replace(peer, absent=f"it would need {8 * words**2 / 1e9:.0f} GB")
    return Contest(described, [*ours(["score", *files], python, _totals), peer], must_agree=True)


def sclite(setting: Setting) -> Contest:
    described, _, flags = _utterances(setting, setting.amount(10, 50_000), 20)
    programs = ours(["sclite", *flags], f"from scoring.nist.sclite import sclite; sclite({flags!r})", _totals)
    return Contest(described, [*programs, outside("sclite", flags, _totals, SCTK)], must_agree=True)


def hubscr(setting: Setting) -> Contest:
    def totals(folder: Path, _: str) -> str:
        return _totals(folder, (folder / "a.ctm.filt.raw").read_text(encoding="utf-8"))

    shows = setting.inputs.shows(turns := setting.amount(10, 2000))
    flags = ["-V", "-l", "english", "-h", "hub4", "-g", str(GLM), "-r", "ref.stm", "a.ctm"]
    programs = ours(["hubscr", *flags], f"from scoring.nist.hubscr import hubscr; hubscr({flags!r})", totals)
    programs.append(outside("hubscr.pl", flags, totals, SCTK))
    return Contest(f"{turns:,} x 20 words", programs, copies=[shows / "ref.stm", shows / "a.ctm"], must_agree=True)


def rover(pauses: bool, setting: Setting) -> Contest:
    """Turns of 20 words with pauses between them, or else as many words in one turn."""

    def word_error(folder: Path, _: str) -> str:
        return f"{scoring.score(shows / 'ref.stm', folder / 'out.ctm').total.rate:.2%} word error"

    words = 20 * setting.amount(10, 2000)
    turns, length = (words // 20, 20) if pauses else (1, words)
    shows = setting.inputs.shows(turns, length)
    files, rest = [str(shows / f"{system}.ctm") for system in "abc"], ["-o", "out.ctm", "-m", "meth1"]
    python = "from scoring.files import write_text; from scoring.rover import combine, format_rover; "
    python += f"write_text('out.ctm', format_rover(combine({files!r}, 'meth1')))"
    peer = outside("rover", [*(word for file in files for word in ("-h", file, "ctm")), *rest], word_error, SCTK)
    if length > _LONGEST_FOR_SCLITE // 3:  # a slot has up to three words
        peer = replace(peer, absent="it keeps the whole table of a turn in memory")
    return Contest(f"3 x {turns:,} x {length:,} words", [*ours(["rover", *files, *rest], python, word_error), peer])


def language_model(arguments: Sequence[str], python: str, setting: Setting) -> Contest:
    """`{raw}`, `{text}`, `{held_out}`, `{model}` and `{other}` stand for the files."""
    words = setting.amount(FEW_WORDS, MANY_WORDS)
    names = {"text": "train.txt", "held_out": "held-out.txt", "model": "train.arpa", "other": "held-out.arpa"}
    files = {key: str(setting.inputs.spoken_text(words) / name) for key, name in names.items()}
    files["raw"] = str(setting.inputs.raw_text(words) / "raw.txt")
    python = "import lm; " + python.format(**{key: repr(file) for key, file in files.items()})
    return Contest(f"{words:,} words", ours(["lm", *(word.format(**files) for word in arguments)], python))


def _largest_difference(ours: lm.NgramModel, theirs: lm.NgramModel) -> str:
    """Over all log10 probabilities and back-off weights, but for the probability of <s>, which is never used."""
    if set(ours.words) != set(theirs.words):
        return "other words"
    new_id, largest = np.array([ours.ids[word] for word in theirs.words]), 0.0
    for mine, other in zip(to_tables(ours), to_tables(theirs), strict=True):
        rows = np.lexsort(new_id[other.ids].T[::-1])
        if not np.array_equal(mine.ids, new_id[other.ids][rows]):
            return "other n-grams"
        predicted = mine.ids[:, -1] != ours.ids[START]
        differences = (mine.logprob - other.logprob[rows])[predicted], mine.backoff - other.backoff[rows]
        largest = max(largest, *(float(abs(difference).max()) for difference in differences))
    return f"the same n-grams, within {largest:.0e}"


def lm_train(setting: Setting) -> Contest:
    def compared(folder: Path, _: str) -> str:
        return _largest_difference(lm.load(texts / "train.arpa"), lm.load(folder / "out.arpa"))

    texts = setting.inputs.spoken_text(setting.amount(FEW_WORDS, MANY_WORDS))
    rest = ["--order", "3", "--memory", "1G"]
    python = "lm.train_to_file({text}, 'out.arpa', lm.Training(3, memory=2**30))"
    contest = language_model(["train", "{text}", "-o", "out.arpa", *rest], python, setting)
    theirs = ["--text", texts / "train.txt", "--arpa", "out.arpa", "-T", ".", "--discount_fallback", *rest]
    return replace(contest, programs=[*contest.programs, outside("lmplz", theirs, compared, "a build of KenLM")])


def lm_perplexity(setting: Setting) -> Contest:
    def last_number(_: Path, printed: str) -> str:
        return f"perplexity {float(printed.split()[-1]):.2f}"

    texts = setting.inputs.spoken_text(setting.amount(FEW_WORDS, MANY_WORDS))
    python = "print(lm.perplexity(lm.load({model}), {held_out}).value)"
    contest = language_model(["perplexity", "{model}", "{held_out}"], python, setting)
    peer = driven("kenlm", "kenlm", "kenlm", [texts / "train.arpa", texts / "held-out.txt"], None)
    return replace(contest, programs=[replace(each, result=last_number) for each in (*contest.programs, peer)])


_WITHOUT_PEERS = {
    "normalise {raw}": "lm.write_spoken({raw}, 'out')",
    "vocabulary {text}": "lm.select_vocabulary(lm.count_words({text}), 65000)",
    "compounds {text}": "lm.find_compounds({text}, 300)",
    "grammar word-pair {text}": "lm.save(lm.word_pair_grammar({text}), 'out')",
    "mix {model} {other} --weights 0.7,0.3": "lm.save(lm.mix([lm.load({model}), lm.load({other})], [0.7, 0.3]), 'out')",
    "prune {model} --threshold 1e-6": "lm.save(lm.prune(lm.load({model}), 1e-6), 'out')",
    "convert {model}": "lm.save(lm.load({model}), 'out')",
}
CONTESTS = {
    "score": partial(score, (10, 50_000), (20, 20)),
    "score-long-turns": partial(score, (3, 1000), (300, 300)),
    "score-one-turn": partial(score, (1, 1), (1000, 10_000)),
    "sclite": sclite,
    "hubscr": hubscr,
    "rover": partial(rover, True),
    "rover-no-pauses": partial(rover, False),
    "lm-train": lm_train,
    "lm-perplexity": lm_perplexity,
} | {
    f"lm-{line.split()[0]}": partial(language_model, [*line.split(), "-o", "out"], python)
    for line, python in _WITHOUT_PEERS.items()
}
