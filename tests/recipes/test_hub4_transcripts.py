import itertools
import random
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from recipes.preparation.preparing import prepare
from scoring.files import InputError
from scoring.formats.stm import IGNORE, format_stm, read_stm

UTF_FILT = Path("/usr/lib/sctk/bin/utf_filt.pl")
OF_1995 = r"""<broadcast id="show.950801" rev="1">
[music/] [time=0.90]
A(bt=5 et=9): From the U\. N\. , [inhaling] ((good)) eve(ning)- [/music] [time=7] good {evening/evenin}.
{{a comment
of two lines}}
<story id=1 topic="Rain > snow" bt=9 et=30>
B(bt=9 et=12): [talking/] It's @Smith [/talking]
speaking.
C(bt=12 et=14): Cheers.
D: No times
E: at all.
</story>
</broadcast>
"""
SPEAKERS_OF_1995 = """{{speaker info for show.950801 rev="1"}}
speaker_a_name: Ann Lee
speaker_a_sex: female
speaker_c_name: unknown
speaker_c_dialect: British
"""
OF_1996 = """<Episode Filename=show.sph Program="The News" Date="960531:1300">
<Section S_time=0 E_time=20 Type=Story Topic="Rain">
<Comment>noise and people</Comment>
<Segment S_time=1 E_time=6 Speaker=Ann_Lee Mode=Planned Fidelity=High>
Good evening {breath}
<Background Time=2 Type=Music Level=Low>
from the U. N.
<Background Time=3 Type=Music Level=High>
<Sync Time=3>
in York.
<Background Time=5 Type=Music Level=Off>
Well
</Segment>
<Segment S_time=9 E_time=12 Speaker=Li_Wu Mode=Planned Fidelity=High>
It's wet. <Overlap S_time=11 E_time=12> Very. </Overlap>
</Segment>
</Section>
<Section S_time=20 E_time=50 Type=Commercial>
</Section>
<Section S_time=50 E_time=60 Type=Filler>
<Segment S_time=50 E_time=60 Speaker=Ann_Lee Mode=Spontaneous Fidelity=Low>
Bye.
</Segment>
</Section>
</Episode>
"""
SPEAKERS_OF_1996 = """<Speaker_list Corpus_ID=news>
<Speaker Name=Ann_Lee Sex=Female Dialect=Native>
<Speaker Name=Li_Wu Sex=Male Dialect=Nonnative>
</Speaker_list>
"""
OF_1997 = """<episode filename=show.sph program="News" language=english>
<section type=report startTime=0 endTime=9>
<turn speaker=Ann_Lee spkrtype=female startTime=1 endTime=4>
<time sec=1>
^Lee of _C_N_N's %um {breath} ((to day)) (( )) re- [[NS]] AT&amp;T cafe\u0301
<overlap startTime=3 endTime=4>
thank you
</overlap>
</turn>
<turn speaker=Bo spkrtype=male startTime=3 endTime=6>
<overlap startTime=3 endTime=4> yes </overlap>
<time sec=4> it is.
</turn>
</section>
</episode>
"""


def converted(kind, tmp_path, files, **options):
    (tmp_path / "in").mkdir()
    for name, text in files.items():
        (tmp_path / "in" / name).write_bytes(text.encode())
    summary = prepare(kind, tmp_path / "in", tmp_path / "out", **options)
    turns = read_stm(tmp_path / "out" / "reference.stm").turns
    return format_stm(turns).replace(".00", "").replace("_TIME_SEGMENT_IN_SCORING", "").splitlines(), str(summary)


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_1995(tmp_path, saved):
    lines, _ = converted("hub4-1995", tmp_path, {"a.txt": saved(OF_1995), "a.spk": saved(SPEAKERS_OF_1995)})
    assert lines == [
        "show.950801 1 ann_lee 5 7 <o,f3,female> From the U N (good) (eve-)",
        "show.950801 1 ann_lee 7 9 <o,f0,female> good evening",
        "show.950801 1 show.950801_b 9 12 <o,f4,unknown> It's Smith speaking",
        "show.950801 1 show.950801_c 12 14 <o,f5,unknown> Cheers",
        "show.950801 1 show.950801_several 14 30 <o,f0,unknown> No times at all",
    ]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_1996(tmp_path, saved):
    files = {"show.txt": saved(OF_1996), "spkrlist.sgml": saved(SPEAKERS_OF_1996), "readme.txt": "An <Episode x> is"}
    assert converted("hub4-1996", tmp_path, files)[0] == [
        "show 1 ann_lee 1 2 <o,f0,female> Good evening",
        "show 1 ann_lee 2 5 <o,f3,female> from the U N in York",
        "show 1 ann_lee 5 6 <o,f0,female> Well",
        "show 1 inter_segment_gap 6 9 <o,fx,>",
        "show 1 li_wu 9 11 <o,f5,male> It's wet",
        "show 1 excluded_region 11 12 <o,,unknown> IGNORE",
        "show 1 inter_segment_gap 12 20 <o,fx,>",
        "show 1 excluded_region 20 50 <o,,unknown> IGNORE",
        "show 1 ann_lee 50 60 <o,f2,female> Bye",
    ]


