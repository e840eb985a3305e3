"""Other people's recognisers as systems: commands, Python objects, stored output, and combinations of them."""

import json
import sys
import time

import numpy as np
import pytest
import soundfile

import hub4
from recognizer.outside import plugged
from recognizer.outside.printed import about_one
from recognizer.rescoring import NBest, Token
from recognizer.rescoring.agreement import Agreement
from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.formats.stm import read_stm
from scoring.spoken import spoken

RATE = 16000
# It says how long each file is. Its first argument is the way that it behaves.
PROGRAM = """
import sys, time, wave
from pathlib import Path
way, *files = sys.argv[1:]
folder = Path(__file__).parent
out = Path(files.pop()) if way == "out" else None
files = Path(files[0]).read_text().split() if way == "list" else files
for file in map(Path, files):
    seconds = round(wave.open(str(file)).getnframes() / 16000)
    word = ["zero", "one", "two", "three"][seconds]
    if word == "three" and (folder / "broken").exists():
        if (folder / "broken").read_text() == "slow":
            time.sleep(30)
        sys.exit("out of memory")
    with (folder / "log").open("a") as log:
        print(word, file=log)
    if out:
        (out / f"{file.stem}.json").write_text('{"text": "%s"}' % word)
    else:
        print({"ctm": f"{file.stem} 1 0.25 0.5 {word} 0.9", "text": word}.get(way, f"{file} {word}"), flush=True)
"""


@pytest.fixture
def counting(tmp_path):
    """A corpus whose turns say their own lengths, and a program that recognises them."""
    (corpus := tmp_path / "corpus").mkdir()
    soundfile.write(corpus / "count.wav", np.random.default_rng(0).normal(0, 0.05, 9 * RATE), RATE)
    turns = ["0 1 <O,F0> one", "2 4 <O,F0> two", "5 8 <O,F3> three"]
    (corpus / "reference.stm").write_text("".join(f"count 1 ann {turn}\n" for turn in turns))
    (tmp_path / "asr.py").write_text(PROGRAM)
    (tmp_path / "recipe.toml").write_text('corpus = "corpus"\nturns = "given"\n')
    return tmp_path


def run(folder, settings, job=hub4.run):
    workers = hub4.Workers(1, "cpu", cache=folder / "cache")
    return job(folder / "recipe.toml", None, folder / "out", settings, workers=workers, report=False)


def baseline(folder, settings):
    return run(folder, settings).outcomes["baseline"]


def command(folder, arguments):
    return {"system": "command", "command.run": f"{sys.executable} -S {folder / 'asr.py'} {arguments}"}


def heard(folder):
    words = (folder / "log").read_text().split()
    (folder / "log").write_text("")
    return words


@pytest.mark.parametrize(
    "arguments", ["text {audio}", "ctm {audio}", "ctm {files}", "named {files}", "list {list}", "out {files} {out}"]
)
def test_a_command_gives_each_turn_its_words(counting, arguments):
    outcome = baseline(counting, command(counting, arguments))
    assert outcome.transcript.text == "one two three" and outcome.result.total.errors == 0
    if arguments.startswith("ctm"):
        assert [(w.start, w.confidence) for w in outcome.transcript.words] == [(0.25, 0.9), (2.25, 0.9), (5.25, 0.9)]


@pytest.mark.parametrize("arguments", ["text {audio}", "named {files}"])
def test_a_failure_names_the_turn_and_a_rerun_does_only_the_rest(counting, arguments):
    (counting / "broken").write_text("")
    with pytest.raises(InputError, match=r"count from 5.00 to 8.00 s: .* status 1: out of memory"):
        run(counting, command(counting, arguments))
    assert heard(counting) == ["one", "two"]
    (counting / "broken").unlink()
    assert baseline(counting, command(counting, arguments)).transcript.text == "one two three"
    assert heard(counting) == ["three"]
    (counting / "asr.py").write_text(PROGRAM + "# edited\n")
    run(counting, command(counting, arguments))
    assert heard(counting) == ["one", "two", "three"]


def test_a_command_that_hangs_is_stopped(counting):
    (counting / "broken").write_text("slow")
    (counting / "corpus/reference.stm").write_text("count 1 ann 5 8 three\n")
    began = time.monotonic()
    with pytest.raises(InputError, match=r"count from 5.00 .* stopped after 0.3 s"):
        run(counting, command(counting, "text {audio}") | {"command.timeout": 0.3})
    assert time.monotonic() - began < 25


