"""One recogniser's output gives the same counts in every format, against every kind of reference."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scoring
from hub4.commands import main
from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.formats.registry import FORMATS
from scoring.formats.stm import IGNORE, Turn
from scoring.formats.uem import Region

STM = """\
show 1 gap 0 5 <GAP>
show 1 ann 5 9 <F0> good evening the f b i paid five million dollars
show 1 bob 9 12 <F2> thank you very much
"""
ONE, TWO = "Good evening. The FBI paid $5", 'million. Thank "you", Mary much.'  # the cut is in the wrong place
SEGMENTS = [{"id": 0, "start": 0.0, "end": 4.0, "text": f" {ONE}"}, {"id": 1, "start": 4.0, "end": 12, "text": TWO}]
PIECES = [{"word": word, "start": 1, "end": 4} for word in (" Good", " evening.", " The", " FBI", " paid", " $", "5")]
SRT = f"1\n00:00:00,000 --> 00:00:04,000\n<i>{ONE}</i>\n\n2\n00:00:04,000 --> 00:00:12,000\n{TWO} (door slams)\n"
QUOTED = f"{ONE} {TWO}".replace('"', '""')
WRAPPED = QUOTED.replace(" paid", "\npaid")
OUTPUTS = {
    "show.srt": SRT,
    "show.en.vtt": f"WEBVTT\n\n00:00.000 --> 00:04.000\n{ONE}\n\n00:04.000 --> 00:12.000\n{TWO}\n",
    "captions": SRT,
    "show.json": json.dumps({"text": ONE + TWO, "segments": SEGMENTS}, indent=1),
    "words.json": json.dumps({"segments": [SEGMENTS[0] | {"words": PIECES}, SEGMENTS[1]]}),
    "segments.json": json.dumps(SEGMENTS),
    "api.json": json.dumps({"text": f"{ONE} {TWO}", "usage": {"seconds": 12}}),
    "ids.json": json.dumps({"show": f"{ONE} {TWO}"}),
    "chunks.json": json.dumps({"chunks": [{"timestamp": [0, 4], "text": ONE}, {"timestamp": [4, None], "text": TWO}]}),
    "show.wav.json": json.dumps({"transcription": [{"offsets": {"from": 0, "to": 9000}, "text": f"{ONE} {TWO}"}]}),
    "manifest.json": json.dumps({"audio_filepath": "/data/show.wav", "text": "x", "pred_text": f"{ONE} {TWO}"}),
    "parts.jsonl": "".join(
        json.dumps({"audio_filepath": "show.flac", "offset": at, "duration": 4, "text": text}) + "\n"
        for at, text in ((4, TWO), (0, ONE))
    ),
    "hyp.seglst.json": json.dumps(
        [
            {"session_id": "show", "start_time": start, "end_time": end, "words": text}
            for start, end, text in (("0", "4", ONE), ("0:00:04.00", "0:00:12.00", TWO))
        ]
    ),
    "show.nlp": "token|ts|endTs|punctuation\n" + "".join(f"{word}||.|\n" for word in f"{ONE} {TWO}".split()),
    "hyp.csv": f'id,text\nshow,"{QUOTED}"\n',
    "excel.csv": f'Results;;\nFile name;Reference;Hypothesis\nC:\\audio\\SHOW.WAV;x;"{QUOTED}"\n;;\n',
    "show.tsv": f"start\tend\ttext\n0\t4000\t{ONE}\n4000\t12000\t{TWO}\n",
    "excel.tsv": f'Results\t\n\n id \t text \nshow\t"{WRAPPED}"\n',
    "out.txt": f"{ONE}\n{TWO}\n",
    "lines.txt": f"show {ONE} {TWO}\n",
    "hyp.trn": f"{ONE} {TWO} (show)\n",
    "hyp.stm": f"show A s 0 4 {ONE}\nshow A s 4 12 {TWO}\n",
}


def errors(result):
    return {label: counts.errors for label, counts in result.by_label.items()}


def timed(text, start=0.0, recording="show"):
    return [Word(recording, "1", start + n, 0.5, word) for n, word in enumerate(text.split())]


@pytest.fixture
def folder(tmp_path):
    def write(name, files):
        for path, text in files.items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n"])
@pytest.mark.parametrize("name", OUTPUTS)
def test_every_format_is_scored_by_condition(file, name, save):
    result = scoring.score(file("ref.stm", STM), file(name, save(OUTPUTS[name])))
    assert (errors(result), result.total.words) == ({"F0": 0, "F2": 1, "GAP": 0}, 14)


@pytest.mark.parametrize("name", sorted(OUTPUTS.keys() - {"manifest.json", "excel.csv", "hyp.stm"}))
def test_every_format_is_a_reference(file, name):
    heard = timed("good evening the f b i paid five million dollars thank you very much")
    result = scoring.score(file(name, OUTPUTS[name]), heard)
    assert result.confusions == {("mary", "very"): 1}
    assert result.total.words == 14


def test_a_manifest_holds_both_sides(file):
    rows = [
        {"audio_filepath": "ann/1.wav", "text": "rain today", "pred_text": "rain"},
        {"audio_filepath": "bob/1.wav", "text": "sun", "pred_text": "sun"},
    ]
    path = file("m.json", "\n".join(map(json.dumps, rows)))
    assert scoring.score(path, path).total == scoring.Counts(2, 0, 1, 0, turns=2, wrong_turns=1)


def test_a_tables_header_is_no_utterance(file):
    said = file("ref.csv", "id,text\nu1,hello there world\nu2,good night all\n")
    total = scoring.score(said, file("hyp.tsv", 'text\tid\ngood night y\tu2\n"hello there world"\tu1\n')).total
    assert (total.errors, total.words) == (1, 6)


def test_an_stm_that_a_spreadsheet_saved(file):
    said = file("r.stm", '";; LABEL ""F0"" ""A"" """""\nshow\t1\tann\t0\t3\t"<F0,female>"\t"the vote was close"\n')
    result = scoring.score(said, timed("the vote was closed"))
    assert (errors(result), result.total.words, result.normalisation) == ({"F0": 1, "female": 1}, 4, None)
    assert "\nF0 " in scoring.as_text(result)


