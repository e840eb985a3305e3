"""`call` is 16 s on the telephone. `weather` is 8 s in the studio and then 6 s over music."""

import shutil
from dataclasses import replace
from statistics import median

import pytest
import soundfile

import hub4
from hub4.commands import main
from recognizer.data.audio import RATE, read_audio
from recognizer.data.corpus import read_corpus
from recognizer.data.readers.speaker_table import Traits, parse_speaker_table
from scoring.files import InputError
from scoring.formats.stm import Turn, write_stm
from scoring.labels import condition_of, sex_of
from scoring.text.non_words import sounds_spontaneous

LATE_CAPTIONS = """1
00:00:04,500 --> 00:00:08,000
>> Ann: And the weather. The rain will move east during the night.

2
00:00:08,000 --> 00:00:12,000
Tomorrow should be cold and clear, with a strong wind along the coast.

3
00:00:12,500 --> 00:00:18,000
That is all for this evening. We will be back at the same time tomorrow. Good night.
"""
LOOSE_TEXT = """Copyright 2024. This is a rush transcript.

REPORTER: The water is still rising here, and the police have closed every road into the town.

REPORTER: Officials say that it could be a week before the power is back.
"""


def folder_of(tmp_path, corpus, files):
    (folder := tmp_path / "shows").mkdir()
    for name in ("call.wav", "weather.wav"):
        shutil.copy(corpus / name, folder)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_from_late_captions_to_a_table_by_condition_in_two_commands(
    small_corpus, small_system, small_recipe, tmp_path, capsys
):
    shows, news = folder_of(tmp_path, small_corpus, {"weather.srt": LATE_CAPTIONS}), tmp_path / "news"
    for command in (
        ["prepare", "srt", shows, "--out", news, "--system", small_system],
        ["run", small_recipe, "--corpus", news, "--out", tmp_path / "run", "--no-report"],
    ):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*map(str, command), "--jobs", "1"])
    printed = capsys.readouterr().out
    assert "41 of the text's 41 words are kept" in printed and "labels are a model's guesses" in printed
    assert {turn.speaker for turn in read_corpus(news).spoken_turns} == {"weather_ann"}
    result = hub4.score(news / "reference.stm", tmp_path / "run/baseline.ctm")
    assert result.total.rate < 0.1 and result.by_label["F3"].words >= 17


def test_loose_text_loses_its_heading_and_speech_without_text_is_not_scored(small_corpus, small_system, tmp_path):
    files = {"call.txt": LOOSE_TEXT, "weather.txt": "The old bridge was built more than ninety years ago. " * 3}
    summary = hub4.prepare("text", folder_of(tmp_path, small_corpus, files), tmp_path / "out", system=small_system)
    first, unscored, last = summary.turns
    assert first.text.startswith("the water") and last.text.startswith("officials") and unscored.ignored
    assert (first.end, last.start) == (unscored.start, unscored.end) and 5 < unscored.end - unscored.start < 9
    assert (first.speaker, condition_of(first), sex_of(first)) == ("call_reporter", "F2", "male")
    assert "weather.txt does not match" in str(summary) and list(read_corpus(tmp_path / "out").audio) == ["call"]


def test_align_reads_digits_passes_over_other_speech_and_names_wrong_text(small_corpus, small_system, tmp_path):
    right = "call 1 bo 0 16 about 200 families will spend the night at the high school\n"
    wrong = "weather 1 ann 0 8 the old bridge was built more than ninety years ago and it is no longer safe\n"
    corpus = folder_of(tmp_path, small_corpus, {"reference.stm": right + wrong})
    aligned = hub4.align(corpus, small_system)
    assert [word.text for word in aligned.words] == right.split()[5:]
    assert [turn.line for turn in aligned.skipped] == [2]
    assert median(word.confidence for word in aligned.words) > 0.75
    whole = hub4.align(small_corpus, small_system, as_given=True).words
    about = [word.text for word in whole].index("about")
    assert aligned.words[1].start == pytest.approx(whole[about + 1].start, abs=0.05)
    assert aligned.words[1].end == pytest.approx(whole[about + 2].end, abs=0.05)
    (corpus / "reference.stm").write_text(wrong)
    with pytest.raises(InputError, match="nothing was aligned"):
        hub4.align(corpus, small_system)


def test_align_listens_only_to_the_turn_whose_text_lacks_words_and_doubts_a_wrong_word(small_corpus, tmp_path):
    studio = next(turn for turn in read_corpus(small_corpus).spoken_turns if turn.recording == "weather")
    corpus = folder_of(tmp_path, small_corpus, {})
    for text, is_heard in (studio.text, False), (studio.text.replace("east", "shoulder"), None), ("the weather", True):
        write_stm(corpus / "reference.stm", [replace(studio, text=text)])
        aligned = hub4.align(corpus, workers=(workers := hub4.Workers(1)))
        assert [word.text for word in aligned.words] == text.split()
        if is_heard is None:
            assert min(aligned.words, key=lambda word: word.confidence).text == "shoulder"
        else:
            assert ("last pass" in workers.times) == is_heard


def test_align_times_a_quiet_side_as_it_does_a_loud_one(small_corpus, tmp_path):
    corpus = folder_of(tmp_path, small_corpus, {})
    write_stm(corpus / "reference.stm", [read_corpus(small_corpus).spoken_turns[0]])
    level = hub4.align(corpus, as_given=True).words
    samples = read_audio(corpus / "call.wav")
    samples[round(level[len(level) // 2].start * RATE) :] *= 10 ** (-30 / 20)
    soundfile.write(corpus / "call.wav", samples, RATE, "FLOAT")
    quiet = hub4.align(corpus, as_given=True).words
    assert [word.end for word in quiet] == pytest.approx([word.end for word in level], abs=0.055)


def test_label_fills_in_only_what_is_lacking_and_follows_the_table(small_corpus, tmp_path):
    stm = "call 1 bo 0 16 hello\nweather 1 ann 0 8 <mine> hello\nweather 1 li 8.2 14 <o,unknown> hello\n"
    corpus = folder_of(tmp_path, small_corpus, {"reference.stm": stm + "weather 1 al 14 14.1 <F5,male> hello\n"})
    (tmp_path / "speakers.csv").write_text("speaker,dialect\nLi,non-native\nnobody,native\n")
    summary = hub4.label(
        corpus, tmp_path / "out", speakers=tmp_path / "speakers.csv", workers=hub4.Workers(1, cache=tmp_path / "cache")
    )
    labels = [turn.labels for turn in read_corpus(tmp_path / "out").reference.turns]
    assert labels == [("o", "f2", "male"), ("o", "f0", "female", "mine"), ("o", "fx", "female"), ("F5", "male")]
    assert "such as nobody" in str(summary) and "3 turns are model-labelled" in str(summary)


def test_a_table_of_speakers_as_people_type_it():
    table = parse_speaker_table('Name;Dialect\n"Li Wu";Non native;;male\nann\tspontaneous\n\n', "t")
    assert table == {"li_wu": Traits("non-native", sex="male"), "ann": Traits(mode="spontaneous")}
    with pytest.raises(InputError, match="t:2: expected a speaker"):
        parse_speaker_table("ann planned\nbo nonative\n", "t")


def test_one_hesitation_does_not_make_speech_spontaneous():
    def turn(text):
        return [Turn("a", "1", "ann", 0, 9, text=text)]

    assert sounds_spontaneous(turn("well uh i i think you know it was late"))
    assert not sounds_spontaneous(turn("uh the council has agreed to build a bridge"))
