"""The seed: CMU Sphinx's US English acoustic model, read from the data files in the pocketsphinx wheel."""

import re
from pathlib import Path

import numpy as np

from recognizer.acoustics.hmms import ALONE, FIRST, LAST, SILENCE, AcousticModel, Hmms
from recognizer.acoustics.mixtures import Mixtures
from recognizer.front_end.features import FrontEnd

_WEIGHT_STEP = 1024 * np.log(1.0001)  # ln of one step of a quantised mixture weight
_TRIPHONE = np.dtype([("hmm", "<i4"), ("transitions", "<i4"), ("key", "u1", 4)])  # position, phone, left, right


def read_model(folder: Path) -> AcousticModel:
    """A model with one codebook for each phone. Its states are numbered phone by phone."""
    phones, triphones, states, phone_of_state = read_definition(folder / "mdef")
    order = np.argsort(phone_of_state, kind="stable")
    position = np.empty(len(order), int)
    position[states] = np.arange(3)
    matrices = _parameters(folder / "transition_matrices", 3).reshape(-1, 3, 4)
    stay = np.log(matrices.diagonal(axis1=1, axis2=2) / matrices.sum(2))[phone_of_state, position]
    hmms = Hmms(triphones, np.argsort(order).astype(np.int32)[states], stay[order], phones.index(SILENCE))

    weights = _weights(folder / "sendump", len(order))[:, order]
    streams, _, size = weights.shape
    means, variances = (
        _parameters(folder / name, 3 + streams).reshape(len(phones), streams, size, -1).swapaxes(0, 1)
        for name in ("means", "variances")
    )
    shape = (streams, len(phones) * size, -1)
    mixtures = Mixtures(
        means.reshape(shape),
        variances.reshape(shape).clip(1e-4),
        weights.reshape(streams, -1),
        np.full(len(phones), size),
        phone_of_state[order],
    )
    return AcousticModel(_front_end(folder / "feat.params"), phones, hmms, mixtures)


def read_definition(path: Path) -> tuple[tuple[str, ...], np.ndarray, np.ndarray, np.ndarray]:
    """The phones, each triphone's HMM, each HMM's states and each state's phone, as the file numbers them."""
    data = path.read_bytes()
    start = 12 + int.from_bytes(data[8:12], "little")
    count, models, _, _, state_count, _, hmm_count, _, tree_nodes, silence = np.frombuffer(
        data, "<i4", 10, start
    ).tolist()
    names = data[start + 40 :].split(b"\0", count)[:count]
    start += 40 + (sum(len(name) + 1 for name in names) + 3) // 4 * 4 + 8 * tree_nodes
    rows = np.frombuffer(data, _TRIPHONE, models, start)
    states = np.frombuffer(data, "<u2", 3 * hmm_count, start + rows.nbytes + 4).reshape(-1, 3)
    phone_of_state = np.empty(state_count, np.int64)
    phone_of_state[states[rows["hmm"]]] = np.concatenate([np.arange(count), rows["key"][count:, 1]])[:, None]
    triphones = _complete(rows[:count], rows[count:], silence)
    return tuple(name.decode() for name in names), triphones, states, phone_of_state


def _complete(monophones: np.ndarray, listed: np.ndarray, silence: int) -> np.ndarray:
    """Give every triphone an HMM: its own, that of another word position, that beside a pause, or the monophone's."""
    count = len(monophones)
    table = np.full((4, count, count, count), -1, np.int32)
    table[tuple(listed["key"].T)] = listed["hmm"]
    context = np.where(monophones["key"][:, 0], silence, np.arange(count))  # a filler counts as a pause
    table = table[:, :, context][:, :, :, context]
    for other in table.copy():
        table = np.where(table < 0, other, table)
    for position, left, right in (
        (FIRST, [silence], context),
        (LAST, context, [silence]),
        (ALONE, [silence], [silence]),
    ):
        table[position] = np.where(table[position] < 0, table[position][:, left][:, :, right], table[position])
    return np.ascontiguousarray(np.where(table < 0, monophones["hmm"][:, None, None], table))


def _parameters(path: Path, dimensions: int) -> np.ndarray:
    """After a text header come a byte-order mark, the dimensions, the count and the values."""
    data = path.read_bytes().partition(b"endhdr\n")[2]
    count = np.frombuffer(data, "<i4", dimensions + 2)[-1]
    return np.frombuffer(data, "<f4", count, 4 * (dimensions + 2))


def _weights(path: Path, states: int) -> np.ndarray:
    """(streams, states, Gaussians of a codebook)."""
    data = path.read_bytes()
    start = 0
    while length := int.from_bytes(data[start : start + 4], "little"):
        start += 4 + length
    size = int.from_bytes(data[start + 4 : start + 8], "little")
    steps = np.frombuffer(data, np.uint8, offset=start + 12).reshape(-1, size, states)
    return np.exp(-_WEIGHT_STEP * np.arange(256)).astype(np.float32)[steps.swapaxes(1, 2)]


def _front_end(path: Path) -> FrontEnd:
    given = dict(re.findall(r"-(\w+) (\S+)", path.read_text()))
    return FrontEnd(
        bands=int(given["nfilt"]),
        low=float(given["lowerf"]),
        high=float(given["upperf"]),
        lifter=int(given["lifter"]),
        remove_noise=given["remove_noise"] == "yes",
    )