def test_two_ctms_on_slightly_different_clocks_score_as_their_words_do():
    chance = random.Random(0)
    texts = [f"w{chance.randrange(50)}" for _ in range(120)]
    said, heard = ([Word("a", "1", at + 0.3 * n, 0.3, text) for n, text in enumerate(texts)] for at in (0.4, 0.5))
    assert scoring.score(said, heard).total.errors == 0


def test_our_json_scores_as_its_ctm_does_and_gives_the_cpwer(file):
    words = timed("good evening the f b i paid five million", start=1.5)

    def segment(speaker, part):
        listed = [{"word": w.text, "start": w.start, "end": w.end, "confidence": None} for w in part]
        return {"speaker": speaker, "text": "", "words": listed}

    recording = {"id": "show", "channel": "1", "segments": [segment("s1", words[:7]), segment("s2", words[7:])]}
    said = file("ref.stm", STM)
    result = scoring.score(said, file("out.json", json.dumps({"format": 1, "recordings": [recording]})))
    assert result.turns == scoring.score(said, words).turns
    assert result.attributed.total.errors == 7  # ann loses three words, and bob's four meet two others
    assert scoring.as_json(result)["systems"][0]["cpwer"]["errors"] == 7


def test_a_ctm_may_name_its_speakers(file):
    said = file("ref.stm", "show 1 ann 0 2 a b\nshow 1 bob 2 4 c d\n")
    lines = (f"show 1 {n} 0.5 {word} 1 lex {who}\n" for n, (word, who) in enumerate(zip("abcd", "xxxy", strict=True)))
    text = scoring.as_text(scoring.score(said, file("hyp.ctm", "".join(lines))))
    assert "(errors 0, words 4)\nSpeaker-attributed error rate (cpWER) 50.0% (errors 2, words 4)" in text


