import re
from xml.etree import ElementTree

import pytest

import scoring
from scoring.diagnostics import analyse
from scoring.formats.rttm import Span
from scoring.formats.stm import Turn
from scoring.html import Material, Table, write_report
from tests.scoring.diagnostics.invented import invent, timed

PLAYER = "document.getElementById('player')"


def shown(page):
    """The words said in each turn on the page."""
    words = "[...turn.querySelectorAll('.step:not(.I) :first-child')].map(word => word.textContent)"
    return page.evaluate(f"[...document.querySelectorAll('.turn')].map(turn => {words})")


def said(turns):
    return [[word for word in turn.reference if word] for turn in turns]


def test_the_filters_choose_the_turns_that_python_would(visit, report, results):
    page, turns = visit(report), results[0].turns
    assert shown(page) == said(turns)
    page.select_option("[name=condition]", "F2")
    assert shown(page) == said(results[0].only("F2").turns) != said(turns)
    page.click("#speakers [data-system='0'] [data-value=speaker3]")
    assert shown(page) == said(results[0].speakers["speaker3"])
    page.click("#clear")
    page.select_option("[name=error]", "D")
    assert shown(page) == said(turn for turn in turns if "D" in turn.edits) != said(turns)
    page.select_option("#system", "1")
    assert shown(page) == said(turn for turn in results[1].turns if "D" in turn.edits)
    link = page.locator("#words [data-system='1'] [data-filter]").first
    link.click()
    assert page.locator(".step.found").count() == results[1].confusions[tuple(link.inner_text().split(" → "))] > 0


def test_a_bar_leads_to_its_turn_and_a_click_plays_it_to_its_end(visit, report, results):
    page, turn = visit(report), results[0].turns[5]
    page.locator("#timeline svg a").nth(5).click()
    assert shown(page)[0] == said([turn])[0]
    page.locator(".play").first.click()
    page.wait_for_selector(".step.now")
    assert turn.start <= page.evaluate(f"{PLAYER}.currentTime") < turn.end
    page.locator(".turn").first.locator(".step").last.click()
    page.wait_for_selector(".playing", state="detached")
    assert page.evaluate(f"{PLAYER}.paused")
    assert page.evaluate(f"{PLAYER}.currentTime") == pytest.approx(turn.end, abs=2)


def test_a_moved_report_says_that_its_audio_is_missing_and_takes_another_file(visit, report, tmp_path):
    (moved := tmp_path / "report.html").write_bytes(report.read_bytes())
    page = visit(moved)
    page.locator(".play").first.click()
    page.wait_for_selector("#message:has-text('The audio of show1 is missing')")
    sound = next(report.parents[1].rglob("show1.wav")).read_bytes()
    files = {"show1 (1).WAV": ("audio/wav", sound), "show1.stm": ("audio/x-stm", b""), "other.mp3": ("audio/mpeg", b"")}
    page.set_input_files(
        "#files", [{"name": name, "mimeType": kind, "buffer": data} for name, (kind, data) in files.items()]
    )
    assert page.inner_text("#matched") == (
        "Matched: show1 (1).WAV to show1. Not matched to a recording: other.mp3. "
        "Not audio that a browser plays: show1.stm."
    )
    page.locator(".play").first.click()
    page.wait_for_selector(".step.now")
    page.complaints[:] = [text for text in page.complaints if "ERR_FILE_NOT_FOUND" not in text]


def test_tables_sort_and_figures_save(visit, report, results):
    page = visit(report)
    page.click("#speakers [data-system='0'] thead button:text-is('All')")
    rates = results[0].by_speaker
    names = page.locator("#speakers [data-system='0'] tbody th").all_inner_texts()
    assert names == sorted(rates, key=lambda name: -rates[name].rate)
    saved = {}
    for kind in ("svg", "png"):
        with page.expect_download() as download:
            page.click(f"#timeline [data-save={kind}][data-size=column]")
        saved[download.value.suggested_filename] = download.value.path().read_bytes()
    assert saved["timeline-show1.png"].startswith(b"\x89PNG")
    drawing = ElementTree.fromstring(saved["timeline-show1.svg"])
    assert {"speaker3", "Time (min:s)"} <= set(drawing.itertext())
    assert drawing.get("width") == "237.6pt" and b"#turn" not in saved["timeline-show1.svg"]


