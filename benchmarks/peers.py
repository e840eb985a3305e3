"""Drivers for other projects' libraries, with their default settings. Each imports nothing but its peer.

    python -m benchmarks.peers DRIVER ARGUMENTS...

Audio is 16-bit mono WAV at 16 kHz. A recogniser's arguments are the CTM to write, and then the recordings.
"""

import io
import os
import re
import sys
import wave
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

RATE = 16000
PARAKEET_STEP = 0.08  # seconds a frame
THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))
Words = Iterator[tuple[float, float, str]]  # start, end, text


def _pcm(path: str | Path) -> bytes:
    with wave.open(str(path)) as file:
        return file.readframes(file.getnframes())


def _samples(path: str):
    import numpy as np

    return np.frombuffer(_pcm(path), "<i2").astype(np.float32) / 32768


def _write_ctm(recogniser: Callable[[], Callable[[str], Words]], out: str, *audio: str) -> None:
    hear = recogniser()
    with Path(out).open("w", encoding="utf-8") as file:
        for path in audio:
            file.writelines(_lines(Path(path).stem, hear(path)))


def _lines(recording: str, words: Words) -> Iterator[str]:
    return (f"{recording} 1 {start:.2f} {end - start:.2f} {text}\n" for start, end, text in words)


def _utterance(decoder, pcm: bytes, start: float) -> Words:
    """PocketSphinx's words, without its fillers and the numbers of its pronunciations."""
    decoder.start_utt()
    decoder.process_raw(pcm, full_utt=True)
    decoder.end_utt()
    step = 1 / decoder.config["frate"]
    for found in decoder.seg() or []:
        if spelling := re.match(r"[\w'.-]+", found.word):
            yield start + step * found.start_frame, start + step * (found.end_frame + 1), spelling[0]


def pocketsphinx() -> Callable[[str], Words]:
    from pocketsphinx import Decoder, Segmenter

    decoder = Decoder(samprate=RATE)

    def hear(path: str) -> Words:
        segmenter, pcm = Segmenter(sample_rate=RATE), _pcm(path)
        # It closes the last stretch of speech only on meeting a short frame.
        for speech in segmenter.segment(io.BytesIO(pcm + bytes(2 * (len(pcm) % segmenter.frame_bytes == 0)))):
            yield from _utterance(decoder, speech.pcm, speech.start_time)

    return hear


def pocketsphinx_align(out: str, corpus: str) -> None:
    """Words that its dictionary lacks are left out."""
    from pocketsphinx import Decoder

    decoder = Decoder(samprate=RATE, lm=None)
    turns = map(str.split, Path(corpus, "reference.stm").read_text(encoding="utf-8").splitlines())
    with Path(out).open("w", encoding="utf-8") as file:
        for recording, own in groupby(turns, key=lambda fields: fields[0]):
            pcm = _pcm(Path(corpus, f"{recording}.wav"))
            for _, _, _, start, end, *said in own:
                if known := [word for word in map(str.lower, said) if decoder.lookup_word(word)]:
                    decoder.set_align_text(" ".join(known))
                    first, last = (2 * round(float(time) * RATE) for time in (start, end))
                    file.writelines(_lines(recording, _utterance(decoder, pcm[first:last], float(start))))


def _whisper(is_batched: bool, **options: object) -> Callable[[str], Words]:
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    model = WhisperModel(os.environ.get("WHISPER_MODEL", "base.en"), "cpu", compute_type="int8", cpu_threads=THREADS)
    runner = BatchedInferencePipeline(model) if is_batched else model

    def hear(path: str) -> Words:
        for segment in runner.transcribe(_samples(path), language="en", word_timestamps=True, **options)[0]:
            yield from ((word.start, word.end, word.word.strip()) for word in segment.words if word.word.strip())

    return hear


def faster_whisper() -> Callable[[str], Words]:
    """In batches, behind Silero's detector of speech."""
    return _whisper(is_batched=True)


def faster_whisper_greedy() -> Callable[[str], Words]:
    return _whisper(is_batched=True, beam_size=1)


def whisper_alone() -> Callable[[str], Words]:
    """OpenAI's way through a long recording, with no detector of speech, and greedy as OpenAI's library is."""
    return _whisper(is_batched=False, beam_size=1)