def test_1996_without_its_speakers_says_what_it_assumes(tmp_path):
    assert (
        "2 speakers, such as ann_lee, have no known dialect" in converted("hub4-1996", tmp_path, {"a.txt": OF_1996})[1]
    )


def test_a_file_that_is_passed_over_is_named(tmp_path):
    assert "b.sgml, hold no" in converted("hub4-1997", tmp_path, {"a.sgml": OF_1997, "b.sgml": OF_1997[1:]})[1]


def test_1997(tmp_path):
    assert converted("hub4-1997", tmp_path, {"show.sgml": OF_1997}, keep_noises=True)[0] == [
        "show 1 ann_lee 1 3 <o,female> Lee of C. N. N.'s (%hesitation) [breath] (to) (day) (re-) [ns] AT&T caf\xe9",
        "show 1 excluded_region 3 4 <o,unknown> IGNORE",
        "show 1 bo 4 6 <o,male> it is",
    ]


@pytest.mark.parametrize(
    ("kind", "text", "old", "new", "message"),
    [
        ("hub4-1997", OF_1997, "endTime=6", "endTime=2", "10: the end time 2 is before"),
        ("hub4-1997", OF_1997, "startTime=1 ", "startTime=1,5 ", "3: .* not a number; write a decimal point"),
        ("hub4-1997", OF_1997, " speaker=Bo", "", "10: <turn> needs speaker"),
        ("hub4-1997", OF_1997, "</overlap>\n</turn>", "</overlap>", "3: this <turn> is never closed"),
        ("hub4-1997", OF_1997, "</section>\n</episode>", "", "1: this <episode> is never closed"),
        ("hub4-1997", OF_1997, "</section>", "\nstray\n</section>", "15: these words are in no turn: stray"),
        ("hub4-1997", OF_1997, "<time sec=1>", "<time sec=1", "4: this tag is not"),
        ("hub4-1997", OF_1997, "</episode>", "</episode>" + OF_1997, "15: a second <episode>"),
        ("hub4-1995", OF_1995, "bt=5 et=9", "bt=5 et=1x", "3: the end time '1x' is not a number"),
    ],
    ids=lambda value: value[:12],
)
def test_a_malformed_transcript_is_named_with_its_line_and_nothing_is_left(tmp_path, kind, text, old, new, message):
    with pytest.raises(InputError, match=f"bad.txt:{message}"):
        converted(kind, tmp_path, {"bad.txt": text.replace(old, new)})
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(
    ("text", "old", "new", "message", "kept"),
    [
        (
            OF_1996,
            "Fidelity=Low",
            "Fidelity=Poor",
            "21: fidelity is one of",
            "Good evening from the U N in York Well It's wet",
        ),
        (OF_1996, "Time=5 ", "Time=7 ", "4: a time inside this <segment> is at or after its end", "Bye"),
        (
            OF_1995,
            "bt=12 et=14",
            "bt=12 et=1x",
            "9: the end time '1x' is not",
            "From the U N (good) (eve-) good evening",
        ),
        (OF_1995, "(bt=12 et=14)", "(bt=12)", "9: a turn starts like", "From the U N (good) (eve-) good evening"),
    ],
    ids=range(4),
)
def test_an_odd_story_is_named_and_the_rest_is_read(tmp_path, text, old, new, message, kept):
    kind = "hub4-1995" if text is OF_1995 else "hub4-1996"
    lines, summary = converted(kind, tmp_path, {"bad.txt": text.replace(old, new)})
    assert f"bad.txt:{message}" in summary
    assert " ".join(line.partition("> ")[2] for line in lines if "_gap" not in line and "IGNORE" not in line) == kept
    assert kind == "hub4-1996" or lines[-1] == "show.950801 1 excluded_region 9 30 <o,,unknown> IGNORE"


def test_the_quirks_of_1995_and_a_story_that_names_no_speaker(tmp_path):
    text = (
        "<broadcast id=a>\n<story id=1 bt=5' et='9'>\n<language Spanish> Hola </language> <sung> la </sung>\n</story>"
    )
    assert converted("hub4-1995", tmp_path, {"a.txt": text})[0] == ["a 1 a_unknown 5 9 <o,f0,unknown> Hola la"]


def test_noises_of_several_words_and_the_other_marks_of_1996(tmp_path):
    text = OF_1996.replace("Bye.", "{clears throat} the #vote# [door slams] was +close+--very **close**")
    assert converted("hub4-1996", tmp_path, {"a.txt": text})[0][-1].endswith("> the vote was close very close")


