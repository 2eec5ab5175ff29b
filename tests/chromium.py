"""Real Chromium, for the tests of pages."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need `chromium` on PATH"
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)
