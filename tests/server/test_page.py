"""The web UI in Chromium, from $CHROMIUM or the PATH. Without one, these tests skip."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers.rendering import encode_image, render_text
from tests.helpers.serving import start_server

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser_and_url():
    with start_server() as (_, port), sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM), f"http://127.0.0.1:{port}/"


@pytest.fixture
def page(browser_and_url):
    browser, base_url = browser_and_url
    page = browser.new_page()
    errors = []

    def record_external_request(request):
        if not request.url.startswith((base_url, "blob:", "data:")):
            errors.append(request.url)

    page.on("pageerror", errors.append)
    page.on("request", record_external_request)
    page.goto(base_url)
    expect(page.locator("#text")).to_have_text("RIVERSIDE")
    yield page
    page.close()
    assert errors == []


def select_file(page, content):
    page.set_input_files("#file", {"name": "crop.png", "mimeType": "image/png", "buffer": content})


def get_screen_point(page, x, y):
    return page.evaluate(
        f"(() => {{ const p = new DOMPoint({x}, {y}).matrixTransform(stage.getScreenCTM()); return [p.x, p.y] }})()"
    )


def test_page_outlines_hovered_character(page):
    x_offsets = []
    for button in (page.locator("#characters button").first, page.locator("#characters button").last):
        button.hover()
        x_offsets.append(page.locator("#character-outline polygon").bounding_box()["x"])
    assert x_offsets[0] + 200 < x_offsets[1]
    expect(page.locator("#rectified")).to_be_visible()


def test_page_applies_constraints_and_escapes_html(page):
    page.fill("#lexicon", "<b>Riverside</b>")
    expect(page.locator("#text")).to_have_text("<b>Riverside</b>")
    assert page.locator("main b").count() == 0
    page.fill("#lexicon", "")
    page.fill("#pattern", "(")
    expect(page.locator("#error")).to_contain_text("not a regular expression")
    page.fill("#pattern", "[a-z]+")
    expect(page.locator("#text")).to_have_text("riverside")


def test_page_loads_selected_dropped_and_pasted_images(page):
    select_file(page, b"junk")
    expect(page.locator("#error")).to_contain_text("not an image")
    select_file(page, encode_image(render_text("Harbour")))
    expect(page.locator("#text")).to_have_text("Harbour")
    for event, text in (
        ("new DragEvent('drop', {dataTransfer: data})", "Exit"),
        ("new ClipboardEvent('paste', {clipboardData: data})", "Gate"),
    ):
        script = (
            "bytes => { const data = new DataTransfer(); data.items.add(new File([new Uint8Array(bytes)], 'a.png'));"
        )
        page.evaluate(f"{script} document.dispatchEvent({event}) }}", list(encode_image(render_text(text))))
        expect(page.locator("#text")).to_have_text(text)


def test_region_editor_accepts_pointer_and_keyboard(page):
    image = render_text("LEFT          RIGHT")
    width, height = image.size
    select_file(page, encode_image(image))
    expect(page.locator("#text")).to_contain_text("LEFT")
    page.get_by_text("Box", exact=True).click()
    page.mouse.move(*get_screen_point(page, 1, 1))
    page.mouse.down()
    page.mouse.move(*get_screen_point(page, width * 0.4, height - 1))
    page.mouse.up()
    expect(page.locator("#text")).to_have_text("LEFT")
    page.get_by_text("Polygon", exact=True).click()
    for x, y in [(0.55, 0.1), (0.8, 0.05), (1, 0.1), (1, 0.9), (0.55, 0.95), (0.55, 0.1)]:
        page.mouse.click(*get_screen_point(page, x * width, y * height))
    expect(page.locator("#text")).to_have_text("RIGHT")
    page.get_by_label("Polygon").press("ArrowLeft")
    for key in ["Shift+ArrowUp", "Space", *["Shift+ArrowLeft"] * 6, *["Shift+ArrowDown"] * 2, "Space"]:
        page.locator("#stage").press(key)
    expect(page.locator("#text")).to_have_text("LEFT")


def test_page_fits_narrow_viewport(page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.get_by_title("several signs").click()
    expect(page.locator("#text")).to_have_text("CERTIFIED")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
