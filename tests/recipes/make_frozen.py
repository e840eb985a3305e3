"""How release 0.1.0 made tests/recipes/frozen, which must stay as it is. This writes one like it: make_frozen.py FOLDER

Its acoustic model is CMU Sphinx's, cut down to phones without context and eight Gaussians each. Its language model has
the demo's words in the wrong order, so that the words depend on the acoustics and the search.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

import lm
from recipes.experiments.recipe import DEMO
from recipes.freezing import freeze
from recipes.models import pronouncing
from recipes.models.acoustic import acoustic_model
from recognizer.acoustics.hmms import Hmms, save_model
from recognizer.acoustics.mixtures import Mixtures
from recognizer.data.audio import RATE, read_audio
from scoring.formats.stm import read_stm

GAUSSIANS = 8


def merged(means, variances, weights):
    """One stream of one codebook as its heaviest Gaussians, each with those nearest it. `weights` is (3, gaussians)."""
    mass = weights.sum(0)
    centres = means[np.argsort(-mass, kind="stable")[:GAUSSIANS]]
    members = np.eye(GAUSSIANS)[(((means[:, None] - centres) / means.std(0)) ** 2).sum(2).argmin(1)]
    shares = members.T * mass / (mass @ members)[:, None]
    return shares @ means, shares @ (variances + means**2) - (shares @ means) ** 2, (weights @ members).ravel()


def monophones(seed):
    full, count, parts, stays = seed.mixtures, len(seed.phones), [], []
    for phone in range(count):
        states = seed.hmms.states[np.unique(seed.hmms.triphones[:, phone])]
        own = full.select(states.ravel())
        weights = own.weights.reshape(len(own.means), len(states), 3, -1).mean(1)
        parts.append(
            [np.stack(part) for part in zip(*map(merged, own.means, own.variances, weights, strict=True), strict=True)]
        )
        stays.append(seed.hmms.stay[states].mean(0))
    arrays = (np.concatenate(part, axis=1).astype(np.float32) for part in zip(*parts, strict=True))
    triphones = np.broadcast_to(np.arange(count)[:, None, None], seed.hmms.triphones.shape)
    hmms = Hmms(triphones, np.arange(3 * count).reshape(-1, 3), np.concatenate(stays), seed.hmms.silence)
    return replace(seed, hmms=hmms, mixtures=Mixtures(*arrays, np.full(count, GAUSSIANS), np.arange(count).repeat(3)))


def main(folder, out):
    sentences = [turn.text.split() for turn in read_stm(DEMO / "reference.stm").turns]
    words = {word for sentence in sentences for word in sentence}
    (folder / "words.txt").write_text("".join(" ".join(sentence[::-1]) + "\n" for sentence in sentences))
    lm.save(lm.train(folder / "words.txt", lm.Training(order=3)), folder / "words.arpa")
    entries = pronouncing.lexicon_path("seed").read_text().splitlines(keepends=True)
    (folder / "words.dict").write_text("".join(line for line in entries if line.split()[0].split("(")[0] in words))
    save_model(folder / "phones.safetensors", monophones(acoustic_model("seed")))
    soundfile.write(folder / "probe.ogg", read_audio(DEMO / "demo.opus")[92 * RATE : 117 * RATE], RATE, "OPUS")
    files = {
        "acoustic": "phones.safetensors",
        "lexicon": "words.dict",
        "first_pass": "words.arpa",
        "rescoring": "words.arpa",
    }
    settings = {f"models.{key}": folder / name for key, name in files.items()}
    freeze("sphinx", out, settings, probe=folder / "probe.ogg")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1])