def test_arguments_reach_no_shell_and_whole_recordings_are_not_cut(counting):
    script = "import sys, wave; print('x 1 1.0 1.0', sys.argv[1], wave.open(sys.argv[2]).getnframes() / 1e6)"
    settings = {"command.run": f'{sys.executable} -c "{script}" $HOME;* {{audio}}', "command.input": "recordings"}
    (utterance,) = hub4.transcribe(counting / "corpus/count.wav", "command", settings).utterances
    assert [(word.text, word.confidence) for word in utterance.words] == [("$HOME;*", 9 * RATE / 1e6)]


@pytest.mark.parametrize(
    ("given", "cause"),
    [("asr", "should have {audio}"), ("asr {audio} | tail", "no shell"), ("no-such-asr {audio}", "no program")],
)
def test_a_mistaken_command_is_refused(counting, given, cause):
    with pytest.raises(InputError, match=cause):
        run(counting, {"system": "command", "command.run": given})


@pytest.mark.parametrize(
    ("printed", "text"),
    [
        ("on may 5 1996 we\n", "on may 5 1996 we"),
        ("covid19 is back\n", "covid19 is back"),
        ("[00:00:00.000 --> 00:00:02.000]  Good evening.\n", "Good evening."),
        ('{"text": "Good evening."}', "Good evening."),
        ("1\n00:00:00,000 --> 00:00:02,000\nGood evening.\n", "Good evening."),
    ],
)
def test_what_is_printed_loses_no_word(printed, text):
    assert [passage.text for passage in about_one(printed, None)] == [text]


@pytest.mark.parametrize(
    "lines",
    [
        'system = "command"\ncommand.run = "RUN"',
        '[variants.theirs]\nsystem = "command"\ncommand.run = "RUN"',
        'system = "command"\n[cross]\ncommand.run = ["RUN"]',
        'system = "theirs"',
        'system = "combined"\ncombined.members = ["theirs", "theirs"]',
        'system = "python"\npython.object = "os:getcwd"',
        'system = "python"\npython.options.object = "anything"',
    ],
)
def test_a_file_runs_nothing_unless_the_user_allows_it(counting, lines):
    program = command(counting, "text {audio}")["command.run"]
    (counting / "theirs").mkdir()
    (counting / "theirs/system.toml").write_text(f'recogniser = "command"\ncommand.run = "{program}"\n')
    (counting / "recipe.toml").write_text(f'corpus = "corpus"\nturns = "given"\n{lines.replace("RUN", program)}\n')
    with pytest.raises(InputError, match=r"\.toml.* add --allow-commands"):
        run(counting, {})
    assert not (counting / "log").exists()


def test_a_frozen_command_says_what_it_cannot_promise(counting, capsys):
    from hub4.commands import main

    soundfile.write(probe := counting / "probe.wav", np.random.default_rng(0).normal(0, 0.05, RATE), RATE)
    settings = {"command.run": command(counting, "ctm {audio}")["command.run"], "command.input": "recordings"}
    seal = hub4.freeze("command", counting / "frozen", settings, probe=probe)
    assert "asr.py" in seal.caveats[0]
    with pytest.raises(SystemExit, match="add --allow-commands"):
        main(["verify", str(counting / "frozen")])
    with pytest.raises(SystemExit, check=lambda stop: stop.code == 0):
        main(["verify", str(counting / "frozen"), "--allow-commands"])
    assert "Its words cannot be promised: they come from the command" in capsys.readouterr().out
    with pytest.raises(InputError, match="add --allow-commands"):
        hub4.verify(counting / "frozen")


# Python objects


@pytest.fixture(autouse=True)
def _nothing_stays_registered():
    yield
    plugged.REGISTERED.clear()
    plugged.installed.cache_clear()


def length_of(samples):
    return ["zero", "one", "two", "three"][round(len(samples) / RATE)]


