"""Writing training text: spoken form, and on request spelled acronyms, compound words, fillers and breaths."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lm.streams import writing
from lm.text.compounds import Compounds
from lm.text.disfluencies import Disfluencies, filler_contexts
from lm.text.normalising import ACRONYM, normalise, unwrap, written_sentences
from lm.text.sources import Source, Texts, sources_of
from scoring.files import InputError, StrPath, note_inputs
from scoring.guard import guarded, will_write


@dataclass(frozen=True)
class Preparation:
    wrapped: bool = False  # paragraphs are wrapped at a margin, with blank lines between them
    acronyms: int | None = None  # only so many of the commonest stay whole words (LIMSI: 1000); by default all do
    compounds: Sequence[str] = ()  # such as "let_me"
    fillers: float = 0  # for each word (LIMSI: 0.005)
    breaths: float = 0  # for each word (LIMSI: 0.04)
    fillers_like: StrPath | None = None  # a transcript that shows after which words fillers come
    seed: int = 0


@guarded()
def write_spoken(texts: Texts, path: StrPath, settings: Preparation | None = None) -> tuple[int, int]:
    """Write the texts a sentence a line. Returns the number of sentences and of words."""
    sources, sentences, words = sources_of(texts), 0, 0
    will_write(path)
    note_inputs(source.path for source in sources)
    with writing(path) as file:
        for block in _prepared(sources, settings or Preparation()):
            sentences += block.count("\n")
            words += block.count("\n") + block.count(" ")
            file.write(block.encode())
        if not words:
            raise InputError("there are no words in this text", sources[0].path)
    return sentences, words


def _prepared(sources: Sequence[Source], settings: Preparation) -> Iterator[str]:
    contexts = filler_contexts(Source(settings.fillers_like).blocks()) if settings.fillers_like else None
    disfluencies = Disfluencies(settings.fillers, settings.breaths, contexts, settings.seed)
    disfluent, compounds = bool(settings.fillers or settings.breaths), Compounds(settings.compounds)
    spelled = set() if settings.acronyms is None else rare_acronyms(sources, settings.acronyms)
    for source in sources:
        for block in map(unwrap if settings.wrapped else str, source.raw_blocks()):
            text = compounds.join_lines(normalise(block, spelled=spelled, pauses=disfluent, language=source.language))
            yield disfluencies.add(text) if disfluent else text


def rare_acronyms(sources: Iterable[Source], common: int) -> set[str]:
    """The acronyms beyond the `common` most frequent. Capitals for emphasis are told by their lower-case twins."""
    capitals, ordinary = Counter[str](), set[str]()
    for source in sources:
        if Path(source.path).is_fifo():
            raise InputError("counting acronyms reads the text twice, which a pipe cannot be", source.path)
        for block in source.raw_blocks():
            text = "\n".join(line for line in written_sentences(block.split("\n")) if not line.isupper())
            capitals.update(ACRONYM.findall(text))
            ordinary.update(re.findall(r"\b[A-Za-z][a-z]{1,5}\b", " ".join(set(text.split()))))
    acronyms = [word for word in capitals if word.lower() not in ordinary and word.title() not in ordinary]
    return set(sorted(acronyms, key=lambda word: (-capitals[word], word))[common:])
