"""The default system with its real model: its word error on the demo show, and speech that is quiet, short or last."""

import numpy as np
import pytest
import soundfile

import scoring
from recipes.experiments.recipe import DEMO
from recipes.pipeline import transcribe
from recognizer.data.audio import RATE
from scoring.formats.stm import read_stm
from tests.hard_speech import crowd, cut, hiss, in_a_crowd, turned_down

EXCHANGE = [  # the anchor and the reporter by turns: seconds of the demo show, and the words
    (18.8, 20.7, "the city council has agreed"),
    (78.6, 80.15, "the government said today"),
    (100.15, 102.45, "the rain will move east during the night"),
    (95.0, 96.82, "the stock market closed higher"),
    (52.85, 55.2, "our reporter is on the line"),
    (76.6, 78.3, "now the business news"),
    (102.6, 104.8, "tomorrow should be cold and clear"),
]
LONE = {"tonight": (9.05, 9.8), "nobody": (65.6, 66.17), "tomorrow": (102.6, 103.22), "milk": (84.05, 84.5)}
WEATHER = (
    "and the weather the rain will move east during the night tomorrow should be cold and clear "
    "with a strong wind along the coast"
)


@pytest.fixture
def hear(default_system, tmp_path):
    def words_of(samples, *settings):
        soundfile.write(tmp_path / "case.flac", samples, RATE)
        return transcribe(tmp_path / "case.flac", default_system, settings).words

    return words_of


def text(words):
    return " ".join(word.text for word in words)


def test_word_error_on_the_demo_show(hear):
    """The theme, the headlines over it, and the report by telephone: the show's hardest 35 seconds."""
    turns = [turn for turn in read_stm(DEMO / "reference.stm").turns if turn.start in (6.0, 55.47)]
    heard = hear(np.r_[cut(2, 18.77), cut(55.47, 74)])
    total = scoring.score({"case": " ".join(turn.text for turn in turns)}, {"case": text(heard)}).total
    assert total.correct >= 81 and total.errors <= 1  # all 82 are right here; other processors round differently


@pytest.mark.parametrize(("decibels", "settings"), [(20, []), (30, ["segment=false"])])
def test_the_quiet_side_of_a_quick_exchange_is_heard(hear, decibels, settings):
    turns = [turned_down(cut(start, end), decibels * (n % 2)) for n, (start, end, _) in enumerate(EXCHANGE)]
    assert text(hear(np.concatenate(turns), *settings)) == " ".join(words for *_, words in EXCHANGE)


def test_speech_after_a_drop_in_level_is_heard(hear):
    samples = np.r_[cut(99.1, 102.5), turned_down(cut(102.5, 107.2), 30)]
    assert text(hear(samples, "segment=false")) == WEATHER


@pytest.mark.parametrize(("room", "settings"), [(np.inf, []), (35, []), (35, ["segment=false"])])
def test_lone_words_are_heard_at_their_times(hear, room, settings):
    """The room's noise is that many dB down, so the first case has digital silence."""
    words = [cut(*span) for span in LONE.values()]
    padded = [np.pad(word, 3 * RATE) for word in words]
    samples, starts = np.concatenate(padded), 3 + np.cumsum([0, *map(len, padded[:-1])]) / RATE
    heard = hear(samples + hiss(len(samples) / RATE, words[0], room), *settings)
    assert text(heard) == " ".join(LONE)
    for word, start, spoken in zip(heard, starts, words, strict=True):
        assert start - 0.1 <= word.start < word.end <= start + len(spoken) / RATE + 0.2


def test_the_first_word_of_a_sentence_is_heard_when_it_is_the_last_of_the_file(hear):
    assert hear(cut(99.1, 103.24))[-1].text == "tomorrow"


def test_speech_in_a_crowd_is_heard_and_the_crowd_alone_is_not(hear):
    samples = in_a_crowd(cut(99.1, 107.2), 2)
    assert text(heard := hear(samples)) == text(hear(samples, "segment=false")) and len(heard) >= 20
    assert hear(crowd(10 * RATE) / 10) == []


def test_music_or_noise_alone_gives_no_word(hear):
    music = np.resize(cut(1, 5), 30 * RATE)
    assert hear(music) == hear(hiss(30, music, 0)) == []