def test_transcripts_stay_text(visit, tmp_path):
    words = ["<script>", "</script><u>x</u>", "<!--", "$\\frac$", "&amp;", '"><u>', "=1+1", "日本語"]
    odd = "</text><u>$^$"
    said = timed(*(f"{n} {n + 1} {word} AH" for n, word in enumerate(words * 2)), recording=odd)
    heard = said._replace(words=[word._replace(text=words[n % 8 - 1] + "s") for n, word in enumerate(said.words)])
    turns = [Turn(odd, "1", odd, 8 * n, 8 * n + 8, (f"{odd}{n}",), " ".join(words)) for n in range(2)]
    result = scoring.score(turns, heard.words, name=odd, normalise=False)
    diagnosis = analyse(result, said, heard, sources={odd: odd})
    material = Material(strips={odd: [Span(odd, "1", 0, 9, odd)]})
    extra = [Table(odd, [[odd], [odd]], odd)]
    write_report(tmp_path / "odd.html", [result] * 2, material, title=odd, extra=extra, diagnosis=diagnosis)
    page = visit(tmp_path / "odd.html")
    assert shown(page) == [words] * 2
    assert (page.inner_text("h1"), page.locator("u").count(), page.locator("script").count()) == (odd, 0, 4)
    assert {odd, "<script>", "&amp;", "日本語"} <= set(page.locator("svg text").all_text_contents())


def test_ten_hours_open_with_only_the_first_turns_drawn(visit, tmp_path):
    result = invent(recordings=2, seconds=18000).score()
    write_report(tmp_path / "long.html", result)
    page = visit(tmp_path / "long.html")
    assert re.match(f"{len(result.turns):,} of .* {result.total.words:,} words", page.inner_text("#count"))
    first = len(shown(page))
    assert page.evaluate("document.querySelectorAll('*').length") < 25_000
    page.click("#more")
    assert first < len(shown(page)) < 3 * first


def rows(page):
    """The words of each row of each turn: what was said, then what each system heard."""
    row = "[...turn.querySelectorAll(`.step > :nth-child(${n})`)].map(word => word.textContent)"
    turns = page.evaluate(f"[...document.querySelectorAll('.turn')].map(turn => [1, 2, 3].map(n => {row}))")
    return [[" ".join(word for word in row if word.strip("\u2217")) for row in turn] for turn in turns]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    texts = [
        ("a cat sat", "a cat sat", "the cat sat down"),
        ("uh a dog", "uh the dog", "a dog"),
        ("we { cannot / can not } go home now", "we cannot go home", "we can not go comb now"),
        ("a fine day", "the fine day", "the fine day"),
    ]
    reference, *outputs = ({f"t-{n}": text for n, text in enumerate(side)} for side in zip(*texts, strict=True))
    results = [
        scoring.score(reference, output, "english", name=name) for output, name in zip(outputs, "AB", strict=True)
    ]
    write_report(path := tmp_path_factory.mktemp("small") / "report.html", results)
    return path


def test_two_systems_stand_under_one_reference(visit, small):
    page = visit(small)
    page.select_option("#against", "1")
    assert rows(page)[0] == ["a cat sat", "a cat sat", "the cat sat down"]
    assert page.locator(".step:has-text('comb') > *").all_text_contents() == ["home", "home", "comb"]
    for difference, turns in {"right": ["t-0"], "wrong": ["t-1"], "any": ["t-0", "t-1", "t-2"]}.items():
        page.select_option("[name=differ]", difference)
        assert page.locator(".turn header > :nth-child(2)").all_text_contents() == turns


