"""A reference recogniser for broadcast speech, with its own evaluation harness.

    >>> import hub4
    >>> hub4.score({"clip7": "rain today"}, {"clip7": "today again"}).total.errors
    2

Each job has the name of its command. Names are imported on first use, so that scoring does not wait for torch.
"""

from importlib.util import find_spec
from pathlib import Path

lazy from recipes.aligning import align
lazy from recipes.calibration.calibrating import calibrate
lazy from recipes.consent import allow_commands
lazy from recipes.diagnosing import diagnose
lazy from recipes.engine.workers import Workers
lazy from recipes.experiments.running import ablate, run, train
lazy from recipes.freezing import freeze, verify
lazy from recipes.pipeline import Plugins, transcribe
lazy from recipes.preparation.labelling import label
lazy from recipes.preparation.preparing import prepare
lazy from recipes.segment import segment_files as segment
lazy from recipes.training.supervised import adapt
lazy from recipes.transcripts import TimedWord
lazy from recipes.tuning.tune import tune
lazy from recognizer.outside.plugged import Alternative, FrameScores, register
lazy from scoring.evaluate import score
lazy from scoring.files import InputError

__all__ = ["InputError", "Plugins", "Workers"]
__all__ += ["Alternative", "FrameScores", "TimedWord", "allow_commands", "register"]
__all__ += ["ablate", "adapt", "align", "calibrate", "diagnose", "freeze", "label", "prepare"]
__all__ += ["run", "score", "segment", "train", "transcribe", "tune", "verify"]


def _check_nothing_hides_our_packages() -> None:
    """Their names are common words, and Python looks in the user's folder first."""
    for package in ("recipes", "segmenter", "recognizer", "lm", "scoring"):
        ours, spec = Path(__file__).parents[1] / package / "__init__.py", find_spec(package)
        if spec and spec.origin and not ours.samefile(spec.origin):
            cause = f"{spec.origin} hides hub4's own package `{package}`; rename it, or work in another folder"
            raise ImportError(cause, name=__name__, path=spec.origin)


_check_nothing_hides_our_packages()