def test_rttms_give_the_diarisation_error(file, capsys):
    line = "SPEAKER show 1 {} {} <NA> <NA> {} <NA> <NA>\n"
    said = file("ref.rttm", line.format(0, 5, "ann") + line.format(5, 5, "bob"))
    heard = file("hyp", line.format(0, 6, "x") + line.format(6, 4, "y"))
    assert scoring.score(said, heard).total.rate == pytest.approx(0.1)
    with pytest.raises(SystemExit):
        main(["score", str(said), str(heard), "--collar", "0.5", "--json", "-"])
    assert json.loads(capsys.readouterr().out)["systems"][0]["total"]["rate"] == pytest.approx(0.5 / 8)


def test_folders_pair_by_name(folder):
    said = folder(
        "ref", {"a.txt": "Rain today.", "b.txt": "Sun.", "c.txt": "Snow.", "d.txt": "Fog.", "README.txt": "x"}
    )
    whisper = {"a.json": '{"text": "Rain."}', "a.txt": "unread", "deep/b.txt": "", "out.c.srt": SRT, "z.txt": "Hail."}
    result = scoring.score(said, folder("hyp", whisper))
    assert [turn.edits for turn in result.turns if turn.id != "c"] == ["CD", "D", "D"]
    assert (result.missing, result.notes) == (["d"], ["Not in the reference, so not scored: z.txt"])
    with pytest.raises(InputError, match="strict scoring needs every recording, and this lacks d"):
        scoring.score(said, said.with_name("hyp"), strict=True)
    with pytest.raises(InputError, match=r"y/a.txt: 'a' is in .*x/a.txt too"):
        scoring.score(said, folder("twins", {"x/a.txt": "Rain.", "y/a.txt": "Rain."}))


def test_a_files_name_may_go_on_after_its_audios(folder):
    outputs = folder("out", {"a.wav.words.txt": "one", "b.1.MP3.large-v3.txt": "two"})
    assert scoring.score({"a": "one", "b.1": "two"}, outputs).total.correct == 2


def test_a_stored_output_is_read_once_and_scored(file):
    passages = scoring.read_output(file("my show.en.srt", SRT), ["other", "my_show"])
    assert [passage[:4] for passage in passages] == [(ONE, 0, 4, "my_show"), (f"{TWO} [door slams]", 4, 12, "my_show")]
    assert scoring.score(file("ref.stm", STM.replace("show", "my_show")), passages).total.errors == 1


def captions(*texts):
    return "".join(f"00:00:{2 * n:02},000 --> 00:00:{2 * n + 2:02},000\n{text}\n\n" for n, text in enumerate(texts))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["good evening", "good evening", "good evening\nhere is news", "here is news"], "good evening|here is news"),
        ([">> GOOD DAY.", ">> GOOD DAY.\nTHE STORM", "THE STORM\nIS HERE."], "GOOD DAY.|THE STORM|IS HERE."),
        (["<u>Good</u> day", "Good <u>day</u>", "<u>Ann</u> Lee", "Ann <u>Lee</u>"], "Good day|Ann Lee"),
        (["Thank you.", "Thank you.", "Two lines\nof it."], "Thank you.|Thank you.|Two lines of it."),
        ([">> Reporter: WE ARE LIVE.", "NOW. >> YES."], "Reporter=WE ARE LIVE.|Reporter=NOW.|YES."),
        (["- Ann: Is it bad?\n- Bob: Yes."], "Ann=Is it bad?|Bob=Yes."),
        (["Ann Lee: Hello.", "[SPEAKER_01]: Hi."], "Ann Lee=Hello.|SPEAKER_01=Hi."),
        (["Chapter One: The Storm.", "It was", "-5 then."], "Chapter One: The Storm.|It was|-5 then."),
    ],
)
def test_scrolling_lines_are_read_once_and_labels_are_speakers(file, texts, expected):
    passages = scoring.read_output(file("a.srt", captions(*texts)))
    assert "|".join("=".join(filter(None, [p.speaker, p.text])) for p in passages) == expected


