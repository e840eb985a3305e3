"""Compare each stage's result on a GPU with the CPU's, and print their speeds. It needs no network.

    python -m benchmarks.gpu [--corpus CORPUS] [--minutes 60] [--jobs N]

`classic` transcribes the corpus, or the bundled show. The encoder has Parakeet's shapes and random weights, so its
hidden states can be compared and timed, but its words mean nothing. Its peer is the same model in transformers, in
bfloat16, in sorted batches with fused attention; it is given its mel spectra ready on the GPU, while ours starts from
samples and ends with the states back in the CPU's memory. Speeds are times real time, after a warm-up.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

import scoring
from recipes.engine.workers import Workers
from recipes.experiments.recipe import DEMO
from recipes.models.acoustic import ModelSet, acoustic_model, scorer
from recipes.models.encoders import Encoder, load_encoder
from recipes.pipeline import transcribe
from recipes.systems import load_system
from recognizer.data.audio import RATE, read_audio
from recognizer.data.corpus import REFERENCE, read_corpus
from recognizer.front_end.stretches import band_energies, normalised_cepstra, projected
from recognizer.neural.log_mel import log_mel

_ROW = "{:<34} {:>11} {:>11} {:>12}"
_PEER_BATCHES = (16, 32, 64)  # pieces; the peer's fastest counts


def _seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(1 + repeats):
        began = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return min(times[1:])


def _difference(result: np.ndarray, truth: np.ndarray) -> str:
    return f"{np.linalg.norm(result - truth) / np.linalg.norm(truth):.1e}"


def compare_stages(samples: np.ndarray) -> None:
    """Each stage of `classic` gets the CPU's result of the stage before."""
    acoustic = load_system("classic").models.acoustic
    model, duration = acoustic_model(acoustic), len(samples) / RATE

    def compare(name: str, stage: Callable[[str], np.ndarray]) -> np.ndarray:
        speeds = [f"{duration / _seconds(lambda device=device: stage(device)):,.0f}" for device in ("cpu", "cuda")]
        print(_ROW.format(name, *speeds, _difference(stage("cuda"), stage("cpu"))))
        return stage("cpu")

    energies = compare("mel spectra", lambda device: band_energies([samples], model.front_end, device))
    [cepstra] = normalised_cepstra([energies], [0], model.front_end)
    features = compare("bottleneck network", lambda device: projected(cepstra, model.projection, device))
    compare("Gaussian scores", lambda device: scorer(ModelSet(acoustic), device)(features).cpu().numpy())


def compare_words(folder: Path, jobs: int) -> None:
    audio, speeds, words = list(read_corpus(folder).audio.values()), [], []
    for device in ("cpu", "cuda"):
        transcript = transcribe(audio, "classic", workers=Workers(jobs, device))
        seconds = _seconds(lambda device=device: transcribe(audio, "classic", workers=Workers(jobs, device)), 1)
        speeds.append(f"{transcript.seconds / seconds:,.0f}")
        words.append(transcript.words)
    rates = [f"{100 * scoring.score(folder / REFERENCE, heard, 'english').total.rate:.1f}%" for heard in words]
    moved = scoring.score(*({"all": " ".join(word.text for word in heard)} for heard in words)).total
    print(_ROW.format(f"classic, whole, {jobs} jobs", *speeds, f"{moved.errors}/{moved.words} words"))
    print(_ROW.format("  its word error", *rates, ""))


def compare_encoders(samples: np.ndarray, minutes: float, folder: Path) -> None:
    from transformers import ParakeetCTCConfig, ParakeetForCTC

    torch.manual_seed(0)
    with torch.device("cuda"):
        peer = ParakeetForCTC(ParakeetCTCConfig()).eval()  # whose defaults are those of parakeet-ctc-0.6b
    peer.save_pretrained(folder)
    lengths = np.random.default_rng(0).integers(15 * RATE, 30 * RATE, round(minutes * 60 / 22.5))
    pieces = [np.resize(np.roll(samples, 7919 * number), length) for number, length in enumerate(lengths)]
    few, on_cpu = pieces[:3], load_encoder(Encoder(folder, "float32", "cpu"))
    truth = np.concatenate(on_cpu.encode(few))
    cpu_speed = f"{sum(map(len, few)) / RATE / _seconds(lambda: on_cpu.encode(few), 1):,.0f}"
    for precision in ("float32", "bfloat16"):
        ours = load_encoder(Encoder(folder, precision, "cuda"))
        speed = f"{lengths.sum() / RATE / _seconds(lambda ours=ours: ours.encode(pieces)):,.0f}"
        print(
            _ROW.format(f"encoder, {precision}", cpu_speed, speed, _difference(np.concatenate(ours.encode(few)), truth))
        )
    peer, spectra = peer.bfloat16(), [log_mel(piece, 80, "cuda").bfloat16() for piece in sorted(pieces, key=len)]
    seconds = min(_seconds(lambda size=size: _peer_encodes(peer, spectra, size)) for size in _PEER_BATCHES)
    with torch.no_grad():
        states = [peer.encoder(log_mel(piece, 80, "cuda").bfloat16()[None]).last_hidden_state[0] for piece in few]
    difference = _difference(torch.cat(states).float().cpu().numpy(), truth)
    print(_ROW.format("  in transformers, bfloat16", "", f"{lengths.sum() / RATE / seconds:,.0f}", difference))


@torch.inference_mode()
def _peer_encodes(peer: torch.nn.Module, spectra: Sequence[torch.Tensor], size: int) -> None:
    for first in range(0, len(spectra), size):
        batch = torch.nn.utils.rnn.pad_sequence(spectra[first : first + size], batch_first=True)
        lengths = torch.tensor([len(piece) for piece in spectra[first : first + size]], device="cuda")
        peer(batch, attention_mask=torch.arange(batch.shape[1], device="cuda") < lengths[:, None]).logits.argmax(2)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--corpus", type=Path, default=DEMO, help="for `classic`; the bundled show by default")
    parser.add_argument("--minutes", type=float, default=60, help="of audio for the encoder")
    parser.add_argument("--jobs", type=int, default=4, help="for the whole of `classic`; each stage has one thread")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.exit(1, "torch finds no CUDA GPU on this machine\n")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    print(_ROW.format("times real time", "CPU", "GPU", "difference"))
    samples = read_audio(DEMO / "demo.opus")
    compare_words(options.corpus, options.jobs)
    with Workers(1, "cuda"), tempfile.TemporaryDirectory() as folder:
        compare_stages(samples)
        compare_encoders(samples, options.minutes, Path(folder))


if __name__ == "__main__":
    main()
