"""Drives a page of `cutictoc view` in Chromium, and reads what the page shows. Tests and the benchmark share it."""

import base64
import io
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import numpy as np
from PIL import Image

#: Where the rows of a timeline with one lane of launches begin. web/frame.js has the sizes.
LEFT, TOP = 168, 44


@contextmanager
def chromium(executable):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield browser
        browser.close()


class Page:
    """`faults` gathers every console message, script error, dialog and request other than for the file itself."""

    def __init__(self, browser, path, address="", script="", **options):
        self.tab = self.root = browser.new_page(**{"viewport": {"width": 1440, "height": 900}} | options)
        self.faults = []
        uri = path.as_uri()
        self.tab.on("console", lambda message: self.faults.append(message.text))
        self.tab.on("pageerror", lambda error: self.faults.append(error.stack))
        self.tab.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        self.tab.on("request", lambda asked: asked.url.startswith((uri, "data:")) or self.faults.append(asked.url))
        self.tab.add_init_script(script or ";")
        self.tab.goto(uri + address, timeout=120_000)

    def settle(self):
        """Waits until the figures and the pictures are those of the present state."""
        self.root.wait_for_selector("body:not([aria-busy])", timeout=120_000)
        self.root.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        self.root.wait_for_selector("canvas[data-complete=false]", state="detached")
        return self

    def text(self, selector):
        return self.root.text_content(selector)

    def texts(self, selector):
        return self.root.locator(selector).all_text_contents()

    def click(self, selector):
        self.root.click(selector)
        return self.settle()

    def press(self, selector, *keys):
        self.root.focus(selector)
        for key in keys:
            self.tab.keyboard.press(key)
        return self.settle()

    def point(self, selector, across, down):
        """A point of the window, from parts of an element's size. A timeline's are those of its rows' area."""
        box = self.root.locator(selector).first.bounding_box()
        left, top = (LEFT, TOP) if "timeline" in selector else (0, 0)
        return box["x"] + left + across * (box["width"] - left), box["y"] + top + down * (box["height"] - top)

    def drag(self, selector, start, end):
        self.tab.mouse.move(*self.point(selector, *start))
        self.tab.mouse.down()
        self.tab.mouse.move(*self.point(selector, *end), steps=3)
        self.tab.mouse.up()
        return self.settle()

    def address(self):
        """The fields of the address once the page has written them, with lists of numbers as such."""
        self.tab.evaluate("new Promise((done) => setTimeout(done, 200))")
        fields = {key: value for key, (value,) in parse_qs(urlsplit(self.tab.url).fragment).items()}
        return {k: v if k in ("region", "role") else list(map(float, v.split("_"))) for k, v in fields.items()}

    def picture(self, selector):
        """A canvas as rows of colours such as 0x0072B2. What is transparent is -1."""
        url = self.root.locator(selector).first.evaluate("(canvas) => canvas.toDataURL()")
        image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGBA")
        red, green, blue, alpha = np.moveaxis(np.array(image, dtype=np.int64), -1, 0)
        return np.where(alpha == 0, -1, red << 16 | green << 8 | blue)

    def rows(self):
        """The picture of the first timeline's rows."""
        return self.picture(".timeline canvas")[TOP:, LEFT:]

    def legend(self):
        """The colour of each entry of the first timeline's legend, or None for one that has a pattern or none."""
        read = """(items) => items.map((item) =>
            [item.textContent, item.firstChild.style ? item.firstChild.style.backgroundColor.match(/\\d+/g) : null])"""
        items = self.root.locator(".timeline:first-child .legend > span").evaluate_all(read)
        return {name: color and int.from_bytes(bytes(map(int, color)), "big") for name, color in items}

    def table(self):
        """The statistics as texts, by region and then by column."""
        read = """(rows) => rows.map((row) =>
            [...row.children].map((cell) => (cell.querySelector("span + span") || cell).textContent))"""
        head, *rows = self.root.locator("#statistics tr").evaluate_all(read)
        return {row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in rows}
