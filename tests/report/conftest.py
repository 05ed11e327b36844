import os
import shutil

import pytest


@pytest.fixture
def page():
    """A browser tab that can open local files and nothing else."""
    chromium = shutil.which("chromium")
    if chromium is None:
        reason = "needs a browser: install chromium and put it on PATH"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    from playwright.sync_api import sync_playwright

    offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        yield browser.new_context(offline=True).new_page()
        browser.close()
