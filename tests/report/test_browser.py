import numpy as np
import pytest

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")]

MARKUP = ['<img src="data:," onerror="alert(1)">', "</script><i>x", "<a href='#'>&amp;%{x}`{0}`"]


def test_the_slider_counts_the_rows_that_pass(visit, report, run):
    page, rows = visit(report), run.validated
    page.select_option("#threshold-class", label="billing")
    number = rows.labels.index("billing")
    has = rows.truth == number
    for stop in (10, 80):
        page.fill("#threshold-slider", str(stop))
        given = rows.probabilities[:, number] >= stop / 100
        kinds = {"tp": has & given, "fn": has & ~given, "fp": ~has & given, "tn": ~has & ~given}
        for kind, inside in kinds.items():
            assert page.inner_text(f"#count-{kind}") == str(inside.sum())
        recall = page.evaluate("document.getElementById('roc').data[2].y[0]")
        assert recall == pytest.approx(given[has].mean())


def test_a_cell_opens_its_rows_also_on_a_phone(visit, report, run):
    page, rows = visit(report, width=375), run.validated
    page.click('[data-cell="0,1"]')
    inside = np.flatnonzero((rows.truth == 0) & (rows.outcome.chosen == 1))
    assert set(page.locator("#cell bdi").all_text_contents()) == {rows.texts[n] for n in inside}
    page.click('[data-cell="2,2"]')
    assert "The surest 50 of" in page.inner_text("#cell")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_labels_cell_opens_when_rows_have_several(visit, report_of, several_run):
    page = visit(report_of(several_run, lang="ko"))
    page.click('[data-cell="0,fn"]')
    assert page.inner_text("#cell h3") == "account · 놓침"
    assert page.locator("#cell li").count() == several_run.validated.scores["classes"][0]["fn"]


@pytest.fixture(scope="module")
def marked_up(train_run, report_of):
    """A report whose labels and texts are all HTML, with some rows mislabelled."""

    def write(classes):
        names = [f"{MARKUP[number % 3]} {number:02}" for number in range(classes)]
        pairs = [(n, copy) for n in range(classes) for copy in range(10)]
        texts = [f"word{n}x word{n}y {MARKUP[copy % 3]} {copy}" for n, copy in pairs]
        labels = [names[n if copy > n % 3 else n - 1] for n, copy in pairs]
        return sorted(names), report_of(train_run(texts, labels))

    return write


def test_markup_in_labels_and_texts_stays_text(visit, marked_up):
    names, report = marked_up(3)
    page = visit(report)
    assert page.locator("main img, main a, main script").count() == 0
    for place in ("#classes tbody th", ".matrix tbody th", "#threshold-class option", ".terms b"):
        assert sorted(page.locator(place).all_text_contents()) == names
    for place in ("#cell", "#mistakes"):
        assert any(markup in page.text_content(place) for markup in MARKUP)


def test_many_classes_get_a_map_and_lists_that_fold(visit, marked_up):
    names, report = marked_up(24)
    page = visit(report)
    square = page.locator("#confusion-map .trace").first.locator(".point").first
    square.scroll_into_view_if_needed()
    square.hover(force=True)
    label = names[page.evaluate("document.getElementById('confusion-map').data[0].y[0]")]
    assert f"True: {label}" in page.text_content("#confusion-map .hovertext")
    square.click(force=True)
    assert page.locator("#cell h3 b").all_text_contents() == [label, label]
    ticks = page.locator("#confusion-map .ytick").all_text_contents()
    assert ticks == [f"{name[:9]}…{name[-8:]}" if len(name) > 18 else name for name in names]
    assert page.locator("main img, main a, main script").count() == 0

    visible = page.locator("#classes tbody th:visible")
    assert visible.count() == 12
    page.fill("#classes input", " 17")
    assert visible.all_text_contents() == [f"{MARKUP[2]} 17"]
    page.fill("#classes input", "X_10")
    assert visible.all_text_contents() == [f"{MARKUP[1]} 10"]
    page.fill("#classes input", "absent")
    assert page.inner_text("#classes .unfound") == "Nothing matches “absent”."
    page.fill("#classes input", "")
    page.emulate_media(media="print")
    assert visible.count() == 24
    page.emulate_media(media="screen")
    page.click("#classes .more")
    page.click("#classes th:has-text('F1')")
    cells = page.locator("#classes .meter:visible").all_text_contents()
    scores = [float(cell.rstrip("%")) for cell in cells]
    assert len(scores) == 24 and scores == sorted(scores, reverse=True) != sorted(scores)