def _quiet_cuts(samples, longest: int = 30 * RATE, step: int = RATE // 5) -> Iterator[tuple[int, int]]:
    """Pieces that end in the quietest fifth of a second of their last third."""
    start = 0
    while len(samples) - start > longest + RATE:
        places = range(start + 2 * longest // 3, start + longest, step)
        cut = min(places, key=lambda place: samples[place : place + step].var()) + step // 2
        yield start, cut
        start = cut
    yield start, len(samples)


def _timed_words(tokens: Iterable[tuple[str, int]], first: int) -> Words:
    """From a Parakeet's tokens, each with its frame, in a piece that begins at the sample `first`."""
    letters = [(letter, frame) for token, frame in tokens for letter in token]
    for word in re.finditer("[^▁]+", "".join(letter for letter, _ in letters)):
        start, end = letters[word.start()][1], letters[word.end() - 1][1] + 1
        yield first / RATE + PARAKEET_STEP * start, first / RATE + PARAKEET_STEP * end, word[0]


def _collapsed(best: list[str]) -> Iterator[tuple[str, int]]:
    """A CTC model's tokens and their frames, from its best token at each frame."""
    return ((token, next(run)) for token, run in groupby(range(len(best)), key=best.__getitem__))


def _parakeet(kind: str, name: str):
    """transformers' model and processor, in the fastest precision that the processor has."""
    import torch
    import transformers

    precision = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    model = getattr(transformers, kind).from_pretrained(name, dtype=precision).requires_grad_(False)
    return model, transformers.AutoProcessor.from_pretrained(name)


def transformers() -> Callable[[str], Words]:
    """The model of hub4's `neural`, read greedily."""
    model, processor = _parakeet("AutoModelForCTC", os.environ.get("PARAKEET_MODEL", "nvidia/parakeet-ctc-0.6b"))
    names = processor.tokenizer.convert_ids_to_tokens(range(model.config.vocab_size))
    names[model.config.pad_token_id] = ""

    def hear(path: str) -> Words:
        samples = _samples(path)
        for first, last in _quiet_cuts(samples):
            batch = processor(samples[first:last], sampling_rate=RATE, return_tensors="pt").to(model.dtype)
            best = model(**batch).logits[0].argmax(-1).tolist()
            yield from _timed_words(_collapsed([names[token] for token in best]), first)

    return hear


def transformers_transducer() -> Callable[[str], Words]:
    """The model of hub4's `transducer`, read greedily."""
    model, processor = _parakeet("ParakeetForTDT", os.environ.get("TDT_MODEL", "nvidia/parakeet-tdt-0.6b-v3"))
    name, unsaid = processor.tokenizer.convert_ids_to_tokens, {model.config.blank_token_id, model.config.pad_token_id}

    def hear(path: str) -> Words:
        samples = _samples(path)
        for first, last in _quiet_cuts(samples):
            batch = processor(samples[first:last], sampling_rate=RATE, return_tensors="pt").to(model.dtype)
            said = model.generate(**batch, return_dict_in_generate=True)
            frames = said.durations[0].cumsum(0) - said.durations[0]
            steps = zip(said.sequences[0].tolist(), frames.tolist(), strict=True)
            yield from _timed_words(((name(token), frame) for token, frame in steps if token not in unsaid), first)

    return hear


def onnx_runtime() -> Callable[[str], Words]:
    """The model of hub4's `neural` in int8, as `benchmarks.onnx_export` makes it, read greedily."""
    import numpy as np
    import onnxruntime

    folder, options = Path(os.environ["PARAKEET_ONNX"]), onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session, tables = onnxruntime.InferenceSession(folder / "model.onnx", options), dict(np.load(folder / "tables.npz"))

    def features(samples):
        signal = np.pad(np.append(samples[0], samples[1:] - 0.97 * samples[:-1]), 200)
        frames = np.lib.stride_tricks.sliding_window_view(signal, 400)[::160] * np.hanning(400)
        energies = np.log(abs(np.fft.rfft(frames, 512)) ** 2 @ tables["filters"] + 2.0**-24)
        return ((energies - energies.mean(0)) / (energies.std(0) + 1e-5)).astype(np.float32)

    def hear(path: str) -> Words:
        samples = _samples(path)
        for first, last in _quiet_cuts(samples):
            logits = session.run(["logits"], {"features": features(samples[first:last])[None]})[0][0]
            yield from _timed_words(_collapsed(tables["tokens"][logits.argmax(1)].tolist()), first)

    return hear


def silero(model_name: str, *audio: str) -> None:
    import silero_vad
    import torch

    batched = model_name == "sequence"
    model = silero_vad.load_silero_vad(sequence=True) if batched else silero_vad.load_silero_vad(onnx=True)
    for samples in map(_samples, audio):
        if batched:
            print(silero_vad.get_speech_timestamps_sequence(samples, model))
        else:
            print(silero_vad.get_speech_timestamps(torch.from_numpy(samples), model))


def kenlm(arpa: str, text: str) -> None:
    """Perplexity over known words and sentence ends."""
    from kenlm import Model

    model = Model(arpa)
    with Path(text).open(encoding="utf-8") as lines:
        scores = [score for line in lines for score, _, unknown in model.full_scores(line) if not unknown]
    print(10 ** (-sum(scores) / len(scores)))


def jiwer(reference: str, hypothesis: str, compat: str | None = None) -> None:
    """The word error of two Kaldi text files in the same order, after Whisper's normaliser."""
    from jiwer import process_words
    from whisper_normalizer.english import EnglishTextNormalizer

    normalise = EnglishTextNormalizer(compat=compat)
    lines = (Path(file).read_text(encoding="utf-8").splitlines() for file in (reference, hypothesis))
    counts = process_words(*([normalise(line.partition(" ")[2]) for line in side] for side in lines))
    errors = counts.substitutions + counts.deletions + counts.insertions
    words = counts.hits + counts.substitutions + counts.deletions
    print(f"word error rate {counts.wer:.1%} (errors {errors}, words {words})")


_RECOGNISERS = (pocketsphinx, faster_whisper, faster_whisper_greedy, whisper_alone)
_RECOGNISERS += (transformers, transformers_transducer, onnx_runtime)
DRIVERS = {one.__name__: partial(_write_ctm, one) for one in _RECOGNISERS}
DRIVERS |= {one.__name__: one for one in (pocketsphinx_align, silero, kenlm, jiwer)}

if __name__ == "__main__":
    DRIVERS[sys.argv[1]](*sys.argv[2:])
