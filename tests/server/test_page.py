import pytest

import gallae

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=30_000)
pytestmark = pytest.mark.browser


def classify(page, text):
    page.fill("#text", text)
    page.click("button")


def test_the_page_shows_the_label_and_its_evidence_as_text(serving, browser, model_files):
    url, model = str(serving("several").base_url), gallae.load(model_files["several"])
    text = "🙂 <img src=x> 환불  why was my card\ncharged twice?"
    (prediction,) = model.classify([text])
    assert "<i>question</i>" in prediction.label
    with browser.new_page(locale="en-US") as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        classify(page, text)
        expect(page.locator("#label")).to_have_text(", ".join(prediction.label))
        expect(page.locator("#confidence")).to_have_text(f"{min(prediction.confidence, 0.999):.1%}")
        passage, parts = (
            page.locator(".passage").first,
            model.explain(text, prediction.label[0]).parts,
        )
        assert passage.text_content() == text
        assert passage.locator("mark").all_text_contents() == text.split()
        against = [part.text for part in parts if part.share < 0]
        assert passage.locator("[class^=astray]").all_text_contents() == against
        assert page.locator("img, #label i, h3 i").count() == 0
        classify(page, "qzxv wkpj")
        expect(page.locator("#review")).to_be_visible()
    assert all(request.startswith(url) for request in requests)
    assert not errors


def test_the_page_asks_for_the_token_and_shows_refusals(serving, browser):
    url = str(serving(token="sesame", text_characters=30).base_url)
    with browser.new_page(locale="ko-KR") as page:
        page.goto(url)
        page.fill("#token", "wrong")
        classify(page, "my card was charged twice")
        expect(page.locator("#error")).to_contain_text("토큰")
        page.fill("#token", "sesame")
        page.press("#text", "Control+Enter")
        expect(page.locator("#label")).to_have_text("billing")
        expect(page.locator("#error")).to_be_hidden()
        classify(page, "x" * 31)
        expect(page.locator("#error")).to_contain_text("30자")
        expect(page.locator("#label")).to_be_hidden()


def test_the_page_asks_for_the_models_columns(serving, browser):
    with browser.new_page(locale="en-US") as page:
        page.goto(str(serving("sheet").base_url))
        page.get_by_label("desk").fill("money")
        classify(page, "call my lawyer")
        expect(page.locator(".shares")).to_contain_text("Rule: lawyer")
        expect(page.locator(".shares")).to_contain_text("desk=money")


def test_the_page_shows_only_answers_that_it_can_stand_by(serving, browser):
    held = []
    with browser.new_page(locale="en-US") as page:

        def answer(confidence, review):
            row = {"predicted": "a", "confidence": confidence, "needs_review": review}
            row["explanation"] = {"label": "a", "parts": [], "neighbors": []}
            with page.expect_request("**/explain"):
                page.click("button")
            expect(page.locator("#result")).to_have_text("Classifying…")
            held.pop().fulfill(json={"predictions": [row]})

        page.route("**/explain", lambda route: held.append(route))
        page.goto(str(serving().base_url))
        classify(page, "  ")
        expect(page.locator("#result")).to_have_text("Type or paste a text first.")
        page.fill("#text", "ㅋㅋㅋㅋㅋㅋ")
        answer(1.0, review=True)
        expect(page.locator("#confidence")).to_have_text("99.9%")
        expect(page.locator("#review")).to_be_visible()
        answer(0.32, review=False)
        expect(page.locator("#confidence")).to_contain_text("32")
        expect(page.locator("#review")).to_be_hidden()
