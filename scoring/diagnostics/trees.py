"""The four decision trees of the paper's Table 3, each of which tells one kind of error from other words.

Splits are chosen by information gain, as in C4.5, and kept only where the gain is too large to be chance. Accuracy is
cross-validated with whole speakers held out, so that a tree gets no credit for learning who is speaking.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from sklearn.metrics import roc_auc_score
lazy from sklearn.model_selection import GroupKFold, KFold
lazy from sklearn.tree import DecisionTreeClassifier

from scoring.diagnostics.factors import FREQUENCY, UNKNOWN, Factor, outcome_factors, word_factors
from scoring.diagnostics.rows import WordRow

QUESTIONS = {  # the edit to find, and the edits among which to find it
    "substitutions versus all else": ("S", "CSD"),
    "deletions versus all else": ("D", "CSD"),
    "substitutions versus deletions": ("S", "SD"),
    "substitutions versus insertions": ("S", "SI"),
}
_DEPTH, _FOLDS, _SMALLEST_LEAF, _LEADING = 3, 5, 10, 4
_LEAST_SHARE = 0.02  # of the gain, for a leading factor
_LEAST_G = 22.0  # a split's log-likelihood ratio statistic; the best of some hundred useless factors seldom reaches it


class Node(NamedTuple):
    test: str  # that its words passed; empty at the root
    words: int
    rate: float  # the share of them that have the tree's target edit
    branches: tuple[Node, ...] = ()  # the one with the higher rate first


class Tree(NamedTuple):
    """With too few words of either kind, there is no root and there are no figures."""

    question: str
    target: str
    root: Node | None = None
    factors: Sequence[tuple[str, float]] = ()  # the leading ones, each with its share of the information gained
    accuracy: float | None = None
    base_rate: float | None = None  # the accuracy of always giving the commoner answer
    auc: float | None = None  # the area under the ROC curve, where 0.5 is chance; it shows skill at a rare error


def grow_trees(rows: Sequence[WordRow], with_outcomes: bool) -> list[Tree]:
    """With `with_outcomes`, the trees also know the errors of a word's phones, neighbours, turn and speaker."""
    return [_grow(question, rows, with_outcomes) for question in QUESTIONS]


def _grow(question: str, rows: Sequence[WordRow], with_outcomes: bool) -> Tree:
    target, among = QUESTIONS[question]
    rows = [row for row in rows if row.score.error in among]
    truth = np.array([row.score.error == target for row in rows], bool)
    if min(truth.sum(), (~truth).sum()) < _SMALLEST_LEAF:
        return Tree(question, target)
    # A factor that one of the two kinds cannot have would give the answer away: an insertion has no reference word.
    factors = word_factors(rows, [word for row in rows if (word := row.hyp if "I" in among else row.ref)])
    factors += outcome_factors(rows, timing=(target, among) == ("S", "CSD")) if with_outcomes else []
    factors = [factor for factor in factors if not np.isnan(factor.values).all()]
    columns = [np.nan_to_num(factor.values, nan=np.nanmedian(factor.values)).round(6) for factor in factors]
    table = np.stack(columns, axis=1, dtype=np.float32)

    right, areas = 0, []
    for held in _folds([row.speaker.speaker for row in rows]):
        model = _fit(table[~held], truth[~held])
        chance = model.predict_proba(table[held]) @ model.classes_
        right += ((chance > 0.5) == truth[held]).sum()
        if 0 < truth[held].sum() < held.sum():
            areas.append(roc_auc_score(truth[held], chance))
    model = _fit(table, truth)
    ranked = sorted(zip(factors, model.feature_importances_.tolist(), strict=True), key=lambda pair: -pair[1])
    leading = [(factor.name, share) for factor, share in ranked[:_LEADING] if share >= _LEAST_SHARE]
    root, base_rate = _node(model.tree_, 0, "", factors, table), float(max(truth.mean(), 1 - truth.mean()))
    return Tree(question, target, root, leading, float(right / len(rows)), base_rate, float(np.mean(areas or [0.5])))


def _fit(table: np.ndarray, truth: np.ndarray) -> Any:
    return DecisionTreeClassifier(
        criterion="entropy",
        max_depth=_DEPTH,
        min_samples_leaf=_SMALLEST_LEAF,
        min_impurity_decrease=_LEAST_G / (2 * len(truth) * math.log(2)),  # G = 2 n ln 2 times the gain in bits
        random_state=0,
    ).fit(table, truth)


def _folds(speakers: Sequence[str]) -> Iterator[np.ndarray]:
    """Masks of the held-out words: whole speakers or, if there are too few, consecutive stretches."""
    groups = speakers if len(set(speakers)) >= _FOLDS else None
    for _, held in (GroupKFold if groups else KFold)(_FOLDS).split(speakers, groups=groups):
        yield np.isin(np.arange(len(speakers)), held)


def _node(tree: Any, number: int, test: str, factors: Sequence[Factor], table: np.ndarray) -> Node:
    """`table` has the rows of the words that reach this node."""
    node = Node(test, int(tree.n_node_samples[number]), float(tree.value[number, 0, 1]))
    if tree.children_left[number] < 0:
        return node
    factor, column = factors[tree.feature[number]], table[:, tree.feature[number]]
    is_low = column <= tree.threshold[number]
    edge = np.format_float_positional(column[is_low].max(), 3, fractional=False, trim="-")
    low, high = factor.tests or (f"{factor.name} ≤ {edge}{factor.unit}", f"{factor.name} > {edge}{factor.unit}")
    if factor.name == FREQUENCY and table[is_low, [each.name for each in factors].index(UNKNOWN)].any():
        low = f"{UNKNOWN}, or {low}"
    branches = [
        _node(tree, tree.children_left[number], low, factors, table[is_low]),
        _node(tree, tree.children_right[number], high, factors, table[~is_low]),
    ]
    return node._replace(branches=tuple(sorted(branches, key=lambda branch: -branch.rate)))
