"""Each turn's error rate against time, coloured by speaker, as in Figures 2 to 6 of NIST's 1995 Hub-4 report."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from textwrap import fill
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MultipleLocator

from scoring.alignment.pairing import Channel, channel_finder
from scoring.diagnostics.labels import condition_names, conditions_of
from scoring.html.contents import Scored, span_of
from scoring.html.plots.style import COLUMN, EDIT_COLOURS, FAINT, INK, PALETTE, SMALLEST, WIDTH, short
from scoring.results import Alignment, Counts

MOST_SYSTEMS = 4
_MOST_SHEETS, _SHORTEST_SHEET = 24, 100.0  # past these, recordings share a figure, end to end
_LONGEST_BAR, _PIECE = 120.0, 40  # seconds; and the words in each bar of a longer turn
_CONDITION = "Condition"
_THINNEST = 0.025  # inches: a bar that can still be seen and clicked
_OTHERS, _GREYS = "#aab2bd", ["#7d8794", "#c5cad2", "#4c5562"]
_CLASS_COLOURS = {"speech": "#bccadb", "telephone": "#5d9c9f", "music+speech": "#d9aecb", "music": "#8b4f7d"}
_CLASS_COLOURS |= {"noise": "#8c8577"}
_CONDITION_COLOURS = ["#dbe7f5", "#fbe9cc", "#d3eee2", "#f7d9d6", "#e4dcf3", "#d5eff5", "#f8e1ee", "#e9ebee"]
_TICKS = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 18000]  # seconds


class Bar(NamedTuple):
    start: float  # seconds
    end: float
    name: str  # of the speaker, or of whatever a strip shows
    counts: Counts = Counts()
    link: str = ""


Row = dict[Channel, list[Bar]]
Key = dict[str, Patch | Line2D]


class Sheet(NamedTuple):
    """The channels that one figure shows, each with the time at which it begins there."""

    offsets: dict[Channel, float]
    length: float

    def bars(self, row: Row) -> list[Bar]:
        return [
            bar._replace(start=bar.start + offset, end=bar.end + offset)
            for channel, offset in self.offsets.items()
            for bar in row.get(channel, ())
        ]


def timelines(systems: Sequence[Scored], width: float = WIDTH) -> Iterator[tuple[str, Figure]]:
    """A title and a figure for each recording of one test set. Untimed transcripts have none."""
    rows = {system.result.name: _turns(system) for system in systems[:MOST_SYSTEMS]}
    first = systems[0]
    channels = rows[first.result.name]
    strips, find = {}, channel_finder(channels)
    if names := condition_names(first.result):
        strips[_CONDITION] = _turns(first, conditions_of(first.result))
    for title, spans in first.material.strips.items():
        strip = strips[title] = {}
        for span in spans:
            if channel := find((span.recording, span.channel)):
                strip.setdefault(channel, []).append(Bar(span.start, span.end, span.name))
    ends = {c: max(bar.end for row in (*rows.values(), *strips.values()) for bar in row.get(c, ())) for c in channels}
    sides = Counter(recording for recording, _ in channels)
    for sheet in _sheets(ends):
        titles = [recording if sides[recording] == 1 else f"{recording} {side}" for recording, side in sheet.offsets]
        title = titles[0] if len(titles) == 1 else f"{titles[0]} to {titles[-1]}, {len(titles)} end to end"
        yield title, _figure(sheet, rows, strips, dict(zip(names, cycle(_CONDITION_COLOURS))), width)


def _turns(system: Scored, names: Sequence[str] | None = None) -> Row:
    row: Row = {}
    for number, turn in enumerate(system.result.turns):
        if span := span_of(turn):
            name = turn.speaker if names is None else names[number]
            bars, word = row.setdefault((turn.recording, turn.channel), []), 0
            for start, end, counts in _pieces(turn, *span):
                bars.append(Bar(start, end, name, counts, f"#turn-{system.number}-{number}-{word}"))
                word += counts.words
    return row


def _pieces(turn: Alignment, start: float, end: float) -> Iterator[tuple[float, float, Counts]]:
    """A turn whole or, since one bar for a whole programme would say nothing, cut before some of its right words."""
    first = 0
    if end - start > _LONGEST_BAR:
        for step, word in enumerate(turn.hypothesis_words or ()):
            if word and turn.edits[step] == "C" and min(step - first, len(turn.edits) - step) >= _PIECE:
                yield start, word.start, Counts(*map(turn.edits[first:step].count, "CSDI"))
                first, start = step, word.start
    yield start, end, Counts(*map(turn.edits[first:].count, "CSDI"))


def _sheets(ends: dict[Channel, float]) -> Iterator[Sheet]:
    enough = max(sum(ends.values()) / _MOST_SHEETS, _SHORTEST_SHEET)
    sheet = Sheet({}, 0.0)
    for channel, end in ends.items():
        sheet.offsets[channel] = sheet.length
        sheet = sheet._replace(length=sheet.length + max(end, 1.0))
        if sheet.length >= enough:
            yield sheet
            sheet = Sheet({}, 0.0)
    if sheet.offsets:
        yield sheet


def _figure(
    sheet: Sheet, rows: dict[str, Row], strips: dict[str, Row], conditions: dict[str, str], width: float
) -> Figure:
    turns = {name: sheet.bars(row) for name, row in rows.items()}
    marks = {title: bars for title, strip in strips.items() if (bars := sheet.bars(strip))}
    first = next(iter(turns.values()))
    speakers = _by_time(bar for bar in first if bar.counts.words)
    colours = dict(zip(speakers, PALETTE, strict=False))
    every = [bar for bars in turns.values() for bar in bars]
    keys = [key for key in (_speaker_key(speakers, colours), _marks_key(every, marks.values())) if key]

    # Inches. The layout is fixed, so that the recordings' figures line up down the page.
    panel, gap, strip, left = 1.9 if len(turns) == 1 else 1.25, 0.15 if len(turns) == 1 else 0.32, 0.22, 1.3
    if width <= COLUMN:
        panel, left = 0.6 * panel, 0.76 if marks else 0.52
    key_left = left - 0.1 if width > COLUMN else 0.0
    inches = width - left - 0.2
    key_columns = [int((width - key_left) / (0.32 + 0.072 * max(map(len, key)))) for key in keys]
    key_heights = [0.17 * -(-len(key) // columns) + 0.07 for key, columns in zip(keys, key_columns, strict=True)]
    height = len(turns) * (panel + gap) + len(marks) * strip + 0.65 + sum(key_heights)
    figure, top = Figure((width, height)), height

    def below(size: float, space: float) -> Axes:
        nonlocal top
        top -= space + size
        axes = figure.add_axes((left / width, top / height, inches / width, size / height))
        axes.set(xlim=(0, sheet.length), xticks=[])
        return axes

    rates = [bar.counts.rate or 0 for bar in every]
    ceiling = next((limit for limit in (25, 50, 75) if 100 * max(rates) <= limit), 100)
    for name, bars in turns.items():
        axes = below(panel, gap)
        _draw_rates(axes, bars, colours, ceiling, _THINNEST * sheet.length / inches)
        axes.set_title(short(name, int(12 * inches)) if len(turns) > 1 else "", pad=4)
        if 1 < len(sheet.offsets) <= 40:
            axes.vlines(list(sheet.offsets.values())[1:], 0, ceiling, colors=INK, linewidths=0.5)
    if marks:
        axes = below(len(marks) * strip, 0.06)
        shades = {
            title: _CLASS_COLOURS if _shows_classes(bars) else _cluster_colours(bars, first, colours)
            for title, bars in marks.items()
        }
        _draw_strips(axes, marks, shades | {_CONDITION: conditions}, sheet.length / inches, width)
    tick = next((seconds for seconds in _TICKS if sheet.length / seconds <= 2 + inches), sheet.length / 4)
    axes.xaxis.set_major_locator(MultipleLocator(tick))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda time, _: _clock(time)))
    axes.set_xlabel("Time (min:s)" if sheet.length < 3600 else "Time (h:min:s)")
    top -= 0.45
    for key, columns, key_height in zip(keys, key_columns, key_heights, strict=True):
        corner = (key_left / width, top / height)
        figure.legend(list(key.values()), list(key), loc="upper left", bbox_to_anchor=corner, ncols=columns)
        top -= key_height
    return figure


def _clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes}:{second:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def _by_time(bars: Iterable[Bar]) -> list[str]:
    """The names, from the one that lasts longest."""
    seconds: dict[str, float] = {}
    for bar in bars:
        seconds[bar.name] = seconds.get(bar.name, 0) + bar.end - bar.start
    return sorted(seconds, key=lambda name: -seconds[name])


def _speaker_key(speakers: list[str], colours: dict[str, str]) -> Key:
    key: Key = {}
    for name, colour in colours.items():
        label = short(name, 16)
        key[f"{label} ({len(key) + 1})" if label in key else label] = Patch(color=colour)
    if len(speakers) > len(colours):
        key[f"{len(speakers) - len(colours)} others"] = Patch(color=_OTHERS)
    return key


def _marks_key(turns: list[Bar], strips: Iterable[list[Bar]]) -> Key:
    classes = {bar.name for bars in strips if _shows_classes(bars) for bar in bars}
    key: Key = {name: Patch(color=colour) for name, colour in _CLASS_COLOURS.items() if name in classes}
    if any((bar.counts.rate or 0) > 1 for bar in turns):
        key["over 100%"] = Line2D([], [], marker="^", markersize=4, linestyle="", color=INK)
    if any(bar.counts.inserted and not bar.counts.words for bar in turns):
        key["words in a gap"] = Line2D([], [], marker="x", linestyle="", color=EDIT_COLOURS["inserted"])
    return key


def _shows_classes(bars: list[Bar]) -> bool:
    return all(bar.name in _CLASS_COLOURS for bar in bars)


def _boxes(axes: Axes, boxes: list[tuple[float, float, float, float]], colours: list[str]) -> PolyCollection:
    corners = [[(left, low), (left, high), (right, high), (right, low)] for left, right, low, high in boxes]
    drawn = PolyCollection(corners, facecolors=colours, linewidths=0)
    axes.add_collection(drawn, autolim=False)
    return drawn


def _draw_rates(axes: Axes, bars: list[Bar], colours: dict[str, str], ceiling: int, thinnest: float) -> None:
    """A turn that is shorter than `thinnest` seconds is widened to that, and drawn in front of the others."""
    spoken = sorted((bar for bar in bars if bar.counts.words), key=lambda bar: bar.end - bar.start < thinnest)
    spare = [max(thinnest - (bar.end - bar.start), 0) / 2 for bar in spoken]
    # A bar begins below zero, so that a turn with no errors still shows its speaker.
    boxes = [
        (bar.start - more, bar.end + more, -0.03 * ceiling, min(100 * (bar.counts.rate or 0), 100))
        for bar, more in zip(spoken, spare, strict=True)
    ]
    drawn = _boxes(axes, boxes, [colours.get(bar.name, _OTHERS) for bar in spoken])
    drawn.set(urls=[bar.link for bar in spoken], edgecolor="white", clip_on=False)
    drawn.set_linewidth([0.4 if bar.end - bar.start > 2 * thinnest else 0 for bar in spoken])
    over = [(bar.start + bar.end) / 2 for bar in spoken if (bar.counts.rate or 0) > 1]
    false = [(bar.start + bar.end) / 2 for bar in bars if bar.counts.inserted and not bar.counts.words]
    if over:
        axes.plot(over, [ceiling] * len(over), "^", markersize=4, color=INK, clip_on=False)
    if false:
        axes.plot(false, [0.06 * ceiling] * len(false), "x", color=EDIT_COLOURS["inserted"], clip_on=False)
    axes.set(ylim=(-0.03 * ceiling, ceiling), yticks=range(0, ceiling + 1, 25 if ceiling > 50 else ceiling // 5))
    axes.set_ylabel("Error (%)")
    axes.spines["bottom"].set_color(FAINT)
    axes.grid(axis="y")


def _draw_strips(
    axes: Axes, strips: dict[str, list[Bar]], colours: dict[str, dict[str, str]], scale: float, width: float
) -> None:
    """`scale` is in seconds an inch."""
    for row, (title, bars) in enumerate(strips.items()):
        runs = _joined(bars, scale / 100)
        boxes = [(bar.start, bar.end, row + 0.08, row + 0.92) for bar in runs]
        _boxes(axes, boxes, [colours[title].get(bar.name, "none") for bar in runs])
        for bar in runs if title == _CONDITION else ():
            if (bar.end - bar.start) / scale > 0.03 + 0.061 * len(bar.name):
                axes.text(
                    (bar.start + bar.end) / 2, row + 0.55, short(bar.name), size=SMALLEST, ha="center", va="center"
                )
    axes.set_ylim(len(strips), 0)
    titles = [short(title, 18) if width > COLUMN else fill(short(title, 18), 9) for title in strips]
    axes.set_yticks(
        [row + 0.5 for row in range(len(strips))], titles, size=8 if width > COLUMN else SMALLEST, linespacing=0.9
    )
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _cluster_colours(bars: list[Bar], turns: list[Bar], speakers: dict[str, str]) -> dict[str, str]:
    """Each speaker's colour goes to the cluster that holds most of that speaker. The clusters left over are grey."""
    turns, shared = sorted(turns, key=lambda turn: turn.start), dict[tuple[str, str], float]()
    starts = [turn.start for turn in turns]
    for bar in bars:
        for turn in turns[max(bisect_right(starts, bar.start) - 1, 0) : bisect_right(starts, bar.end)]:
            if (seconds := min(bar.end, turn.end) - max(bar.start, turn.start)) > 0:
                shared[bar.name, turn.name] = shared.get((bar.name, turn.name), 0) + seconds
    colours, free = dict[str, str](), dict(speakers)
    for cluster, speaker in sorted(shared, key=lambda pair: -shared[pair]):
        if cluster not in colours and speaker in free:
            colours[cluster] = free.pop(speaker)
    return colours | dict(zip((name for name in _by_time(bars) if name not in colours), cycle(_GREYS)))


def _joined(bars: list[Bar], unseen: float) -> list[Bar]:
    """Neighbours of one name as one bar, where the gap between them is too short to see."""
    runs: list[Bar] = []
    for bar in sorted(bars, key=lambda bar: bar.start):
        if runs and runs[-1].name == bar.name and bar.start - runs[-1].end <= unseen:
            runs[-1] = runs[-1]._replace(end=max(bar.end, runs[-1].end))
        else:
            runs.append(bar)
    return runs
