"""Contests for the commands that hear audio. Each starts with an empty cache of stages."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import scoring
from benchmarks.contests import Contest, Program, Reader, Setting, driven, ours
from benchmarks.timing import HUB4
from recognizer.data.audio import duration
from recognizer.data.corpus import REFERENCE, Corpus
from scoring.formats.ctm import read_ctm

CLIP, SHOW, LONG, TRAINING = 15, 120, 300, 900  # seconds of audio, at the most
WRITE_CTM = "from scoring.formats.ctm import write_ctm; write_ctm('out.ctm', done.words)"


def _contest(corpora: Sequence[Corpus], programs: Sequence[Program]) -> Contest:
    files = [path for corpus in corpora for path in corpus.audio.values()]
    seconds = sum(map(duration, files))
    return Contest(f"{seconds:,.0f} s in {len(files)} file{'s' * (len(files) > 1)}", programs, seconds)


def _ours(
    setting: Setting,
    arguments: Sequence[object],
    call: str,
    *values: object,
    then: str = "",
    result: Reader | None = None,
    **named: object,
) -> list[Program]:
    """A command that takes `--jobs`, and the function `call` with `values`, whose result `then` finds in `done`."""
    module, _, function = call.rpartition(".")
    listed = [*map(_literal, values), *(f"{name}={_literal(value)}" for name, value in named.items())]
    cache = "cache" if "--cache" in arguments else None
    python = f"from recipes.engine.workers import Workers; from {module} import {function}; "
    python += f"done = {function}({', '.join(listed)}, workers=Workers({setting.jobs}, 'cpu', cache={cache!r})); {then}"
    return ours([*arguments, "--device", "cpu", "--jobs", setting.jobs], python, result)


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return repr(str(value) if isinstance(value, Path) else value)


def _word_error(corpus: Corpus, glm: str, ctm: str = "out.ctm", normalise: bool = False) -> Reader:
    def read(folder: Path, _: str) -> str:
        result = scoring.score(corpus.folder / REFERENCE, folder / ctm, glm, normalise=normalise)
        return f"{result.total.rate:.2%} word error" + ("" if result.nce is None else f", NCE {result.nce:.2f}")

    return read


def transcribe(system: str, setting: Setting) -> Contest:
    corpus = setting.inputs.test_set(setting.amount(CLIP, LONG))
    audio, error = list(corpus.audio.values()), _word_error(corpus, setting.glm)
    arguments, theirs = ["transcribe", *audio, "--system", system, "-o", "out.ctm"], ["out.ctm", *audio]
    programs = _ours(setting, arguments, "recipes.pipeline.transcribe", audio, system, then=WRITE_CTM, result=error)
    cores = 2 if setting.jobs == 1 else 1
    command = [*HUB4, *arguments, "--device", "cpu", "--jobs", cores]
    programs.append(replace(programs[0], name=f"command, --jobs {cores}", command=command, cores=cores))
    written = _word_error(corpus, setting.glm, normalise=True)  # with digits and punctuation
    if system == "classic":
        programs.append(driven("PocketSphinx", "pocketsphinx", "pocketsphinx", theirs, error))
    elif system == "transducer":
        programs.append(driven("transformers", "transformers_transducer", "transformers", theirs, written))
    else:
        programs.append(driven("faster-whisper", "faster_whisper", "faster-whisper", theirs, written))
        programs.append(driven("transformers", "transformers", "transformers", theirs, error))
        if "PARAKEET_ONNX" in os.environ:
            programs.append(driven("ONNX Runtime", "onnx_runtime", "onnxruntime", theirs, error))
    programs += [Program(name, [*command, *theirs], written) for name, command in setting.recognisers.items()]
    return _contest([corpus], programs)


def segment(setting: Setting) -> Contest:
    corpus = setting.inputs.test_set(setting.amount(CLIP, LONG))
    audio = list(corpus.audio.values())
    arguments = ["segment", *audio, "-o", "out.json"]
    write = "from recipes.segment import write_segments; write_segments('out.json', done)"
    programs = _ours(setting, arguments, "recipes.segment.segment_files", audio, then=write)
    classes = ["out.rttm" if word == "out.json" else word for word in programs[0].command]
    programs.append(replace(programs[0], name="command, no speakers", command=classes))
    for model in ("streaming", "sequence"):
        programs.append(driven(f"Silero VAD, {model}", "silero", "silero-vad onnxruntime", [model, *audio], None))
    return _contest([corpus], programs)


def align(setting: Setting) -> Contest:
    def placed(folder: Path, _: str) -> str:
        return f"{len(read_ctm(folder / 'out.ctm')):,} words placed"

    corpus = setting.inputs.test_set(setting.amount(CLIP, SHOW))
    arguments = ["align", corpus.folder, "-o", "out.ctm", "--as-given"]  # the peer's job
    programs = _ours(
        setting, arguments, "recipes.aligning.align", corpus.folder, then=WRITE_CTM, result=placed, as_given=True
    )
    peer = driven("PocketSphinx", "pocketsphinx_align", "pocketsphinx", ["out.ctm", corpus.folder], placed)
    return _contest([corpus], [*programs, peer])


def experiment(command: str, recipe: str, setting: Setting) -> Contest:
    corpus = setting.inputs.test_set(setting.amount(CLIP, SHOW))
    arguments = [command, recipe, "--corpus", corpus.folder, "--out", "out", "--cache", "cache"]
    call, error = f"recipes.experiments.running.{command}", _word_error(corpus, setting.glm, "out/baseline.ctm")
    return _contest([corpus], _ours(setting, arguments, call, recipe, corpus.folder, "out", result=error))


def diagnose(setting: Setting) -> Contest:
    corpus = setting.inputs.test_set(setting.amount(CLIP, SHOW))
    given = corpus.folder, setting.inputs.transcript(corpus) / "classic.ctm"
    arguments = ["diagnose", *given, "--out", "out"]
    return _contest([corpus], _ours(setting, arguments, "recipes.diagnosing.diagnose", *given, "out"))


def label(setting: Setting) -> Contest:
    corpus = setting.inputs.unlabelled(setting.inputs.test_set(setting.amount(CLIP, SHOW)))
    python = f"import hub4; print(hub4.label({str(corpus.folder)!r}, 'out'))"
    return _contest([corpus], ours(["label", corpus.folder, "--out", "out"], python))


def prepare(setting: Setting) -> Contest:
    corpus = setting.inputs.training_set(setting.amount(CLIP, TRAINING))
    python = f"from recipes.preparation.preparing import prepare; print(prepare('stm', {str(corpus.folder)!r}, 'out'))"
    return _contest([corpus], ours(["prepare", "stm", corpus.folder, "--out", "out"], python))


def train(setting: Setting) -> Contest:
    corpus = setting.inputs.training_set(setting.amount(SHOW, TRAINING))
    arguments = ["train", corpus.folder, "--out", "out", "--cache", "cache"]
    call = "recipes.experiments.running.run"
    return _contest([corpus], _ours(setting, arguments, call, "train", corpus.folder, "out"))


def fit(command: Sequence[str], call: str, setting: Setting) -> Contest:
    corpus = setting.inputs.training_set(setting.amount(2 * CLIP, SHOW))
    return _contest([corpus], _ours(setting, [*command, corpus.folder, "--out", "out"], call, corpus.folder, "out"))


def _probe(setting: Setting, seconds: int) -> Corpus:
    """One recording: the longest of an excerpt."""
    corpus = setting.inputs.test_set(seconds)
    name = max(corpus.audio, key=lambda name: duration(corpus.audio[name]))
    return replace(corpus, audio={name: corpus.audio[name]})


def freeze(setting: Setting) -> Contest:
    corpus = _probe(setting, setting.amount(CLIP, SHOW))
    (probe,) = corpus.audio.values()
    arguments = ["freeze", "classic", "--probe", probe, "--out", "out"]
    return _contest([corpus], _ours(setting, arguments, "recipes.freezing.freeze", "classic", "out", probe=probe))


def verify(setting: Setting) -> Contest:
    corpus = _probe(setting, setting.amount(CLIP, SHOW))
    system = setting.inputs.frozen(*corpus.audio.values()) / "system"
    programs = _ours(setting, ["verify", system], "recipes.freezing.verify", system, then="assert done.ok")
    return _contest([corpus], programs)


def calibrate(setting: Setting) -> Contest:
    system = setting.inputs.frozen(*_probe(setting, CLIP).audio.values()) / "system"
    corpora = [setting.inputs.test_set(setting.amount(CLIP, SHOW)), setting.inputs.training_set(2 * CLIP)]
    folders = [corpus.folder for corpus in corpora]
    arguments = ["calibrate", system, *folders, "--out", "out", "--cache", "cache"]
    call = "recipes.calibration.calibrating.calibrate"
    return _contest(corpora, _ours(setting, arguments, call, system, folders, "out"))


def cache(setting: Setting) -> Contest:
    folder = setting.inputs.stage_cache(entries := setting.amount(10, 5000))
    python = "from pathlib import Path; from recipes.engine.cache import Cache; "
    python += f"print(Cache(Path({str(folder)!r})).usage())"
    return Contest(f"{entries:,} entries", ours(["cache", "--cache", folder], python))


CONTESTS = {
    "transcribe": partial(transcribe, "classic"),
    "transcribe-neural": partial(transcribe, "neural"),
    "transcribe-transducer": partial(transcribe, "transducer"),
    "segment": segment,
    "align": align,
    "run": partial(experiment, "run", "classic"),
    "ablate": partial(experiment, "ablate", "demo"),
    "diagnose": diagnose,
    "prepare": prepare,
    "label": label,
    "train": train,
    "adapt": partial(fit, ["adapt"], "recipes.training.supervised.adapt"),
    "tune": partial(fit, ["tune", "--cache", "cache"], "recipes.tuning.tune.tune"),
    "freeze": freeze,
    "verify": verify,
    "calibrate": calibrate,
    "cache": cache,
}
