"""Written text is normalised by default, and every reading of it is right."""

import json
import random
import re
from importlib.resources import files

import jiwer
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from whisper_normalizer.english import EnglishTextNormalizer

import lm
import scoring
from hub4.commands import main
from scoring.files import InputError
from scoring.formats.ctm import Word
from scoring.formats.stm import Turn
from scoring.spoken import spoken, spoken_by_word

READINGS = {
    "The FBI told CNN.": ["the f. b. i. told c. n. n.", "the fbi told c n n", "The F.B.I. told C.N.N."],
    "The U.S. team on TV": ["the u s team on t v", "The US team on T.V."],
    "THE FBI PAID $5 ON MAY 2.": ["the f b i paid five dollars on may second"],
    "two CEOs": ["two c e o's", "two ceos"],
    "2019": ["two thousand nineteen", "twenty nineteen", "two thousand and nineteen"],
    "1905": ["nineteen oh five", "nineteen hundred and five"],
    "1,500 troops": ["fifteen hundred troops", "one thousand five hundred troops", "1500 troops"],
    "1,000s of people": ["thousands of people"],
    "a Boeing 747": ["a boeing seven forty seven", "a boeing seven four seven"],
    "call 911": ["call nine one one", "call nine eleven"],
    "1.80, 0.5": ["one point eight point five", "one point eighty zero point five"],
    "$.50": ["fifty cents", "50¢"],
    "$1.50": ["a dollar fifty", "one dollar and fifty cents", "one fifty"],
    "a $5 billion deal": ["a five billion dollar deal", "a $5bn deal"],
    "$5 to $10 million": ["five to ten million dollars", "$5-$10 million"],
    "a 35-mm lens": ["a thirty five millimeter lens", "a thirty five millimetre lens", "a 35mm lens"],
    "50 km/h, 6 ft, 20°C": ["fifty kilometers per hour six feet twenty degrees celsius"],
    "50%-60%": ["fifty percent to sixty percent", "fifty to sixty per cent"],
    "pages 10-12": ["pages ten to twelve", "pages ten through twelve"],
    "World War II, Henry VIII": ["world war two henry the eighth", "World War 2, Henry the 8th"],
    "World War I, Super Bowl XLVIII": ["world war one super bowl forty eight"],
    "2 May, June 3": ["the second of may june the third"],
    "7:00 p.m.": ["seven p m", "seven o'clock pm", "7 PM"],
    "¥500, ₹2 million": ["five hundred yen two million rupees"],
    "a 2:1 lead at 5'10\"": ["a two to one lead at five foot ten", "a two one lead at five ten"],
    "3 \u00d7 4": ["three times four", "three by four"],
    "ann@example.com, www.example.org": ["ann at example dot com w w w dot example dot org"],
    "3½": ["three and a half", "3.5"],
    "They criticized the neighbor's café.": ["they criticised the neighbour's cafe"],
    "(Music) Good night. (upbeat music) [door slams]": ["good night"],
    "(bell tolls) Hello.": ["hello"],
    "Mm-hmm, OK, I don't.": ["mhm okay i do not"],
}


def timed(text):
    return [Word("show", "1", 0.4 * n, 0.3, word) for n, word in enumerate(text.split())]


@pytest.mark.parametrize(("written", "other"), [(key, text) for key, texts in READINGS.items() for text in texts])
def test_any_reading_is_right_on_either_side(written, other):
    for said, heard in ((written, other), (other, written)):
        assert scoring.score({"u": said}, {"u": heard}).total.errors == 0
        assert scoring.score([Turn("show", "1", "s", 0, 99, (), said)], timed(heard)).total.errors == 0
        assert scoring.score(timed(said), timed(heard)).total.errors == 0


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("2019", "2018"),
        ("1,500", "fifteen thousand"),
        ("$5 million", "£5 million"),
        ("$5", "five"),
        ("1.05", "1.5"),
        ("the U.S.", "the us"),
        ("And I left.", "and one left"),
        ("World War II", "World War I"),
        ("50 km", "50 kg"),
        ("Go home.", "(we could say anything at all in here) go home"),
    ],
)
def test_other_words_are_still_wrong(said, heard):
    assert scoring.score({"u": said}, {"u": heard}).total.errors > 0


def test_every_british_spelling_of_whispers_list_is_right():
    pairs = json.loads(files("whisper_normalizer").joinpath("normalizers/english.json").read_text())
    pairs = {british: american for british, american in pairs.items() if (british + american).isalpha()}
    del pairs["mhm"]  # which says yes, and is no hesitation
    result = scoring.score({word: word for word in pairs}, pairs, normalise=True)
    assert len(pairs) > 1700 and result.confusions == {}


