"""Texts and lists at and past the limits, and in the forms that people save them in."""

import bz2
import gzip
import lzma
from collections import deque

import pytest

import lm
from lm import streams
from scoring.files import InputError
from scoring.formats.stm import Turn
from scoring.text.non_words import turn_text


@pytest.mark.parametrize(("codec", "suffix"), [(gzip, ".gz"), (bz2, ".bz2"), (lzma, ".xz")])
def test_a_file_that_unpacks_out_of_all_proportion_is_refused(codec, suffix, write, babble, monkeypatch):
    monkeypatch.setattr(streams, "_FREE_EXPANSION", 0)
    text = babble(0, 300)
    assert "".join(streams.read_blocks(write(codec.compress(text.encode()), suffix))) == text
    with pytest.raises(InputError, match=f"{suffix}: unpacks past the limit of 200 times"):
        deque(streams.read_blocks(write(codec.compress(b"a b\n" * 100_000), suffix)))


@pytest.mark.parametrize("offset", [1, 4999, 5000])
@pytest.mark.parametrize("read", [lm.read_vocabulary, lm.count_words])
def test_the_longest_word(read, offset, write):
    before, word = "\n" * offset, "w" * streams.LONGEST_WORD
    assert list(read(write(before + word))) == [word]
    with pytest.raises(InputError, match=f":{offset + 1}: a word is past the limit of 10,000 characters"):
        read(write(before + word + "w"))


def test_the_longest_compound(write):
    assert lm.read_compounds(write("a " * 20)) == ["_".join("a" * 20)]
    with pytest.raises(InputError, match=":2: this compound is past the limit of 20 words"):
        lm.read_compounds(write("let me\n" + "a " * 21))


def test_a_lexicon_that_shares_no_word_with_the_text_is_an_error():
    with pytest.raises(InputError, match="none of the lexicon's"):
        lm.select_vocabulary({"rain": 2}, lexicon=["snow"])


def test_a_compressed_stm_is_still_an_stm(write):
    stm = write(gzip.compress(b"show 1 ann 0 1 <F0> it rained\n"), ".STM.gz")
    assert lm.count_words(stm) == {"it": 1, "rained": 1}
    assert lm.perplexity_by_label(lm.null_grammar(["it"]), stm)["F0"].unknown == 1


@pytest.mark.parametrize("as_is", [False, True])
def test_text_from_a_word_processor_or_from_cat(as_is, write):
    path = write("\ufeffit\u2019s\u00a0here\n\ufeffit's\n")
    assert lm.count_words(lm.Source(path, as_is=as_is)) == {"it's": 2, "here": 1}
    assert lm.read_vocabulary(path) == ["it's"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{ a { b / c } / d } e", "a b e"),
        ("{i'm / i am} { @ / uh } here", "i'm here"),
        ("{breath} (uh)", "{breath} uh"),
    ],
)
def test_a_turn_gives_the_first_of_its_alternatives(text, words):
    assert turn_text(Turn("show", "1", "ann", 0, 1, (), text)) == words
