"""A spectrogram under its reference and automatic labels, like Figure 1 of the LIMSI paper."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from recognizer.data.audio import RATE, Reading, Track
from recognizer.front_end.spectra import FRAME_RATE, power_spectra
from scoring.files import InputError, StrPath, replacing
from segmenter.segments import KINDS, Segment, spans

PICTURES = (".png", ".svg", ".pdf")
_COLOURS = dict(zip(KINDS, ["#56b4e9", "#009e73", "#e69f00", "#cc79a7", "#bbbbbb"], strict=True))
_COLUMNS = 2000  # at most
_RANGE = 70  # dB from white to black


def draw_spectrogram(
    path: StrPath,
    audio: StrPath,
    automatic: Sequence[Segment],
    reference: Sequence[Segment] = (),
    span: tuple[float, float] | None = None,
    track: Track = None,
) -> None:
    """Draw a whole recording, or the seconds in `span`."""
    duration = automatic[-1].end if automatic else 0.0
    start, end = (max(span[0], 0), min(span[1], duration)) if span else (0.0, duration)
    if not end - start >= 1 / FRAME_RATE:
        raise InputError(f"lasts {duration:.2f} s, which leaves nothing to draw", audio)
    figure = Figure(figsize=(14, 5), layout="constrained")
    labels, picture = figure.subplots(2, sharex=True, height_ratios=[1, 4])
    levels = _levels(Reading(audio, track=track), round(start * FRAME_RATE), round(end * FRAME_RATE))
    extent, top = (start, end, 0, RATE / 2000), np.percentile(levels, 99.9)
    picture.imshow(levels.T, "Greys", aspect="auto", origin="lower", extent=extent, vmin=top - _RANGE, vmax=top)
    picture.set(xlabel="seconds", ylabel="kHz", xlim=(start, end))

    rows = {"automatic": automatic}
    if reference:
        rows["reference"] = reference
    for row, segments in enumerate(rows.values()):
        bars, colours = [(s.start, s.end - s.start) for s in segments], [_COLOURS[s.kind] for s in segments]
        labels.broken_barh(bars, (row - 0.4, 0.8), facecolors=colours, edgecolors="white", linewidth=0.5)
    for first, last, speaker in spans(automatic, "speaker"):
        if min(last, end) - max(first, start) > (end - start) / 50:
            labels.text((max(first, start) + min(last, end)) / 2, 0, speaker, ha="center", va="center", size=8)
    labels.set_yticks(range(len(rows)), list(rows))
    labels.set_title(Path(audio).name, loc="left", parse_math=False)
    key = [Patch(color=colour, label=kind) for kind, colour in _COLOURS.items()]
    labels.legend(handles=key, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(key), frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch)


def _levels(audio: Reading, first: int, last: int) -> np.ndarray:
    """(columns, bins) dB from frame `first` to `last`, averaged as they are read so that any length fits in memory."""
    columns = min(last - first, _COLUMNS)
    sums, counts = np.zeros((columns, 257)), np.zeros((columns, 1))
    for frames, power in _numbered_spectra(audio, last):
        wanted = (frames >= first) & (frames < last)
        column = (frames[wanted] - first) * columns // (last - first)
        np.add.at(sums, column, power[wanted])
        np.add.at(counts, column, 1)
    return 10 * np.log10(sums / counts.clip(1) + 1e-6)


def _numbered_spectra(audio: Reading, last: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    done = 0
    for power in power_spectra(iter(audio)):
        yield np.arange(done, done + len(power)), power.double().numpy()
        if (done := done + len(power)) >= last:
            return
