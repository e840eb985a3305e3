"""The GMM/HMM recogniser: analyse, choose each speaker's models, search, adapt to the words found, search again."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from recipes.engine.workers import Workers
from recipes.recognisers import Recognised
from recipes.settings import System
from recipes.settings.sections import Model
from recipes.stages import models, vocabulary
from recipes.stages.analysis import Analysis, Piece, Turn, analyse, projected
from recipes.stages.decoding import Adapted, Decoded, adapt, decode, likeliest
from recipes.stages.jobs import Job
from recipes.stages.listing import CrossWord, list_hypotheses
from recipes.stages.models import Voice
from recipes.transcripts import Heard
from recognizer.adaptation.model_sets import candidates
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.search.viterbi import Pruning

_FIRST_GRAPH = 5.0  # the graph beam of a pass that only needs posteriors, in language-model weights


class Item(NamedTuple):
    """A piece, with all that decides how it is searched."""

    job: int
    turn: Turn
    piece: Piece
    sources: vocabulary.NetworkSources


def recognise(
    jobs: Sequence[tuple[Job, list[Turn]]], system: System, workers: Workers
) -> Iterator[Recognised | Exception]:
    analyses = analyse_jobs(jobs, system, workers)
    items = with_features(items_of(jobs, analyses, system), workers)
    for sources in dict.fromkeys(item.sources for item in items):
        vocabulary.report_guesses(*vocabulary.network(sources)[1])
    decoded = search_items(items, system, workers)
    rescoring = models.grammar(system.models.rescoring, system.models)
    finding = (system.rescoring.method, system.rescoring.n, (system.search.lm_weight, system.search.word_penalty))
    tasks = [
        (d.graph, i.piece.start, i.sources.language_model, rescoring, *finding, _cross_word(i, system, workers))
        for i, d in zip(items, decoded, strict=True)
    ]
    results = zip(items, decoded, workers.map("rescore", list_hypotheses, tasks), strict=True)
    for (_, turns), analysis in zip(jobs, analyses, strict=True):
        if isinstance(analysis, Exception):
            yield analysis
            continue
        heard: list[list[Heard]] = [[] for _ in turns]
        for piece, (item, found, lists) in zip(analysis.pieces, results, strict=False):
            heard[piece.turn].append(Heard(piece.start, found.graph, item.sources.language_model, lists))
        yield Recognised(heard, analysis.duration)


def _cross_word(item: Item, system: System, workers: Workers) -> CrossWord | None:
    model = system.models.cross_word if system.rescoring.method != "none" else None
    return CrossWord(model, item.piece.features, item.sources, workers.device) if model else None


def analyse_jobs(
    jobs: Sequence[tuple[Job, list[Turn]]], system: System, workers: Workers
) -> list[Analysis | Exception]:
    chopping = (system.chopping, system.segmenter.shortest_piece, system.segmenter.longest_piece)
    tasks = [
        (job.source, turns, [acoustic_for(turn, system) for turn in turns], chopping, workers.device)
        for job, turns in jobs
    ]
    return list(workers.map("features", analyse, tasks, keep_going=True))


def acoustic_for(turn: Turn, system: System) -> Model:
    chosen, narrow = system.models, turn.segment.kind == "telephone" and system.adaptation.conditions
    return chosen.telephone if chosen.telephone and narrow else chosen.acoustic


def items_of(
    jobs: Sequence[tuple[Job, list[Turn]]], analyses: Sequence[Analysis | Exception], system: System
) -> list[Item]:
    chosen, search = system.models, system.search
    fillers = (search.pause, search.filler, search.hesitations, search.hesitation)

    def item(job: int, piece: Piece) -> Item:
        turn = jobs[job][1][piece.turn]
        grammar = models.grammar(turn.first_pass(chosen), chosen)
        acoustic = acoustic_for(turn, system)
        dictionary = vocabulary.Dictionary.of(chosen, models.acoustic_model(acoustic).phones)
        return Item(job, turn, piece, vocabulary.NetworkSources(acoustic, dictionary, grammar, *fillers))

    return [
        item(job, piece) for job, found in enumerate(analyses) if isinstance(found, Analysis) for piece in found.pieces
    ]


def with_features(items: Sequence[Item], workers: Workers) -> list[Item]:
    tasks = [(item.piece.features, item.sources.acoustic, workers.device) for item in items]
    return [
        item._replace(piece=item.piece._replace(features=features))
        for item, features in zip(items, workers.map("project", projected, tasks), strict=True)
    ]


def choose_voices(items: Sequence[Item], system: System, workers: Workers) -> list[Voice]:
    """Each item's model set: by its speaker's labels as far as they go, and then by likelihood."""
    chosen, by = system.models, (system.adaptation.conditions, system.adaptation.sex)
    voices, tasks, undecided = [Voice(item.sources.acoustic) for item in items], [], []
    for pool in _pools(items, lambda n: items[n].turn.cluster) if chosen.sets else ():
        turn, acoustic = items[pool[0]].turn, items[pool[0]].sources.acoustic
        names = models.model_sets(acoustic, chosen.sets) if chosen.sets and acoustic == chosen.acoustic else ()
        options = [
            Voice(acoustic, chosen.sets, name)
            for name in candidates(names, turn.condition, turn.segment.kind, turn.segment.sex, *by)
        ]
        if options:
            tasks.append(([items[n].piece.features for n in pool], options, workers.device))
            undecided.append((pool, options))
    for (pool, options), best in zip(undecided, workers.map("choose models", likeliest, tasks), strict=True):
        for number in pool:
            voices[number] = options[best]
    return voices


def search_items(items: Sequence[Item], system: System, workers: Workers) -> list[Decoded]:
    search, adaptation, voices = system.search, system.adaptation, choose_voices(items, system, workers)
    features, adapted = [item.piece.features for item in items], [Adapted(voice) for voice in voices]

    def shared(n: int) -> Hashable:
        return voices[n], items[n].turn.pool(adaptation.pool, items[n].piece.turn)

    def run(stage: str, numbers: Sequence[int], share: float, graph_beam: float) -> list[Decoded]:
        beams = (share * search.beam, share * search.word_beam, max(round(share**4 * search.most_active), 10))
        rest = (Pruning(*beams, search.lm_weight, search.word_penalty), graph_beam, workers.device)
        tasks = [(features[n], items[n].sources, adapted[n], *rest) for n in numbers]
        return list(workers.map(stage, decode, tasks))

    fewest = adaptation.shortest * FRAME_RATE
    pools = [pool for pool in _pools(items, shared) if sum(len(features[n]) for n in pool) >= fewest]
    pooled = list(chain.from_iterable(pools))
    for _ in range(adaptation.passes if adaptation.mllr else 0):
        decoded = iter(run("first pass", pooled, adaptation.narrowing, _FIRST_GRAPH * search.lm_weight))
        tasks = [
            (
                [features[n] for n in pool],
                [next(decoded)[1:] for _ in pool],
                voices[pool[0]],
                adaptation,
                workers.device,
            )
            for pool in pools
        ]
        for pool, moved in zip(pools, workers.map("adapt", adapt, tasks), strict=True):
            for number in pool:
                adapted[number] = moved
    return run("last pass", range(len(items)), 1.0, search.graph_beam)


def _pools(items: Sequence[Item], key: Callable[[int], Hashable]) -> list[list[int]]:
    """The numbers of the items of one recording and one acoustic model that have the same key."""
    pools: dict[Hashable, list[int]] = {}
    for number, item in enumerate(items):
        pools.setdefault((item.job, item.sources.acoustic, key(number)), []).append(number)
    return list(pools.values())
