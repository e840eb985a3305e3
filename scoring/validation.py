"""Pydantic's complaints as one line."""

from collections.abc import Sequence

lazy from pydantic import ValidationError


def first_problem(error: ValidationError, place: Sequence[str] | None = None) -> str:
    """Such as `search.beam: Input should be greater than 0`. `place` replaces pydantic's own path to the value."""
    problem = error.errors()[0]
    name = ".".join(map(str, problem["loc"] if place is None else place))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{name}: {message}" if name else message
