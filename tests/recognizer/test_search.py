"""The search against an exhaustive Viterbi over every string of words, pronunciations and pauses."""

import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import logsumexp

from recognizer.rescoring import nbest_lists
from recognizer.search.acoustic_lookahead import look_ahead, phone_loop
from recognizer.search.alignment import align_path
from recognizer.search.bigram import bigram_of
from recognizer.search.expansion import expand
from recognizer.search.nbest import stretches
from recognizer.search.network import compile_network
from recognizer.search.oracle import nearest_path
from recognizer.search.slf import format_slf
from recognizer.search.trace import best_path, word_graph
from recognizer.search.viterbi import Pruning, emissions_of, search
from recognizer.search.word_graph import best_arcs, word_posteriors
from recognizer.words.lexicon import FILLER, Pronunciations
from tests.recognizer.toy import PHONES, SILENCE, chain_score, graph_paths, random_hmms, random_ngrams

WEIGHT, PENALTY, PAUSE = 2.0, -0.5, -1.0
UNPRUNED = Pruning(1e4, 1e4, 100_000, WEIGHT, PENALTY)
WORDS = ["a", "b", "c", "d"]


def searched(seed, frames=15, graph_beam=8.0, pruning=UNPRUNED):
    rng = np.random.default_rng(seed)
    hmms, model = random_hmms(rng), random_ngrams(rng, WORDS, 3)
    lexicon = [(FILLER, {(SILENCE,): 0.0, (2, 1): 0.0}), (model.ids["</s>"], {(SILENCE,): 0.0})]
    for word, longest in zip(WORDS, (1, 2, 3, 4), strict=True):
        sounds = [
            tuple(rng.integers(1, PHONES, rng.integers(1, longest + 1)).tolist()) for _ in range(1 + (word == "c"))
        ]
        lexicon.append((model.ids[word], dict(zip(sounds, (0.0, -0.4), strict=False))))
    network = compile_network(hmms, Pronunciations.of(lexicon), bigram_of(model), np.array([PAUSE, PAUSE], np.float32))
    scores = rng.normal(0, 3, (frames, len(hmms.stay))).astype(np.float32)
    emissions = emissions_of(torch.tensor(scores), hmms)
    trace = search(network, hmms, emissions, pruning)
    path, graph = (
        best_path(network, hmms, trace, pruning),
        word_graph(network, hmms, trace, emissions, pruning, graph_beam),
    )
    offset = (scores + hmms.stay).max(1).sum()
    return SimpleNamespace(**{name: value for name, value in locals().items() if name != "rng"})


def language_score(case, pronunciations, order=2):
    words, history, total = case.network.words, ["<s>"], 0.0
    for p in pronunciations:
        if words.word[p] == FILLER:
            total += WEIGHT * PAUSE
            continue
        word = case.model.words[words.word[p]]
        total += WEIGHT * (math.log(10) * case.model.logprob(word, history[1 - order :]) + words.logprob[p]) + PENALTY
        history = ["<s>"] if word == "</s>" else [*history, word]
    return total + WEIGHT * math.log(10) * case.model.logprob("</s>", history[1 - order :]) * (len(history) > 1)


def exact_score(case, pronunciations):
    words = case.network.words
    spoken = [words.phones[p, : words.length[p]] for p in pronunciations]
    fillers = words.word[list(pronunciations)] == FILLER
    return chain_score(case.hmms, spoken, fillers, case.scores) + language_score(case, pronunciations)


def every_string(lengths, room):
    for p, length in enumerate(lengths):
        if length <= room:
            yield (p,)
            yield from ((p, *rest) for rest in every_string(lengths, room - length))


