"""The crawl that job.json describes, for crawlers built on Parsel."""

import json
from pathlib import Path

from parsel import css2xpath

JOB = json.loads(Path("job.json").read_text())
_CONVERT = {
    "text": lambda text: " ".join(text.split()),
    "price": lambda text: float(text.strip("$ USD")),
    "number": float,
    "integer": int,
}
# Translated once, which spares each page the work.
_FIELDS = [
    (name, css2xpath(css if "::" in css else f"{css}::text"), _CONVERT[kind])
    for name, (css, kind) in JOB["fields"].items()
]


def read_item(selector):
    item = {}
    for name, xpath, convert in _FIELDS:
        text = selector.xpath(xpath).get()
        item[name] = None if text is None else convert(text)
    return item