def test_the_word_box_takes_what_the_tables_print_and_counts(visit, small):
    page = visit(small)
    for text, matches in {
        "a → the": 2,
        "a->the": 2,
        "A the": 2,
        "a": 3,
        "uh": 1,
        "now *": 1,
        "a →": 3,
        "zebra": 0,
    }.items():
        page.fill("[name=word]", text)
        assert page.inner_text("#count").startswith(f"{matches} match") and page.locator(".found").count() == matches


def turn_in_view(page):
    below_menu = "turn => turn.getBoundingClientRect().bottom > 70"
    return page.evaluate(f"[...document.querySelectorAll('.turn')].find({below_menu}).turn.id")


def test_the_address_keeps_the_system_the_filters_and_the_place(visit, report, results):
    page, turn = visit(report), [turn for turn in results[0].turns if "S" in turn.edits][7]
    page.select_option("[name=error]", "S")
    page.locator(".turn").nth(7).evaluate("turn => turn.scrollIntoView()")
    page.wait_for_url("**turn=*")
    page.select_option("#system", "1")
    assert turn_in_view(page) == turn.id
    link, before = page.url, shown(page)
    page.click("nav [href='#speakers']")
    page.click("#speakers [data-system='1'] [data-value=speaker3]")
    page.go_back()
    assert page.input_value("[name=speaker]") == "" and 0 < page.locator("#speakers").bounding_box()["y"] < 100
    for arrive in (page.go_back, page.reload, lambda: (page.goto("about:blank"), page.goto(link))):
        arrive()
        assert (page.input_value("#system"), page.input_value("[name=error]")) == ("1", "S")
        assert (turn_in_view(page), shown(page)) == (turn.id, before)
    page.click("#earlier")
    assert shown(page) == said(turn for turn in results[1].turns if "S" in turn.edits)


def test_headings_jumps_and_words_work_by_keyboard(visit, report, results):
    page, turn = visit(report), results[0].turns[2]
    page.locator("#speakers thead button").first.press("Enter")
    assert page.locator("#speakers [data-system='0'] tbody th").all_inner_texts() == sorted(results[0].speakers)
    assert page.locator("#timeline a[tabindex='0']").count() == 1
    page.locator("#timeline a[tabindex='0']").focus()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.id") == "alignments" and shown(page)[0] == said([turn])[0]
    page.locator(".play").first.focus()
    for key in ("Tab", "End", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector(".step.now")
    assert page.evaluate(f"{PLAYER}.currentTime") > turn.end - 3


def test_a_narrow_dark_screen(visit, report):
    page = visit(report)
    page.set_viewport_size({"width": 400, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("#timeline svg[width='237.6pt']")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    pixels = "text => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a"
    assert min(page.locator("svg text:visible").evaluate_all(f"texts => texts.map({pixels})")) > 10
    page.click("#menu")
    page.click("nav [href='#conditions']")
    rate = page.locator("#conditions td.key").first.bounding_box()
    assert rate["x"] + rate["width"] < 400 and rate["y"] < 800
    paper, ink = page.evaluate("['backgroundColor', 'color'].map(name => getComputedStyle(document.body)[name])")
    assert int(re.search(r"\d+", paper)[0]) < 50 < 200 < int(re.search(r"\d+", ink)[0])


def test_a_diagnosis_opens_with_findings_and_a_phone_confusion_leads_to_its_words(visit, tmp_path):
    show = invent(lambda phones, *_: ["Z" if phone == "S" else phone for phone in phones], seconds=100)
    diagnosis = show.diagnose()
    write_report(tmp_path / "report.html", diagnosis.result, diagnosis=diagnosis)
    page, rows = visit(tmp_path / "report.html"), [row for row in diagnosis.phones if row.score.error == "S"]
    assert "most often misheard is S, as Z" in page.locator("section").first.inner_text()
    for link in ("#phones button.link", "#phones svg a"):
        page.click("#clear")
        page.click(link)
        assert page.inner_text("#count").startswith(f"{len(rows)} matches")
        assert page.locator(".found :first-child").all_inner_texts() == [
            row.ref.word for row in diagnosis.words if row.score.error == "S"
        ]