@pytest.mark.parametrize("seed", range(12))
def test_the_search_finds_the_best_of_all_strings(seed):
    case = searched(seed, frames=14)
    best = max(exact_score(case, string) for string in every_string(case.network.words.length, 14 // 3))
    assert exact_score(case, case.path.pronunciations) == pytest.approx(best, abs=1e-3)
    scores = case.graph.scores(WEIGHT, PENALTY)
    assert scores[best_arcs(case.graph, scores)].sum() + case.offset == pytest.approx(best, abs=1e-2)


@pytest.mark.parametrize("seed", range(6))
def test_the_state_alignment_is_the_paths_own(seed):
    case = searched(seed, frames=60)
    alignment = align_path(case.hmms, case.network.words, case.path, case.emissions)
    states = alignment.states(case.hmms)
    stay = case.hmms.stay[states].astype(float)
    stay[alignment.lengths.cumsum() - 1] = np.log1p(-np.exp(stay[alignment.lengths.cumsum() - 1]))
    total = case.scores[np.arange(60), states].sum() + stay.sum() + language_score(case, case.path.pronunciations)
    assert total == pytest.approx(exact_score(case, case.path.pronunciations), abs=1e-2)


@pytest.mark.parametrize("seed", range(6))
def test_a_narrow_search_still_gives_a_whole_path(seed):
    case = searched(seed, frames=200, pruning=Pruning(12.0, 10.0, 15, WEIGHT, PENALTY))
    assert case.path.times[0] == 0
    assert case.path.times[-1] > 180
    assert (np.diff(case.path.times) >= 3 * case.network.words.length[case.path.pronunciations]).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_look_ahead_is_the_best_way_on_through_a_loop_of_triphones(seed):
    case = searched(seed, frames=12)
    ahead = look_ahead(phone_loop(case.hmms), case.emissions, WEIGHT)
    steps = np.where(np.eye(len(case.hmms.stay)), 0, -np.inf)  # from a state to a state
    hmms = {context: case.hmms.states[hmm] for context, hmm in np.ndenumerate(case.hmms.triphones)}
    for (_, phone, _, right), (_, _, last) in hmms.items():
        firsts = [states[0] for (_, *following, _), states in hmms.items() if following == [right, phone]]
        steps[last, firsts] = np.maximum(steps[last, firsts], -0.5 * WEIGHT)
    for first, middle, last in case.hmms.states:
        steps[first, middle] = steps[middle, last] = 0
    backward = np.zeros(len(steps))
    for time in reversed(range(12)):
        assert ahead[time] == pytest.approx(backward - backward.max(), abs=1e-4)
        backward = (steps + case.emissions[time] + backward).max(1)


def test_looking_ahead_changes_no_score_and_loses_less_to_pruning():
    """The frames are noise, in which the states of one path stand out a little, as those of speech would."""

    def best_score(case, emissions, pruning, ahead=None):
        trace = search(case.network, case.hmms, emissions, pruning, ahead)
        graph = word_graph(case.network, case.hmms, trace, emissions, pruning, 1.0)
        return (scores := graph.scores(WEIGHT, PENALTY))[best_arcs(graph, scores)].sum()

    narrow, blind_losses, losses = Pruning(10.0, 10.0, 10, WEIGHT, PENALTY), [], []
    for case in (searched(seed, 60) for seed in range(20)):
        said = align_path(case.hmms, case.network.words, case.path, case.emissions).states(case.hmms)
        emissions = case.emissions - 2
        emissions[np.arange(60), said] += 2
        exact, ahead = best_score(case, emissions, UNPRUNED), look_ahead(phone_loop(case.hmms), emissions, WEIGHT)
        assert best_score(case, emissions, UNPRUNED, ahead) == pytest.approx(exact, abs=1e-2)
        blind_losses.append(exact - best_score(case, emissions, narrow))
        losses.append(exact - best_score(case, emissions, narrow, ahead))
    assert np.count_nonzero(np.round(losses)) < np.count_nonzero(np.round(blind_losses)) / 2


@pytest.mark.parametrize("seed", range(6))
def test_posteriors_are_sums_over_every_path(seed):
    graph = searched(seed, frames=20, graph_beam=6.0).graph
    scores, paths = graph.scores(WEIGHT, PENALTY) / WEIGHT, graph_paths(graph)
    totals = np.array([scores[path].sum() for path in paths])
    shares = np.exp(totals - logsumexp(totals))
    word, start, end = graph.word[graph.source], graph.time[graph.source], graph.time[graph.target]
    for arc, posterior in enumerate(word_posteriors(graph, scores)):
        says = (word == word[arc]) & (start <= (start[arc] + end[arc]) // 2) & ((start[arc] + end[arc]) // 2 < end)
        assert posterior == pytest.approx(
            sum(s for s, path in zip(shares, paths, strict=True) if says[path].any()), abs=1e-6
        )


@pytest.mark.parametrize("seed", range(6))
def test_the_list_holds_the_best_distinct_strings(seed):
    graph = searched(seed, frames=20, graph_beam=9.0).graph
    scores, best = graph.scores(WEIGHT, PENALTY), {}
    for path in graph_paths(graph):
        string = tuple(word for word in graph.word[graph.source[path]] if word != FILLER)
        best[string] = max(best.get(string, -np.inf), scores[path].sum())
    [stretch] = stretches(graph, scores, word_posteriors(graph, scores), 5)
    assert stretch.scores == pytest.approx(sorted(best.values(), reverse=True)[:5])


@pytest.mark.parametrize("seed", range(6))
def test_the_lists_of_a_long_graph_join_up_to_its_best_path(seed):
    case = searched(seed, frames=900)
    graph = case.graph
    lists = list(nbest_lists(graph, case.model.words, 0.0, WEIGHT, PENALTY, 10))
    weights = {"acoustic": 1, "first_pass": WEIGHT, "fillers": WEIGHT, "words": PENALTY}
    best = graph.word[graph.source[best_arcs(graph, graph.scores(WEIGHT, PENALTY))[1:]]]
    assert len(lists) > 2
    assert [one.tokens[i].text for one in lists for i in one.hypotheses[0]] == [
        case.model.words[w] for w in best if w != FILLER
    ]
    assert all((np.diff(one.totals(weights)) <= 1e-4).all() for one in lists)


@pytest.mark.parametrize("seed", range(6))
def test_the_expanded_graph_finds_the_best_path_under_the_trigram(seed):
    case = searched(seed, frames=20, graph_beam=9.0)
    graph, words = case.graph, case.network.words

    def under_trigram(path):
        spoken = graph.pronunciation[graph.source[path[1:]]]
        return graph.acoustic[path].sum() + language_score(case, spoken, 3) - WEIGHT * words.logprob[spoken].sum()

    expanded = expand(graph, case.model, np.arange(len(case.model.words)), WEIGHT, PENALTY, 1e3)
    scores = expanded.scores(WEIGHT, PENALTY)
    assert scores[best_arcs(expanded, scores)].sum() == pytest.approx(
        max(map(under_trigram, graph_paths(graph))), abs=1e-3
    )


def test_slf_holds_every_node_and_link():
    case = searched(0)
    text = format_slf(case.graph, ["<s>", "</s>", "'em", "b", "c", "d"], "show", 10.0, WEIGHT, PENALTY)
    times = [float(time) for time in re.findall(r"^I=\d+ t=(\S+)$", text, re.M)]
    links = re.findall(r"^J=\d+ S=(\d+) E=(\d+) W=(\S+) a=(\S+) l=\S+$", text, re.M)
    assert f"N={len(times)} L={len(links)}" in text
    assert (times[0], times[-1]) == (10.0, 10.15)
    assert [float(link[3]) for link in links] == pytest.approx(case.graph.acoustic, abs=1e-3)
    assert {link[2] for link in links} <= {"!NULL", "</s>", "\\'em", "b", "c", "d"}


@pytest.mark.parametrize("seed", range(6))
def test_the_oracle_is_the_path_with_the_fewest_errors(seed):
    def distance(first, second):
        row = list(range(len(second) + 1))
        for a in first:
            above, row = row, [row[0] + 1]
            for j, b in enumerate(second):
                row.append(min(above[j] + (a != b), above[j + 1] + 1, row[j] + 1))
        return row[-1]

    graph, reference = searched(seed, frames=20, graph_beam=9.0).graph, np.random.default_rng(seed).integers(2, 6, 4)
    said = np.where(graph.word[graph.source] < 2, -1, graph.word[graph.source])
    errors = {tuple(path): distance(said[path][said[path] >= 0], reference) for path in graph_paths(graph)}
    assert errors[tuple(nearest_path(graph, said, reference))] == min(errors.values())
