"""The pages in Chromium, opened as local files with no network."""

import io
import re
import shutil

import numpy as np
import pytest
from invented import fitted, people
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from renata import audit
from renata.reporting.audit import audit_page

CHROMIUM = shutil.which("chromium")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")]

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
PAGES = ["", "eyes", "adult", "awkward", "paper-findings"]
SIDES = ("top", "right", "bottom", "left")
UNFOLD = "document.querySelectorAll('details').forEach((details) => { details.open = true; })"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, reports):
    """Opens a study's page. No script on it may fail."""
    errors, contexts = [], []

    def opened(study, query="", viewport=LAPTOP, **options):
        contexts.append(browser.new_context(viewport=viewport, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((reports / study / "index.html").as_uri() + query)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert errors == []


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_study_opens_with_its_verdict_and_its_missing_cell(visit, viewport):
    page = visit("eyes", viewport=viewport)
    expect(page.locator(".answer")).to_have_text("renata_filter helps")
    expect(page.locator(".tile.missing")).to_contain_text("missing from training")
    for part in (".answer", ".lead", ".tile.missing", ".downloads"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_the_overview_and_the_papers_page_open_with_an_answer(visit):
    overview, papers = visit(""), visit("paper-findings")
    for part in (overview.locator(".answer"), overview.locator(".glance img")):
        expect(part).to_be_in_viewport(ratio=1)
    for part in (papers.locator(".answer"), papers.locator(".outcome").first):
        expect(part).to_be_in_viewport(ratio=1)


def ranking(page):
    rows = page.locator("#ranking li").all()
    return {row.get_attribute("data-run"): row.locator(".gain b").inner_text() for row in rows}


@pytest.mark.parametrize("alpha", ["0", "1"])
def test_all_that_depends_on_alpha_moves_together(visit, eyes, alpha):
    page = visit("eyes")
    page.locator("#alpha").press("Home" if alpha == "0" else "End")
    gains = {e.name: 100 * eyes.main.gain(e, float(alpha)).value for e in eyes.main.ranked}
    shown = ranking(page)
    assert [*shown] == sorted(gains, key=lambda run: -gains[run])
    assert not {"constant", "ceiling"} & shown.keys()
    for run, text in shown.items():
        assert float(text.replace("−", "-")) == pytest.approx(gains[run], abs=0.051)
    sentence = page.locator("#alpha-sentence").inner_text()
    assert f"α = {alpha}:" in sentence and next(iter(shown)) in sentence

    assert page.url.endswith(f"?alpha={alpha}")
    shared = visit("eyes", f"?alpha={alpha}")
    assert [*ranking(shared).items()] == [*shown.items()]
    expect(shared.locator("#alpha-sentence")).to_have_text(sentence)


def test_a_reader_finds_the_best_accuracy_under_a_gap(visit, adult):
    page, limit = visit("adult"), 0.05
    page.select_option("#gap", "EOP")
    page.fill("#limit", str(limit))
    cards = {each.tests["main"].figure("acc").value: each for each in adult.aggregates.candidates}
    under = {
        accuracy: each
        for accuracy, each in cards.items()
        if each.run != "constant" and each.tests["main"].figure("eop").value <= limit
    }
    assert 1 < len(under) < len(cards) - 1
    expect(page.locator(".explorer tbody tr:visible")).to_have_count(len(under))
    expect(page.locator("#best")).to_contain_text(f"is {under[max(under)].run}")
    expect(page.locator("#best")).to_contain_text(f"{max(under):.1%}")
    assert "gap=EOP" in page.url and "limit=0.05" in page.url


def test_the_settings_sort_and_filter_by_run(visit):
    page = visit("adult")
    page.locator(".explorer thead button").nth(2).click()
    cells = page.locator(".explorer tbody td:nth-child(3)").all()
    gaps = [float(cell.get_attribute("data-value")) for cell in cells]
    assert gaps == sorted(gaps) and gaps[0] < gaps[-1]
    page.select_option("#run", "zhang")
    expect(page.locator(".explorer tbody tr:visible")).to_have_count(2)


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
@pytest.mark.parametrize("study", PAGES)
def test_a_page_fits_and_loads_its_pictures(visit, study, viewport):
    page = visit(study, viewport=viewport)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
    assert page.evaluate("[...document.images].filter((image) => !image.naturalWidth)") == []


def test_a_long_table_keeps_its_header_on_a_phone(visit):
    table = visit("adult", viewport=PHONE).locator(".explorer .scroll")
    table.scroll_into_view_if_needed()
    assert table.evaluate("(box) => { box.scrollTop = 1e4; return box.scrollTop; }") > 0
    expect(table.locator("thead th").first).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize("study", ["", "eyes", "paper-findings"])
def test_no_table_of_results_is_cut_off_on_a_phone(visit, study):
    boxes = visit(study, viewport=PHONE).locator(".scroll:visible")
    assert not boxes.evaluate_all("(all) => all.filter((e) => e.scrollWidth > e.clientWidth + 1)")


def test_the_filters_answer_names_a_cell_below_chance(visit):
    page = visit("adult")
    page.select_option("#run", "baseline")
    expect(page.locator("#best")).to_contain_text(re.compile(r"worst cell is at .*% \(ill / dark"))
    expect(page.locator(".explorer")).to_contain_text("below chance")


def test_a_models_page_prints_on_two_sheets(visit, tmp_path):
    fitted(*people(np.full((2, 12), 100))).report(tmp_path / "index.html")
    printed = visit(tmp_path).pdf(format="A4", margin=dict.fromkeys(SIDES, "1cm"))
    assert len(re.findall(rb"/Type /Page\b", printed)) <= 2


def test_an_audits_chart_follows_the_theme(visit, tmp_path):
    random = np.random.default_rng(0)
    found = audit(random.integers(2, size=200), {"m": random.random(200)}, ["a", "b"] * 100)
    (tmp_path / "index.html").write_text(audit_page(found), "utf-8")
    assert lightness(visit(tmp_path, color_scheme="dark").locator("img"))[0] < 50


def lightness(locator):
    """Of what is drawn there, from its ground to its brightest and darkest ink."""
    pixels = np.array(Image.open(io.BytesIO(locator.screenshot())).convert("L"))
    return np.median(pixels), pixels.min(), pixels.max()


@pytest.mark.parametrize(("study", "part"), [("", ".glance img"), ("eyes", ".cells")])
def test_pages_and_figures_follow_the_theme(visit, study, part):
    ground, darkest, _ = lightness(visit(study, color_scheme="light").locator(part))
    assert ground > 230 and darkest < 60
    ground, _, brightest = lightness(visit(study, color_scheme="dark").locator(part))
    assert ground < 50 and brightest > 200


def test_a_download_is_saved_under_the_studys_name(visit, eyes):
    page = visit("eyes")
    link = page.locator(".downloads a", has_text="results.csv")
    expect(link).to_have_attribute("href", re.compile("^blob:"))
    with page.expect_download() as started:
        link.click()
    assert started.value.suggested_filename == "eyes-results.csv"
    assert started.value.path().read_bytes() == (eyes.folder / "results.csv").read_bytes()
