import os
import shutil

import onnx
import pytest
from playwright.sync_api import sync_playwright

from support.command import command

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no chromium on PATH")
    # Chromium's sandbox cannot start as root.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    flags = ["--no-first-run", *[f"--disable-{feature}" for feature in QUIET.split()]]
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=CHROMIUM, args=flags, chromium_sandbox=not is_root
        )
        yield launched.new_context(offline=True)


@pytest.fixture
def open_report(browser, tmp_path):
    """Takes a model's path, or a graph in ONNX's text. The page must raise no error, and ask for nothing but itself."""
    page, path = browser.new_page(), tmp_path / "report.html"
    troubles, requests = [], set()
    page.on("pageerror", troubles.append)
    page.on("console", troubles.append)
    page.on("request", lambda request: requests.add(request.url.partition("#")[0]))

    def opened(model, *words, width=1280):
        if isinstance(model, str):
            header = '<ir_version: 9, opset_import: ["" : 17, "my" : 1]>'
            onnx.save(onnx.parser.parse_model(header + model), model := tmp_path / "model.onnx")
        assert command("check", model, *words, "--html", path).status < 2
        page.set_viewport_size({"width": width, "height": 720})
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert (troubles, requests) == ([], {path.as_uri()})
