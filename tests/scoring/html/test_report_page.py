import re
from xml.etree import ElementTree

import numpy as np
import pytest

import scoring
from scoring.formats.ctm import Word
from scoring.formats.stm import Turn
from scoring.html import Material, page, write_report
from scoring.html.contents import Scored
from scoring.html.plots import summaries, timeline
from scoring.html.tables import significance
from tests.scoring.diagnostics.invented import invent


def bars(figure):
    """The start, end and height of each bar of a timeline's first panel."""
    return [(*path.vertices[[0, 2], 0], path.vertices[1, 1]) for path in figure.axes[0].collections[0].get_paths()]


def timelines(result):
    return dict(timeline.timelines([Scored(0, result, Material())]))


def test_a_bar_is_as_wide_as_its_turn_and_as_high_as_its_error_rate():
    result = invent(seconds=120).score()
    figure = timelines(result)["show1"]
    np.testing.assert_allclose(bars(figure), [(t.start, t.end, 100 * t.counts.rate) for t in result.turns])
    colours = map(tuple, figure.axes[0].collections[0].get_facecolors())
    pairs = set(zip((turn.speaker for turn in result.turns), colours, strict=True))
    assert len(pairs) == len({colour for _, colour in pairs}) == len(result.speakers)


def test_a_whole_programme_is_cut_and_many_clips_share_a_figure():
    show = invent(seconds=200)
    whole = Turn("show1", "1", "all", 0, 250, (), " ".join(turn.text for turn in show.turns))
    pieces = bars(timelines(scoring.score([whole], show.heard.words))["show1"])
    assert len(pieces) > 5
    assert [start for start, _, _ in pieces] + [250] == [0] + [end for _, end, _ in pieces]
    clips = invent(recordings=60, seconds=1).score()
    figures = timelines(clips).values()
    assert len(figures) < 8
    assert sum(len(bars(figure)) for figure in figures) == 60


def test_a_very_short_turn_shows_in_front_of_its_neighbours():
    spans = {"ann": (0, 900), "bob": (900, 900.2), "cy": (900.2, 1800)}
    result = scoring.score([Turn("a", "1", name, *span, (), "yes") for name, span in spans.items()], [])
    start, end, _ = bars(timelines(result)["a"])[-1]
    assert start < 900 < end and (end - start) / 1800 > 2 / 1000  # two pixels


def test_saved_figures_fit_a_column_with_legible_text_and_every_axis_named(tmp_path, monkeypatch):
    figures, diagnosis = {}, invent(seconds=100).diagnose()
    monkeypatch.setattr(page, "save_png", lambda figure, path: figures.update({path: figure}))
    material = Material(levels={("show1", "1"): np.random.default_rng(0).normal(-30, 8, 12000)})
    write_report(tmp_path / "report.html", diagnosis.result, material, diagnosis=diagnosis, plots=tmp_path / "plots")
    assert len(figures) >= 9
    for path, figure in figures.items():
        drawing, (left, bottom, right, top) = path.with_suffix(".svg").read_text(), figure.get_tightbbox().extents
        assert figure.get_figwidth() == 3.3 and "<a " not in drawing
        assert min(map(float, re.findall(r"([\d.]+)px", drawing))) >= 7
        assert min(left, bottom, 3.3 - right, figure.get_figheight() - top) > -0.02, path
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            is_numbered = any(label.get_text()[:1].isdigit() for label in axis.get_ticklabels())
            assert axis.get_label_text() or not is_numbered, path


def test_each_cell_of_the_significance_matrix_speaks_of_its_row():
    good, bad = invent(lambda phones, *_: phones, seconds=100).score("good"), invent(seconds=100).score("bad")
    grid = next(iter(significance([bad, good, good]).values()))
    assert [[cell.text for cell in row[1:]] for row in grid.rows[:2]] == [
        ["", *["worse ***"] * 2],
        ["better ***", "", "~"],
    ]


def test_reliability_and_energy_count_what_they_are_given():
    words = [Word("a", "1", n, 1, "x" if n % 4 else "y", 0.95 if n < 8 else 0.25) for n in range(10)]
    turns = [Turn("a", "1", "ann", 0, 8, ("F0",), "x " * 8), Turn("a", "1", "ann", 8, 10, ("F3",), "x x")]
    result = scoring.score(turns, words)
    np.testing.assert_allclose(summaries.reliability(result).axes[0].lines[1].get_xydata(), [(0.25, 50), (0.95, 75)])
    levels = {("a", "1"): np.repeat([-20.5, -40.5], [800, 400])}
    found = summaries.energy_histograms(Scored(0, result, Material(levels=levels)))
    counts = {name: (histogram[79], histogram[59]) for name, histogram in found.items()}
    assert counts == {"Whole recordings": (800, 400), "F0": (800, 0), "F3": (0, 200)}


def test_the_same_results_give_the_same_page_and_figures(tmp_path):
    result = invent(seconds=60).score()
    write_report(tmp_path / "one.html", result, plots=tmp_path / "plots")
    write_report(tmp_path / "other.html", result)
    assert (tmp_path / "one.html").read_bytes() == (tmp_path / "other.html").read_bytes()
    for name in ("conditions", "reliability", "timeline-show1"):
        assert ElementTree.parse(tmp_path / "plots" / f"{name}.svg").getroot().tag.endswith("svg")
        assert (tmp_path / "plots" / f"{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("reference", "hypothesis", "rate"),
    [
        ({"clip7": "rain today"}, {"clip7": "today again"}, "100.0%"),
        ([Turn("a", "1", "ann", 0, 2, ("F0",), "rain today")], [], "100.0%"),
        ([Turn("a", "1", "gap", 0, 0, ("F0",), "")], [Word("a", "1", 0, 0, "thanks", -3.5)], "-"),
        ([Word("a", "1", 0, 1, "rain"), Word("a", "1", 1, 1, "today")], [Word("a", "A", 0, 1, "rain")], "50.0%"),
    ],
)
def test_any_kind_of_result_has_a_report(reference, hypothesis, rate, tmp_path):
    write_report(tmp_path / "report.html", [scoring.score(reference, hypothesis)] * 2)
    assert re.search("Word error rate</span><b>(.*?)</b>", (tmp_path / "report.html").read_text())[1] == rate


def test_words_and_names_never_become_markup(tmp_path):
    turn = Turn("<u>", "1", "</svg><u>", 0, 9, ("<u>",), "</script><u> =1+1")
    result = scoring.score([turn], [Word("<u>", "1", 0, 1, "<script>")], name="<u>", normalise=False)
    write_report(tmp_path / "report.html", result)
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<u>" not in text and text.count("<script>") == 1
    assert "=1+1 → &lt;script&gt;" in text


def test_different_test_sets_are_not_tested_against_each_other(tmp_path):
    results = [invent(seconds=seconds).score(f"set {seconds}") for seconds in (30, 60)]
    write_report(tmp_path / "report.html", results, [Material(), Material()])
    text = (tmp_path / "report.html").read_text()
    assert "Test sets side by side" in text
    assert "timeline-set-60-show1" in text
    assert 'id="significance"' not in text
