"""The best one-to-one match between a reference's speakers and a hypothesis's, whose names mean nothing."""

from collections.abc import Mapping

lazy from scipy.optimize import linear_sum_assignment


def best_match(gains: Mapping[tuple[str, str], float]) -> dict[str, str]:
    """The hypothesis speaker for each reference speaker, such that the pairs' gains have the greatest sum.

    A pair that is not in `gains` is never matched. No gain may be negative.
    """
    if not gains:
        return {}
    said, heard = (sorted(set(names)) for names in zip(*gains, strict=True))
    table = [[gains.get((speaker, rival), 0.0) for rival in heard] for speaker in said]
    pairs = zip(*linear_sum_assignment(table, maximize=True), strict=True)
    return {said[row]: heard[column] for row, column in pairs if (said[row], heard[column]) in gains}
