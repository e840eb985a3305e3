"""The passes over all the pieces: choose each speaker's models, search, adapt to the words found, search again."""

from collections.abc import Sequence

from recipes.engine.workers import Workers
from recipes.models.acoustic import ModelSet, model_sets
from recipes.models.language import language_model
from recipes.recognisers.gmm.analysis import Piece
from recipes.recognisers.gmm.tasks import Adapted, Adapting, Choosing, CrossWord, Decoding, Listing
from recipes.recognisers.listing import Lister
from recipes.settings.sections import Search
from recipes.settings.shared import SharedSettings
from recipes.transcripts import Hypotheses
from recognizer.adaptation.model_sets import candidates
from recognizer.front_end.spectra import FRAME_RATE
from recognizer.pools import adaptation_pools, pools
from recognizer.search.viterbi import Pruning
from recognizer.search.word_graph import WordGraph

# In language-model weights:
_FIRST_GRAPH_BEAM = 5.0  # of a pass that only needs posteriors
_EXPANSION_BEAM = 10.0  # when the rescoring model is put on the whole graph
# The HMMs within a beam grow about as its fourth power, so a narrower pass caps them likewise.
_ACTIVE_GROWTH, _FEWEST_ACTIVE = 4, 10
_LONGEST_WORD = 1.0  # seconds


def choose_model_sets(pieces: Sequence[Piece], system: SharedSettings, workers: Workers) -> list[ModelSet]:
    """Each piece's model set: by its speaker's labels as far as they go, and then by likelihood."""
    acoustic, sets, adaptation = system.models.acoustic, system.models.sets, system.adaptation
    choices = [ModelSet(piece.sources.acoustic) for piece in pieces]
    speakers, tasks = [], []
    for pool in pools((piece.place.recording, piece.sources.acoustic, piece.turn.cluster) for piece in pieces):
        if not sets or pieces[pool[0]].sources.acoustic != acoustic:
            continue
        segment, condition = pieces[pool[0]].turn
        available = model_sets(acoustic, sets)
        if names := candidates(available, condition, segment.kind, segment.sex, adaptation.conditions, adaptation.sex):
            options = [ModelSet(acoustic, sets, name) for name in names]
            speakers.append(pool)
            features = [pieces[number].features for number in pool]
            tasks.append(Choosing(features, options, adaptation.sample, workers.device))
    for pool, task, best in zip(speakers, tasks, workers.run("choose models", tasks), strict=True):
        for number in pool:
            choices[number] = task.model_sets[best]
    return choices


def adapt_to_first_pass(
    pieces: Sequence[Piece], choices: Sequence[ModelSet], system: SharedSettings, workers: Workers
) -> list[Adapted]:
    """Each piece's model set, moved by MLLR toward the words that a narrow search finds in its pool."""
    settings, adapted = system.adaptation, [Adapted(model_set) for model_set in choices]
    keys = [
        (piece.place.recording, model_set, piece.turn.pool(settings.pool, piece.place.turn))
        for piece, model_set in zip(pieces, choices, strict=True)
    ]
    shared = adaptation_pools(keys, [len(piece.features) / FRAME_RATE for piece in pieces], settings.shortest)
    numbers = [number for pool in shared for number in pool]
    pruning, graph_beam = _pruning(system.search, settings.narrowing), _FIRST_GRAPH_BEAM * system.search.lm_weight
    for _ in range(settings.passes if settings.mllr else 0):
        decoding = [
            Decoding(
                features=pieces[n].features,
                sources=pieces[n].sources,
                adapted=adapted[n],
                pruning=pruning,
                graph_beam=graph_beam,
                looks_ahead=system.search.lookahead,
                device=workers.device,
                stride=settings.stride,
            )
            for n in numbers
        ]
        decoded = dict(zip(numbers, workers.run("first pass", decoding), strict=True))
        adapting = [
            Adapting(
                features=[pieces[number].features for number in pool],
                states=[decoded[number].states for number in pool],
                posteriors=[decoded[number].posteriors for number in pool],
                model_set=choices[pool[0]],
                settings=settings,
                device=workers.device,
            )
            for pool in shared
        ]
        for pool, moved in zip(shared, workers.run("adapt", adapting), strict=True):
            for number in pool:
                adapted[number] = moved
    return adapted


def last_pass(
    pieces: Sequence[Piece], adapted: Sequence[Adapted], system: SharedSettings, workers: Workers
) -> list[WordGraph]:
    pruning, graph_beam = _pruning(system.search, 1.0), system.search.graph_beam
    decoding = [
        Decoding(piece.features, piece.sources, models, pruning, graph_beam, system.search.lookahead, workers.device)
        for piece, models in zip(pieces, adapted, strict=True)
    ]
    return [decoded.graph for decoded in workers.run("last pass", decoding)]


def list_hypotheses(
    pieces: Sequence[Piece], graphs: Sequence[WordGraph], system: SharedSettings, workers: Workers
) -> list[Hypotheses]:
    lister = Lister.of(system, system.models, _EXPANSION_BEAM * max(system.search.lm_weight, 1))
    second_model = system.models.cross_word if system.rescoring.method != "none" else None
    tasks = []
    for piece, graph in zip(pieces, graphs, strict=True):
        cross_word = CrossWord(second_model, piece.features, piece.sources, workers.device) if second_model else None
        tasks.append(Listing(graph, piece.start, piece.sources.language_model, lister, cross_word))
    words = {model: language_model(model).words for model in {task.first_pass for task in tasks}}
    return [
        Hypotheses(
            task.start, lists, graph=task.graph, graph_words=words[task.first_pass], lost=_lost(piece, task.graph)
        )
        for piece, task, lists in zip(pieces, tasks, workers.run("rescore", tasks), strict=True)
    ]


def _lost(piece: Piece, graph: WordGraph) -> float:
    """The seconds after the last word end that survived the pruning, if they are more than a word that was cut off."""
    seconds = (len(piece.features) - int(graph.time[-1])) / FRAME_RATE
    return seconds if seconds > _LONGEST_WORD else 0.0


def _pruning(search: Search, share: float) -> Pruning:
    """For a pass with this share of the beams."""
    most_active = max(round(share**_ACTIVE_GROWTH * search.most_active), _FEWEST_ACTIVE)
    return Pruning(share * search.beam, share * search.word_beam, most_active, search.lm_weight, search.word_penalty)