def test_a_transcript_goes_with_the_audio_of_its_own_name_whatever_it_says_inside(tmp_path):
    for name in ("b960521_", "show"):
        soundfile.write(tmp_path / f"{name}.wav", np.zeros(9 * 8000), 8000)
    assert converted("hub4-1997", tmp_path, {"b960521.sgml": OF_1997}, audio=tmp_path)[0][0].startswith("b960521_ 1")


@pytest.mark.parametrize(
    ("kind", "text"), [("hub4-1995", OF_1995), ("hub4-1996", OF_1996), ("hub4-1997", OF_1997)], ids=range(3)
)
def test_a_mangled_transcript_converts_or_is_refused_and_never_crashes(tmp_path, kind, text):
    rng, refused = random.Random(0), 0
    for attempt in range(100):
        place = rng.randrange(len(text))
        (tmp_path / "a.txt").write_text(text[:place] + rng.choice('<>()[]{}"=/_% 9') + text[place + rng.randrange(9) :])
        try:
            prepare(kind, tmp_path / "a.txt", tmp_path / str(attempt))
            assert all(turn.start <= turn.end for turn in read_stm(tmp_path / str(attempt) / "reference.stm").turns)
        except InputError as error:
            refused += 1
            assert "a.txt" in str(error)
    assert 10 < refused < 90


def test_nists_english_utf_file_gives_nists_stm(shared, tmp_path):
    suite = shared / "formats/sctk/test_suite"
    prepare("utf", suite / "test.eng.utf", tmp_path / "out")
    assert read_stm(tmp_path / "out" / "reference.stm").turns == read_stm(suite / "test.eng.stm").turns


def test_the_sample_in_nists_1995_paper_converts(shared, tmp_path):
    paper = (shared / "papers/nist-1995-hub4.txt").read_text(encoding="utf-8")
    sample = paper[paper.index("<broadcast") : paper.index("APPENDIX 2.")]
    speakers = paper[paper.index("{{speaker info") : paper.index("APPENDIX 3.")]
    converted("hub4-1995", tmp_path, {"sample.txt": sample, "speakers.txt": speakers})
    turns = [turn for turn in read_stm(tmp_path / "out" / "reference.stm").turns if turn.text]
    assert {turn.start for turn in turns} == {105.77, *map(float, re.findall(r"\(bt=(\S+)", sample))}
    assert all(re.fullmatch(r"[\w'() -]+", turn.text) and "inhaling" not in turn.text for turn in turns)
    assert "since the (hist-) since radio began" in turns[-2].text
    assert (turns[-2].speaker, turns[-2].labels) == ("michael_piers", ("o", "f5", "male"))


def test_focus_conditions_cuts_and_marks_agree_with_nists_filter(shared, tmp_path):
    if not UTF_FILT.exists() or not shutil.which("onsgmls"):
        pytest.skip("needs sctk's utf_filt.pl and OpenSP")
    words = "^Ann of _B_B_C said, %uh {breath pre<fragment> <b_unclear>so be<e_unclear> ex<hyphen>wife? "
    words += "<contraction e_form=\"[do=>do][n't=>not]\">don't +go."
    cases = itertools.product(["native", "nonnative"], ["high", "medium", "low"], ["planned", "spontaneous"])
    body = ""
    for number, (dialect, fidelity, mode) in enumerate(cases):
        start = 20 * number + 1
        body += f'<turn speaker="s{number}" spkrtype="male" dialect="{dialect}" fidelity="{fidelity}" mode="{mode}" '
        body += f'startTime="{start}" endTime="{start + 15}">\n{words}\n'
        changes = [
            ("music", "low"),
            ("speech", "high"),
            ("music", "off"),
            ("other", "low"),
            ("speech", "off"),
            ("other", "off"),
        ]
        for step, (kind, level) in enumerate(changes, start + 1):
            body += f'<background startTime="{step}" type="{kind}" level="{level}">\nword{kind}\n'
        body += (
            f'<b_noscore startTime="{start + 9}" endTime="{start + 11}" reason="x">\nlost\n<e_noscore>\nlast\n</turn>\n'
        )
    (tmp_path / "a.utf").write_text(
        '<utf dtd_version="utf-1.0" audio_filename="a.sph" language="english">\n<bn_episode_trans program="n">\n'
        f'<section type="report" startTime="0" endTime="240">\n{body}</section>\n</bn_episode_trans>\n</utf>\n'
    )
    dtd = shared / "formats/sctk/utf/utf-1.2.dtd"
    command = ["perl", UTF_FILT, "-p", "-s", "onsgmls", "-f", "stm", "-e", dtd, "-i", "a.utf", "-o", "nist.stm"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    prepare("utf", tmp_path / "a.utf", tmp_path / "out")
    ours, nists = (format_stm(read_stm(tmp_path / name).turns) for name in ("out/reference.stm", "nist.stm"))
    assert ours == nists.replace(f"unk> {IGNORE.lower()}", f"unknown> {IGNORE}")
