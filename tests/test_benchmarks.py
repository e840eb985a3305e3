"""The benchmark's book-keeping. Nothing here depends on how long anything takes."""

import json
import sys

import pytest

from benchmarks.__main__ import CONTESTS, main
from benchmarks.contests import Contest, Program, outside
from benchmarks.inputs import Inputs
from benchmarks.running import Results, hold
from benchmarks.timing import CommandError, timed
from hub4.commands import COMMANDS, lm
from recipes.experiments.recipe import DEMO
from recognizer.data.audio import duration

HEADING = {"contest": "toy", "size": "small", "jobs": 1, "glm": "english"}


def test_every_command_has_a_contest():
    subcommands = {f"lm-{command.callback.__name__}" for command in lm.app.registered_commands}
    assert (COMMANDS.keys() - {"lm"}) | subcommands <= CONTESTS.keys()


def test_peak_memory_is_the_commands_own():
    ballast = b"x" * 200_000_000
    bare, laden = (timed([sys.executable, "-c", f"print(len(b'x' * {size}))"]) for size in (1, 80_000_000))
    assert bare.megabytes < 60 < len(ballast) / 1e6
    assert laden.megabytes - bare.megabytes == pytest.approx(80, abs=10)
    assert laden.output == "80000000\n"


def test_a_failure_carries_the_commands_message():
    with pytest.raises(CommandError, match="no such show"):
        timed([sys.executable, "-c", "raise SystemExit('no such ' + 'show')"])


@pytest.mark.parametrize(("seconds", "end"), [(60, 55.47), (5, 18.77)])
def test_an_excerpt_ends_with_a_turn_and_has_speech(tmp_path, seconds, end):
    corpus = Inputs(tmp_path, [DEMO], [DEMO], [], "").test_set(seconds)
    assert corpus.spoken_turns[-1].end == end == pytest.approx(duration(corpus.audio["demo"]))


def test_only_what_changed_is_measured_again(tmp_path):
    log = tmp_path / "log"
    programs = [Program(name, ["sh", "-c", f"printf {name} >> '{log}'"], is_ours=name == "a") for name in "ab"]
    for code, again in (("old", False), ("old", False), ("new", False), ("new", True)):
        list(hold(Contest("nothing", programs), HEADING, Results(tmp_path / "results.json"), code, 1, again))
    assert log.read_text() == "ab" + "" + "a" + "ab"


def test_a_peer_that_disagrees_fails_and_one_that_is_absent_is_skipped(tmp_path):
    def printed(_, output):
        return output.strip()

    programs = [Program(name, ["echo", count], printed) for name, count in (("first", 3), ("same", 3), ("other", 4))]
    contest = Contest("nothing", [*programs, outside("no-such-scorer", [], printed, "its makers")], must_agree=True)
    first, same, other, absent = hold(contest, HEADING, Results(tmp_path / "results.json"), "", 1, False)
    assert "failed" not in same and same["ratio"] == same["wall"] / first["wall"]
    assert other["failed"] == "4, but the first gave 3"
    assert "its makers" in absent["skipped"]


def test_a_command_and_its_call_give_the_same_counts(tmp_path, capsys):
    assert main(["--only", "score", "--size", "small", "--out", str(tmp_path)]) == 0
    command, call, _ = json.loads((tmp_path / "results.json").read_text())["rows"]
    assert command["result"] == call["result"] and call["result"].endswith("errors in 200")
    assert command["result"] in capsys.readouterr().out