def test_a_scripts_labels_are_no_words(file):
    result = scoring.score(file("ref.txt", "HOST: Good evening.\n\nDr. Lee: Hello.\n"), {"a": "good evening hello"})
    assert (result.total.errors, result.total.words) == (0, 3)


@pytest.mark.parametrize("text", ["1996 was a year", "Well-known men.\nThey left. (Applause)", "So, text, then"])
def test_prose_is_not_taken_for_a_format_with_ids(file, text):
    assert scoring.read_output(file("a.txt", text)) == [scoring.Passage(text.replace("\n", " "), recording="a")]


def test_brackets_in_prose_are_no_marks(file):
    result = scoring.score(file("a.txt", "a) rain {cough} today } ((maybe)) ("), {"a": "a rain today"})
    assert result.turns[0].edits == "CCCC"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.ctm", SRT, "x.ctm:1: expected .* looks like SubRip captions"),
        ("x.srt", "show 1 0.5 0.2 word\n", "x.srt:1: expected times .* looks like a CTM"),
        ("x.txt", '<?xml version="1.0"?>\n<tt></tt>', "looks like HTML or XML"),
        ("x", 'File type = "ooTextFile"\n', "looks like Praat's TextGrid"),
        ("x.uem", "show 1 0 9\n", "looks like a UEM"),
        ("x.wav", b"RIFF\0\0", "looks like audio/"),
        ("x", "SPEAKER show 1 0 5 <NA> <NA> ann <NA> <NA>\n", "looks like an RTTM"),
        ("x.json", '{"jobName": "a", "results": {}}', "not Whisper's.*its keys are jobName, results"),
        ("x.json", '{"segments": [{"start": 0}]}', "JSON of Whisper, but 'text' is missing"),
        ("x.json", '{\n"text": "a"\n', "x.json:3: this is not JSON"),
        ("x.csv", "show,rain today\n", "x.csv:1: a table needs a header"),
        ("x.csv", "id,text\nshow,rain, today\n", "x.csv:2: this row has 3 cells.*quotation marks"),
        ("x.csv", 'id,text\nshow,"rain\nlate,sun\n', "x.csv:2: the quotation marks"),
        ("x.csv", "id,text\nshow,rain\nshow,sun\n", "x.csv:3: the utterance 'show' is given twice, first on line 2"),
        ("x.csv", "id,text\nshow,rain\nnews,sun\n", "x.csv:3: the reference has no recording 'news'"),
        ("x.srt", SRT, "no recording 'x'; its first is 'show'. Name a file that has no ids after its recording"),
    ],
)
def test_a_file_that_is_not_understood_is_named_for_what_it_looks_like(file, name, text, message):
    with pytest.raises(InputError, match=message):
        scoring.score({"show": "rain", "late": "sun"}, file(name, text))


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(name=st.sampled_from(sorted(OUTPUTS)), data=st.data())
def test_a_damaged_output_is_scored_or_refused(tmp_path_factory, name, data):
    text, path = OUTPUTS[name], tmp_path_factory.getbasetemp() / name
    start = data.draw(st.integers(0, len(text)))
    insertion = data.draw(st.sampled_from(["", "null", "[]", "{", "}", "(", '"', "\n", "\t", ",", "-1", "1e999", " "]))
    path.write_text(text[:start] + insertion + text[start + data.draw(st.integers(0, 9)) :])
    try:
        result = scoring.score(path, path, formats=(data.draw(st.sampled_from([None, None, *FORMATS])), None))
    except InputError as error:
        assert name in str(error)
    else:
        assert result.total.errors >= 0 and scoring.as_text(result)


