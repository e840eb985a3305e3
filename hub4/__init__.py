"""A reference recogniser for broadcast speech, with its own evaluation harness.

    >>> import hub4
    >>> hub4.score({"clip7": "rain today"}, {"clip7": "today again"}).total.errors
    2

Each job has the name of its command. Names are imported on first use, so that scoring does not wait for torch.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recipes.aligning import align
    from recipes.calibration.calibrating import calibrate
    from recipes.diagnosing import diagnose
    from recipes.engine.workers import Workers
    from recipes.experiments.running import ablate, run, train
    from recipes.freezing import freeze, verify
    from recipes.pipeline import Plugins, transcribe
    from recipes.preparation.preparing import prepare
    from recipes.segment import segment_files as segment
    from recipes.training.supervised import adapt
    from recipes.tuning.tune import tune
    from scoring.evaluate import score
    from scoring.files import InputError

_HOMES = {
    "InputError": "scoring.files.InputError",
    "Plugins": "recipes.pipeline.Plugins",
    "Workers": "recipes.engine.workers.Workers",
    "ablate": "recipes.experiments.running.ablate",
    "adapt": "recipes.training.supervised.adapt",
    "align": "recipes.aligning.align",
    "calibrate": "recipes.calibration.calibrating.calibrate",
    "diagnose": "recipes.diagnosing.diagnose",
    "freeze": "recipes.freezing.freeze",
    "prepare": "recipes.preparation.preparing.prepare",
    "run": "recipes.experiments.running.run",
    "score": "scoring.evaluate.score",
    "segment": "recipes.segment.segment_files",
    "train": "recipes.experiments.running.train",
    "transcribe": "recipes.pipeline.transcribe",
    "tune": "recipes.tuning.tune.tune",
    "verify": "recipes.freezing.verify",
}
__all__ = ["InputError", "Plugins", "Workers"]
__all__ += ["ablate", "adapt", "align", "calibrate", "diagnose", "freeze", "prepare"]
__all__ += ["run", "score", "segment", "train", "transcribe", "tune", "verify"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, attribute = _HOMES[name].rpartition(".")
    return getattr(import_module(module), attribute)


def __dir__() -> list[str]:
    return sorted(__all__)


def _check_nothing_hides_our_packages() -> None:
    """Their names are common words, and Python looks in the user's folder first."""
    for package in ("recipes", "segmenter", "recognizer", "lm", "scoring"):
        ours, spec = Path(__file__).parents[1] / package / "__init__.py", find_spec(package)
        if spec and spec.origin and not ours.samefile(spec.origin):
            cause = f"{spec.origin} hides hub4's own package `{package}`; rename it, or work in another folder"
            raise ImportError(cause, name=__name__, path=spec.origin)


_check_nothing_hides_our_packages()