@pytest.mark.parametrize(
    "text", ["the f. b. i. (uh) %hesitation pre- [noise] <unk> w12", "GOOD EVENING MR. LEE", "a " * 300 + "corp."]
)
def test_spoken_forms_are_left_alone(text):
    assert scoring.score({"u": text}, {"u": text.lower()}).normalisation is None


def test_the_first_line_says_so_and_an_option_turns_it_off(file, capsys):
    def first_lines(*arguments):
        with pytest.raises(SystemExit):
            main(["score", *map(str, arguments)])
        return [line for line in capsys.readouterr().out.split("\n") if "error rate" in line]

    said, written = file("ref.trn", "the grey cat (u1)\n"), file("a.trn", "The gray cat. (u1)\n")
    note = "0.0% (errors 0, words 3); normalised as written English, which --no-normalise turns off"
    assert first_lines(said, written, "--no-normalise") == ["a.trn: word error rate 66.7% (errors 2, words 3)"]
    both = first_lines(said, written, file("b.trn", "the gray cat (u1)\n"))  # so that the two can be compared
    assert both == [f"{name}: word error rate {note}" for name in ("a.trn", "b.trn")]


def test_other_languages_keep_english_numbers_out(file):
    written, said = "Son 21 casas, 1.500 euros y 3,5%.", "son veintiuna casas mil quinientos euros y tres coma cinco"
    assert scoring.score({"u": f"{said} por ciento"}, {"u": written}, language="es-MX").total.errors == 0
    assert spoken("1996 Jahre", "de") == "eintausendneunhundertsechsundneunzig jahre"
    assert spoken("Mwaka 12.", "xx") == "mwaka 12"
    assert scoring.score({"u": "Было 12 лет."}, {"u": "было"}).turns[0].reference == ["было", "12", "лет"]
    assert "".join(lm.Source(file("a.txt", "Son 25."), language="es").blocks()) == "son veinticinco\n"
    with pytest.raises(InputError, match="not a code such as"):
        scoring.score({"u": "a"}, {"u": "a"}, language="spanish")


@pytest.mark.parametrize(("name", "compat"), [("whisper", None), ("whisper-original", "whisper")])
def test_whispers_normaliser_gives_the_counts_of_jiwer(file, name, compat):
    chance, normalise = random.Random(0), EnglishTextNormalizer(compat=compat)
    words = ["It's", "twenty", "five", "$5", "-3", "(um)", "uh", "colour,", "Mr.", "{x}", "a", "b", "c", "won\u2019t"]
    for _ in range(20):
        said, heard = ("HOST: " + "\nANN: ".join(" ".join(chance.choices(words, k=9)) for _ in "ab") for _ in "ab")
        total = scoring.score(file("a.txt", said), file("b.txt", heard), normaliser=name).total
        theirs = jiwer.process_words(*(normalise(" ".join(text.split())) for text in (said, heard)))
        assert total.errors == theirs.substitutions + theirs.deletions + theirs.insertions
        assert total.words == len(theirs.references[0])


def test_whispers_original_rules_take_a_possessive_for_is():
    said, heard = {"u": "Ann's car"}, {"u": "Ann is car"}
    assert scoring.score(said, heard, normaliser="whisper-original").total.errors == 0
    assert scoring.score(said, heard, normaliser="whisper").total.errors == 2


def test_whispers_normaliser_gives_the_table_by_condition():
    said = [
        Turn("show", "1", "s", 0, 1, ("F0",), "twenty five men"),
        Turn("show", "1", "s", 1, 9, ("F1",), "they left"),
    ]
    result = scoring.score(said, timed("25 men. They laughed."), normaliser="whisper")
    assert {label: (c.errors, c.words) for label, c in result.by_label.items()} == {"F0": (0, 2), "F1": (1, 2)}


def test_each_written_word_gets_its_spoken_words():
    written = ["On", "May", "2,", "$5", "million", "--", "went", "to", "St.", "Louis."]
    said = ["on", "may", "second", "five", "million dollars", "", "went", "to", "saint", "louis"]
    assert list(map(" ".join, spoken_by_word(written))) == said


PIECES = [*"0129 ,.:/-$%'()[]s½IVX", "May ", "th", " pm", "1999", " million", " to ", "km", "U.S.", "Dr. ", "War "]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_text_matches_itself_and_its_likeliest_reading(text):
    assert [word for words in spoken_by_word(text.split()) for word in words] == spoken(text).split()
    bare = text.translate(dict.fromkeys(map(ord, "()[]")))
    assume(not re.search(r"(^| )[-%][A-Za-z]|[A-Za-z]-( |$)", bare))  # a reference's fragments and hesitations
    for heard in (bare, spoken(bare)):
        assert scoring.score({"u": f"So {bare}"}, {"u": f"so {heard}"}).total.errors == 0
    assert scoring.score([Turn("show", "1", "s", 0, 99, (), f"So {text}")], timed(text)).total.words > 0