def turns_of(*texts):
    return [Turn("show", "1", f"s{n}", 10 * n, 10 * n + 10, (f"t{n}",), text) for n, text in enumerate(texts)]


@pytest.mark.parametrize("seed", range(20))
def test_sharing_out_costs_what_aligning_the_whole_does(seed):
    chance = random.Random(seed)
    texts = [" ".join(chance.choices([*"abcdef", "(g)"], k=chance.randrange(6))) for _ in range(6)]
    heard = {"show": " ".join(chance.choices("abcdefg", k=chance.randrange(25)))}

    def cost(result):
        left_out = sum(said == "(g)" and not word for t in result.turns for said, word in zip(*t[8:10], strict=True))
        return 4 * result.total.substituted + 3 * (result.total.deleted + result.total.inserted) + 2 * left_out

    assert cost(scoring.score(turns_of(*texts), heard)) == cost(scoring.score({"show": " ".join(texts)}, heard))


def test_words_between_turns_go_to_the_gap_or_by_their_rough_time(file):
    assert errors(scoring.score(turns_of("a b", "", "c d"), {"show": "a b x y c d"})) == {"t0": 0, "t1": 2, "t2": 0}
    late = file("show.srt", "00:00:00,000 --> 00:00:09,000\na b\n\n00:00:11,000 --> 00:00:19,000\nx c d\n")
    assert errors(scoring.score(turns_of("a b", "c d"), late)) == {"t0": 0, "t1": 1}


def test_untimed_words_of_a_turn_that_is_not_scored_are_dropped():
    said = turns_of("it rained all day in the", IGNORE, "the sun came out later")
    heard = "it rained all day in the buy the best soap in the world the sun came out late"
    assert [turn.edits for turn in scoring.score(said, {"show": heard}).turns] == ["CCCCCC", "CCCCS"]


def test_the_two_sides_of_a_call_meet_one_text():
    said = [Turn("c", "AB"[n % 2], "xy"[n % 2], n, n + 1, (), text) for n, text in enumerate(["hi", "yes", "bye"])]
    assert scoring.score(said, {"c": "hi yes bye"}).total.correct == 3


def test_a_ctm_whose_times_were_guessed_from_segments_is_shared_out():
    texts = [" ".join(f"Word{letter}{other}," for other in "abcdefghij") for letter in "abc"]
    words = " ".join(texts).split()
    guessed = [
        Word("show", "1", start + n * step, step, word)
        for start, step, part in ((0, 0.2, words[:12]), (2.4, 0.6, words[12:21]), (7.8, 2, words[21:]))
        for n, word in enumerate(part)
    ]
    assert scoring.score(turns_of(*texts), guessed).total.errors == 0
    assert scoring.score(turns_of(*texts), guessed, normalise=False).total.errors > 10


@pytest.mark.parametrize("heard", [timed("d e f", 5) + timed("g h", 12), {"show": "d e f g h"}])
def test_a_turn_that_the_uem_cuts_is_not_scored_and_is_counted(heard):
    regions = [Region("show", "1", 5, 15), Region("show", "1", 15, 19.9)]
    result = scoring.score(turns_of("a b c d e f", "g h", "i j"), heard, uem=regions)
    assert [turn.edits for turn in result.turns] == ["CC"]
    assert "Turns that the UEM cuts, and that are therefore not scored: 1" in scoring.as_text(result)
    with pytest.raises(InputError, match="the UEM holds no whole turn"):
        scoring.score(turns_of("a b c d e f"), heard, uem=regions)


def test_speakers_with_no_words_take_no_part_in_the_tests_on_speakers():
    said = turns_of("a b", "", "c d")
    outcomes = scoring.compare(scoring.score(said, {"show": "a b c d"}), scoring.score(said, {"show": "a x y z c"}))
    assert outcomes["sign"].samples == outcomes["wilcoxon"].samples == 2
