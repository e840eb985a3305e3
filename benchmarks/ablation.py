"""Time one ablation against its variants as separate runs, and check that both give the same words.

    python -m benchmarks.ablation CORPUS [--recipe stages] [--out runs/ablation-benchmark] [--jobs N]

Every run is its own process with an empty cache of stages; compiled models are ready for all, and no report is drawn.
Each timing is kept with a hash of the code, settings and data, so the benchmark resumes and repeats only what changed.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import HUB4, timed
from recipes.engine.fingerprints import fingerprint
from recipes.experiments.folders import file_stems, provenance
from recipes.experiments.recipe import evaluations, recipe_layer
from recipes.settings.layers import Layer
from recipes.settings.paths import named_paths
from recipes.settings.toml import format_toml
from recognizer.confinement import ALLOW


def kept_timing(arguments: list[object], folder: Path, key: str) -> dict:
    """The CPU and wall seconds of one command that writes to `folder`."""
    kept = folder / "timing.json"
    if kept.is_file() and (timing := json.loads(kept.read_text()))["key"] == key:
        return timing
    with tempfile.TemporaryDirectory() as cache:
        cost = timed([*HUB4, *arguments, "--out", folder, "--cache", cache, "--no-report"])
    timing = {"key": key, "cpu": cost.cpu, "wall": cost.wall}
    kept.write_text(json.dumps(timing))
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--recipe", default="stages")
    parser.add_argument("--out", type=Path, default=Path("runs/ablation-benchmark"))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    jobs = ["--jobs", str(options.jobs)] if options.jobs else []
    variants = evaluations([recipe_layer(options.recipe), Layer({"corpus": options.corpus})])
    settings = {name: variant.model_dump(mode="json") for name, variant in variants.items()}
    state = [provenance(variants.values(), "recipes.pipeline"), jobs]
    stems = file_stems(variants)
    # The recipes that are written below name the corpus and the models, which lie outside their folder.
    homes = {str(path if path.is_dir() else path.parent) for _, path in named_paths(variants)}
    os.environ[ALLOW] = os.pathsep.join(filter(None, [os.environ.get(ALLOW), *sorted(homes)]))

    warm_up = ["ablate", options.recipe, "--corpus", "demo", "--out", str(options.out / "warm-up"), "--no-report"]
    timed([*HUB4, *warm_up])
    arguments = ["ablate", options.recipe, "--corpus", options.corpus, *jobs]
    together = kept_timing(arguments, options.out / "together", fingerprint([state, settings]))
    alone = {}
    for name, stem in stems.items():
        recipe, folder = options.out / f"{stem}.toml", options.out / "alone" / stem
        recipe.write_text(format_toml(settings[name]), encoding="utf-8")
        alone[name] = kept_timing(["run", recipe, *jobs], folder, fingerprint([state, settings[name]]))
        if (folder / "baseline.ctm").read_bytes() != (options.out / "together" / f"{stem}.ctm").read_bytes():
            sys.exit(f"{name} gives other words alone than in the ablation")

    apart = {clock: sum(timing[clock] for timing in alone.values()) for clock in ("cpu", "wall")}
    print((options.out / "together" / "ablation.md").read_text(encoding="utf-8"))
    print("| run | CPU s | wall s |\n|---|--:|--:|")
    for name, timing in (alone | {f"{len(alone)} separate runs": apart, "one ablation": together}).items():
        print(f"| {name} | {timing['cpu']:.1f} | {timing['wall']:.1f} |")
    print(f"| ratio | {together['cpu'] / apart['cpu']:.2f} | {together['wall'] / apart['wall']:.2f} |")


if __name__ == "__main__":
    main()
