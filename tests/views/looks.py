"""Checks on a page as a browser shows it."""

from pathlib import Path

import axe_playwright_python

AXE = (Path(axe_playwright_python.__file__).parent / "axe.min.js").read_text()


def assert_usable(page):
    """No serious accessibility finding, in light or dark, and no sideways scrolling on a phone."""
    page.evaluate(AXE)
    size = page.viewport_size
    for scheme, viewport in (("light", size), ("dark", {"width": 390, "height": 844})):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(viewport)
        found = page.evaluate("axe.run({preload: false})")["violations"]
        serious = {
            v["id"]: [n["html"] for n in v["nodes"][:3]] for v in found if v["impact"] in ("serious", "critical")
        }
        assert serious == {}, (page.url, scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], (page.url, scheme)
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(size)
