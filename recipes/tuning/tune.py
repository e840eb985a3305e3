"""Tune a system on a corpus, and write the tuned system."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import scoring
from recipes.engine.cache import default_folder
from recipes.engine.workers import Workers
from recipes.experiments.evaluation import evaluate, rehearse, score_words
from recipes.experiments.recipe import Evaluation
from recipes.hypotheses import read_lists
from recipes.pipeline import NO_PLUGINS, Plugins
from recipes.registry import System
from recipes.settings.layers import Layer, Overrides, override_layer
from recipes.settings.sections import Confidence, Weights
from recipes.systems import checked_system, system_layer
from recipes.systems.saving import check_destination, save_system
from recipes.transcripts import Utterance, choose_words, lists_of, weights_of, words_and_cues
from recipes.tuning.errors import marked_lists, oracle_words
from recognizer.data.corpus import Corpus
from recognizer.rescoring import CUES
from recognizer.rescoring.fitting import fit_confidence, fit_weights
from scoring.files import InputError, StrPath
from scoring.formats.ctm import Word
from scoring.guard import guarded
from scoring.results import confidences


@dataclass(frozen=True)
class Tuned:
    """The results are on the corpus that was tuned on, so the gain will be smaller on another."""

    system: System
    results: dict[str, scoring.Result]  # first pass, before, after, N-best oracle, and any graph oracle


@guarded()
def tune(
    corpus: StrPath,
    out: StrPath,
    system: StrPath | System = "classic",
    settings: Overrides = (),
    *,
    nbest: StrPath | None = None,
    workers: Workers | None = None,
    plugins: Plugins = NO_PLUGINS,
) -> Tuned:
    """`settings` are those of a recipe. With `nbest`, the lists are read from that file and nothing is decoded."""
    layers = [system_layer(system), Layer({"corpus": Path(corpus)}), override_layer(settings)]
    before = checked_system(Evaluation, layers)
    if before.rescoring.method == "none":
        raise InputError('there are no weights to tune with rescoring.method = "none"')
    reference, *_ = rehearse(before)
    check_destination(out, before, "tune")
    if nbest is None:
        pool = workers or Workers(cache=default_folder())
        utterances = evaluate(before, pool, plugins=plugins, keep_lists=True).transcript.utterances
    else:
        utterances = read_lists(nbest, plugins.sources)
    lists = [listed for utterance in utterances for listed in lists_of(utterance.pieces)]
    if not lists and any(piece.words for utterance in utterances for piece in utterance.pieces):
        raise InputError(f"the recogniser `{before.recogniser}` gives no N-best lists, so it has no weights to tune")
    if not any(listed.tokens for listed in lists):
        raise InputError("no words were heard, so there is nothing to tune on", nbest or corpus)

    def scored(name: str, words: Iterable[Word], how: Evaluation = before) -> scoring.Result:
        return score_words(how, reference, list(words), name)

    def heard(how: Evaluation, weights: Mapping[str, float]) -> Iterable[Word]:
        for turn in utterances:
            yield from choose_words(turn.recording, turn.channel, turn.pieces, weights, how)

    plugged_in = set(lists[0].scores) - set(weights_of(before))
    start = weights_of(before, plugged_in)
    unused = dict.fromkeys([*plugged_in, *before.rescoring.weights.others], 0.0)
    first_weights = weights_of(_with(before, method="none")) | unused
    needed = {name for name in start if start[name] or first_weights.get(name)}
    if lacking := sorted({name for listed in lists for name in needed - set(listed.scores)}):
        raise InputError(f"the lists have no scores for {', '.join(lacking)}", nbest)
    first = list(heard(before, first_weights))
    marked = marked_lists(utterances, scored("", first, before.model_copy(update={"glm": "none"})), before)
    results = {"first pass": scored("first pass", first), "before": scored("before", heard(before, start))}
    weights = fit_weights(marked, start)
    if scored("", heard(before, weights)).total.errors > results["before"].total.errors:
        weights = start
    after = _with(before, weights=_as_settings(weights))
    after = _with(after, confidence=_calibrated(utterances, weights, after, reference))
    results["after"] = scored("after", heard(after, weights))
    results["N-best oracle"] = scored("N-best oracle", oracle_words(utterances, marked, after, from_graphs=False))
    if any(piece.graph is not None for utterance in utterances for piece in utterance.pieces):
        results["graph oracle"] = scored("graph oracle", oracle_words(utterances, marked, after, from_graphs=True))
    save_system(out, after)
    return Tuned(System(**{name: getattr(after, name) for name in System.model_fields}), results)


def _with(settings: Evaluation, **changes: object) -> Evaluation:
    return settings.model_copy(update={"rescoring": settings.rescoring.model_copy(update=changes)})


def _as_settings(weights: Mapping[str, float]) -> Weights:
    others = {name: weight for name, weight in weights.items() if name not in ("acoustic", *Weights.model_fields)}
    return Weights.model_validate(
        {name: weights[name] for name in Weights.model_fields if name in weights} | {"others": others}
    )


def _calibrated(
    utterances: Sequence[Utterance], weights: Mapping[str, float], settings: Evaluation, corpus: Corpus
) -> Confidence:
    winners = [words_and_cues(u.recording, u.channel, lists_of(u.pieces), weights, settings) for u in utterances]
    cues = np.concatenate([turn_cues for _, turn_cues in winners])
    # Each word carries its number through scoring in place of a confidence.
    words = [word for turn_words, _ in winners for word in turn_words]
    words = [word._replace(confidence=number / len(cues)) for number, word in enumerate(words)]
    fates = confidences(score_words(settings, corpus, words).turns)
    numbers = np.array([round((share or 0) * len(cues)) for share, _ in fates], int)
    start = np.array([getattr(settings.rescoring.confidence, cue) for cue in CUES])
    fitted = fit_confidence(cues[numbers], np.array([right for _, right in fates]), start)
    return Confidence(**dict(zip(CUES, fitted.tolist(), strict=True)))