def as_frames(samples):
    tokens = ["<pad>", "|", *"abcdefghijklmnopqrstuvwxyz"]
    scores = np.zeros((len(samples) // 320, len(tokens)))
    scores[:, 0] = 12
    for place, letter in enumerate("|" + length_of(samples)):
        scores[10 + 4 * place, tokens.index(letter)] = 24
    return hub4.FrameScores(scores, tokens, 0)


def as_alternatives(samples):
    return [hub4.Alternative("the", -1.1), hub4.Alternative(length_of(samples).title(), -1.0)]


@pytest.fixture
def small_models(small_system):
    return dict.fromkeys(["models.first_pass", "models.rescoring"], small_system / "news.arpa")


@pytest.mark.parametrize(
    "recogniser",
    [length_of, lambda samples: [hub4.TimedWord(length_of(samples), 0.2, 0.8)], as_alternatives, as_frames],
    ids=["text", "words", "lists", "frames"],
)
def test_an_object_may_give_words_lists_or_frames(counting, small_models, recogniser):
    outcome = baseline(counting, {"system": hub4.register("mine", recogniser)} | small_models)
    assert outcome.transcript.text == "one two three" and outcome.result.total.errors == 0


def test_our_language_model_rescores_an_objects_lists(counting, small_models):
    settings = {"system": hub4.register("mine", as_alternatives), "rescoring.weights.rescoring": 5} | small_models
    assert baseline(counting, settings).transcript.text == "the the the"


def test_an_installed_package_is_a_system_and_its_version_keys_the_cache(counting, monkeypatch):
    (counting / "their_asr.py").write_text(
        "calls = []\nclass Asr:\n"
        "    def __init__(self, word): self.word = word; calls.append('load')\n"
        "    def __call__(self, samples): calls.append('hear'); return self.word\n"
    )
    (info := counting / "their_asr-1.0.dist-info").mkdir()
    (info / "entry_points.txt").write_text("[hub4.recognisers]\ntheirs = their_asr:Asr\n")
    monkeypatch.syspath_prepend(counting)
    for version in ("1.0", "1.0", "1.1"):
        (info / "METADATA").write_text(f"Name: their-asr\nVersion: {version}\n")
        plugged.installed.cache_clear()
        assert baseline(counting, {"system": "theirs", "python.options.word": "two"}).result.total.errors == 2
    assert sys.modules.pop("their_asr").calls == ["load", *["hear"] * 6]
    record = json.loads((counting / "out/run.json").read_text())
    assert record["variants"]["baseline"]["settings"]["python"]["version"] == "1.1"


def test_an_objects_mistake_names_the_turn(counting):
    with pytest.raises(InputError, match=r"count from 0.00 to 1.00 s: .*should be text"):
        run(counting, {"system": hub4.register("mine", lambda samples: 5)})


# Stored output, and times from the aligner


def test_stored_text_scores_as_it_stands_and_gets_its_times(small_corpus, tmp_path):
    (stored := tmp_path / "theirs").mkdir()
    turns = read_stm(small_corpus / "reference.stm").turns
    for name in ("call", "weather"):
        text = " ".join(turn.text for turn in turns if turn.recording == name)
        (stored / f"{name}.txt").write_text(text.capitalize().replace(" the ", " a ", 1) + ".")
    settings = {"system": "stored", "stored.path": stored}
    outcome = hub4.run("classic", small_corpus, tmp_path / "out", settings, report=False).outcomes["baseline"]
    assert outcome.result.total == hub4.score(small_corpus / "reference.stm", stored, "english").total
    assert outcome.result.total.errors == 2
    exact = hub4.align(small_corpus, "sphinx", as_given=True).words
    misses = [abs(word.start - true.start) for word, true in zip(outcome.transcript.words, exact, strict=True)]
    assert np.quantile(misses, 0.9) < 0.1
    with pytest.raises(InputError, match="stored output cannot be put through"):
        hub4.run("classic", small_corpus, tmp_path / "out", settings | {"simulate.gain": -3})


def test_stored_words_stay_on_their_own_channels(counting):
    soundfile.write(counting / "corpus/count.wav", np.random.default_rng(0).normal(0, 0.05, (2 * RATE, 2)), RATE)
    (counting / "corpus/reference.stm").write_text("count A ann 0 2 hello\ncount B bob 0 2 hi\n")
    (counting / "theirs.ctm").write_text("count 2 0.5 0.5 hi\ncount 1 0.5 0.5 hello\n")
    words = baseline(counting, {"system": "stored", "stored.path": counting / "theirs.ctm"}).transcript.words
    assert [(word.channel, word.text) for word in words] == [("A", "hello"), ("B", "hi")]


def test_stored_words_keep_their_times_through_the_parts_of_a_long_recording(counting, monkeypatch):
    monkeypatch.setattr("recipes.recordings.parts.LONGEST", 4.0)
    (stored,) = write_members(counting, "one two three")
    words = hub4.transcribe(counting / "corpus/count.wav", "stored", {"stored.path": stored}).words
    assert [(word.start, word.text) for word in words] == [(0, "one"), (2, "two"), (5, "three")]


# Combinations


def write_members(folder, *texts):
    for number, text in enumerate(texts):
        lines = (f"count 1 {time} {word}\n" for time, word in zip(("0 1", "2 2", "5 3"), text.split(), strict=True))
        (folder / f"{number}.ctm").write_text("".join(lines))
    return [folder / f"{number}.ctm" for number in range(len(texts))]


def test_a_vote_has_fewer_errors_than_any_member(counting):
    members = write_members(counting, "won two three", "One, to 3.", "one two tree")
    outcome = baseline(counting, {"system": "combined", "combined.members": members})
    assert outcome.transcript.text == "one two three"


def test_one_member_rescores_anothers_lists(counting, small_models):
    def doubtful(samples):
        return [hub4.Alternative("the", -1.0), hub4.Alternative(length_of(samples), -1.5)]

    settings = {"system": "combined", "combined.method": "rescore", "python.object": hub4.register("mine", doubtful)}
    settings["combined.members"] = ["python", *write_members(counting, "one five three")]
    assert baseline(counting, settings).transcript.text == "one the three"


def test_a_written_word_agrees_with_its_spoken_form():
    others = [Word("a", "1", start, 0.3, text) for start, text in enumerate(["twenty", "one", "cats"])]
    tokens = [Token("21", 0, 1.3, 1, 0), Token("20", 0, 1.3, 1, 0), Token("Cats.", 2, 2.3, 1, 0)]
    listed = NBest([], [], tokens, [[0, 2], [1, 2], [2, 2]], {})
    assert Agreement(others).scores(listed, lambda text: spoken(text).split()).tolist() == [3, 2, 0]


def test_members_that_spell_letters_differently_vote_together(counting):
    for number, words in enumerate([["fbi"], ["F.", "B.", "I."], ["the"]]):
        lines = (f"count 1 {0.3 * n:.1f} {0.9 / len(words):.1f} {word}\n" for n, word in enumerate(words))
        (counting / f"{number}.ctm").write_text("".join(lines))
    settings = {"combined.members": [counting / f"{number}.ctm" for number in (2, 0, 1)], "segment": False}
    assert hub4.transcribe(counting / "corpus/count.wav", "combined", settings).text == "f b i"


def test_a_frozen_combination_holds_its_members(counting):
    for name, word in {"first": "won", "second": "one"}.items():
        hub4.register(word, lambda samples, word=word: [hub4.TimedWord(word, 0.2, 0.8)])
        (counting / f"{name}.toml").write_text(f'recogniser = "python"\npython.object = "{word}"\n')
    members, probe = [counting / "first.toml", counting / "second.toml"], counting / "corpus/count.wav"
    settings = {"combined.members": [*members, "python"], "python.object": "one", "segment": False}
    assert len(hub4.freeze("combined", counting / "frozen", settings, probe=probe).caveats) == 3
    for member in members:
        member.unlink()
    assert hub4.transcribe(probe, counting / "frozen").text == "one"


# Your own turns, and crossed sweeps


def test_a_diarisers_overlapping_turns_are_heard_once(counting):
    spans = [(0, 1, "A"), (2, 0.9, "B"), (3.1, 0.9, "B"), (4.5, 1.5, "A"), (5, 0.3, "C"), (5.5, 2.5, "B")]
    lines = [f"SPEAKER count 0 {start} {length} <NA> <NA> {name} <NA> <NA>\n" for start, length, name in spans]
    (counting / "theirs.rttm").write_text("".join([*lines[::-1], lines[0].replace("count", "another")]))
    outcome = baseline(counting, {"system": hub4.register("mine", length_of), "turns": counting / "theirs.rttm"})
    segments = [(u.segment.start, u.segment.end, u.segment.speaker) for u in outcome.transcript.utterances]
    assert segments == [(0, 1, "A"), (2, 4, "B"), (4.5, 6, "A"), (6, 8, "B")]


def test_a_crossed_sweep_has_a_line_for_each_system_and_a_rerun_computes_only_the_new_one(counting):
    calls = []

    def hearing_above(level):
        def recogniser(samples):
            calls.append(level)
            return [hub4.TimedWord(length_of(samples), 0.2, 0.8)] if samples.std() > level else []

        recogniser.version = 1
        return hub4.register(f"above {level}", recogniser)

    settings = {"system": hearing_above(0.001), "sweep.system": [hearing_above(0.01)], "cross.simulate.gain": [-6, -20]}
    assert "baseline (above 0.001)" in run(counting, settings, hub4.ablate).summary
    calls.clear()
    settings["sweep.system"].append(hearing_above(0.04))
    run(counting, settings, hub4.ablate)
    assert calls == [0.04] * 9
    table = json.loads((counting / "out/crossed.json").read_text())
    assert [[point["errors"] for point in line["points"]] for line in table["lines"]] == [[0, 0], [0, 3], [3, 3]]
    assert "system=above 0.04" in (counting / "out/crossed.svg").read_text()
