"""The forms by which a page asks for a page of its listing."""

from collections.abc import Iterator
from typing import Any

from turbohtml import Element

from stocktake.draft import words
from stocktake.draft.listings import changes_state
from stocktake.draft.page import Page, site_of
from stocktake.draft.visit import step_of
from stocktake.extract.paging_words import any_of

_PERSONAL = "textarea, input:is([type=password i], [type=email i], [type=file i], [type=tel i])"
# These end with the session, so a source file can't hold them.
_PASSING = any_of(r"csrf|xsrf|token|nonce|viewstate|eventvalidation|form_key|sess")


def paged_forms(page: Page) -> Iterator[dict[str, Any]]:
    """A route's request for each POST form that has a page number, and so only asks for rows."""
    for form in page.document.select("form[method=post i]")[:30]:
        url = page.resolve(form.attr("action") or "") or page.url
        names = [one.attr("name") or "" for one in form.select("[name]")]
        paging = next((name for name in names if step_of(name)), None)
        if paging is None or site_of(url) != site_of(page.url) or _may_act(form, url):
            continue
        fields = _fields(form)
        if "${" not in f"{url}{fields}":
            yield {"url": url, "form": fields | {paging: step_of(paging)}}


def _fields(form: Element) -> dict[str, Any]:
    given: dict[str, list[str]] = {}
    for name, value in form.form_data():
        if not _PASSING.search(name):
            given.setdefault(name, []).append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in given.items()}


def _may_act(form: Element, url: str) -> bool:
    buttons = form.select("button, input[type=submit i]")
    labels = [f"{one.text} {one.attr('value') or ''}".strip() for one in buttons]
    said = words.spaced(" ".join([*labels, *(f"{k} {v[:60]}" for k, v in form.form_data())]))
    is_labelled = any(map(words.BUY.search, labels)) or words.ACTION.search(said)
    is_elsewhere = changes_state(url) or words.NOT_CATALOG.search(
        words.spaced(url.split("/", 3)[-1])
    )
    return bool(is_labelled or is_elsewhere or form.select_one(_PERSONAL))
