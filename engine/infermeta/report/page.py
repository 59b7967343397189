"""The report as one HTML file. The model's names reach it only as JSON, which the page shows as text."""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template

from infermeta.report.page_data import Json
from infermeta.support.files import output_file

# They share one scope. The last one starts the page.
_SCRIPTS = (
    "formulas.js",
    "elements.js",
    "model.js",
    "sizes.js",
    "address.js",
    "links.js",
    "nearest.js",
    "contract.js",
    "sidebar.js",
    "layout.js",
    "drawing.js",
    "details.js",
    "search.js",
    "table.js",
    "page.js",
)


def write_page(path: str, content: Json) -> None:
    assets = files("infermeta.report") / "assets"
    style = (assets / "page.css").read_text("utf-8")
    script = "\n".join(['"use strict";', *[(assets / name).read_text("utf-8") for name in _SCRIPTS]])
    # Without a "<", nothing in the data can close its element.
    data = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    page = Template((assets / "page.html").read_text("utf-8")).substitute(
        style=style, style_hash=_hash(style), script=script, script_hash=_hash(script), data=data
    )
    with output_file(path) as stream:
        stream.write(page.encode())


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
