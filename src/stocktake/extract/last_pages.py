"""Reads the pages on which a walk stops: what they say of more, and if an empty one is real."""

import re
from typing import Any

from turbohtml import Element, Text

from stocktake.extract import paging_words as words
from stocktake.extract.controls import Controls, hints, spaced
from stocktake.extract.elements import is_hidden, text_of
from stocktake.extract.normalise import tidy
from stocktake.extract.page import Page
from stocktake.extract.refusals import shown
from stocktake.extract.replies import envelope, message_of, rows_of, unwrapped
from stocktake.extract.selectors import Selector
from stocktake.extract.signs import Signs, header_members, json_members, read_members, xml_members
from stocktake.model.http import Response

_STATUS = ("status", "code", "statuscode", "status_code", "result", "success", "ok", "state")
_FEW_WORDS = 3
_ALERTS = (
    "body :is([role=alert],[class*=alert i],[class*=warn i],[class*=error i],"
    "[aria-busy=true],[class*=loading i],[class*=skeleton i])"
)
_STILL_LOADING = re.compile(r"\b(?:loading|skeleton)\b", re.IGNORECASE)


class LastPages:
    def __init__(self, items: str) -> None:
        self._items = Selector(items)

    def signs(self, response: Response) -> Signs:
        outer, signs = Page(response), Signs()
        page = unwrapped(outer, self._items)
        members = list(header_members(outer))
        if outer.is_json:
            members += json_members(outer.json, self._items.text)
        if not page.is_json:
            rows = rows_of(self._items, page)
            if rows and rows[0].owner is not None:  # rows from the state in a script
                members += json_members(rows[0].owner, self._items.text)
            last = _remove_but_last([row.value for row in rows])
            if page.is_xml and (root := page.document.root) is not None:
                _remove_but_last([last, None])
                members += xml_members(root)
            elif response.body.strip():
                Controls(page, last, signs).read()
        said = Signs()
        read_members(members, response.url, said)
        # With a Content-Range, 206 is only how some APIs answer for any page.
        if response.status == 206 and "content-range" not in response.headers and not said.is_last:
            said.flag = said.flag or "its status is 206, Partial Content"
        return _joined(said, signs)

    def warning(self, last: Response, earlier: Response) -> str:
        """What the last page warns of that the one before did not, in whatever words."""
        ours, theirs = Page(last), Page(earlier)
        if ours.is_json and theirs.is_json:
            return _new_warning(ours.json, theirs.json, self._items.text)
        if ours.is_json or ours.is_xml or theirs.is_json or not (alerts := self._alerts(ours)):
            return ""
        usual = self._alerts(theirs)
        return next(
            filter(None, (_unless_none(alerts[key]) for key in alerts if key not in usual)), ""
        )

    def _alerts(self, page: Page) -> dict[str, str]:
        """The alerts that a visitor sees outside the rows, by their words without numbers."""
        _remove_but_last([*(row.value for row in rows_of(self._items, page)), None])
        texts = (tidy(text_of(one)) for one in page.document.select(_ALERTS) if _is_alert(one))
        return {re.sub(r"\d+", "", text): text for text in texts if any(map(str.isalpha, text))}

    def oddity(self, empty: Response, usual: Response, is_strict: bool) -> str:
        """Why a page with no rows is not this site's way of saying so. `usual` had rows.

        Unless `is_strict`, words that are not understood pass, as a category's own text must.
        """
        page, model = (unwrapped(Page(reply), self._items) for reply in (empty, usual))
        if "retry-after" in empty.headers:
            return "it asks for a later try"
        if not empty.body.strip():
            return ""
        if (page.is_json, page.is_xml) != (model.is_json, model.is_xml):
            is_wrapper = page.is_json and usual.body.lstrip().startswith(b"{")
            return "" if is_wrapper else "it is not of the others' kind"
        if page.is_xml:
            said = page.document.select_one("error,Error,errors,Errors,fault,Fault")
            return "" if said is None else _unless_none(said.text)
        if page.is_json:
            return _odd_json(page.json, model.json, is_strict and not self.signs(empty).is_last)
        _remove_but_last([*(row.value for row in rows_of(self._items, model)), None])
        return _odd_html(page, model, is_strict)


def _joined(data: Signs, markup: Signs) -> Signs:
    if data.is_last:  # a button's markup may be sent whether or not a script will show it
        return data
    markup.flag, markup.control = data.flag or markup.flag, data.control or markup.control
    markup.sure_link = data.sure_link or markup.sure_link
    markup.total, markup.pages = data.total or markup.total, data.pages or markup.pages
    markup.is_last &= not (markup.flag or markup.control)
    return markup


def _remove_but_last(rows: list[Any]) -> Element | None:
    """Rows have links and counts of their own. The last one stays to show where they were."""
    for row in rows[:-1]:
        if isinstance(row, Element):
            row.extract()
    return rows[-1] if rows and isinstance(rows[-1], Element) else None


def _unless_none(said: str) -> str:
    is_none = words.NONE.search(said) and not words.TROUBLE.search(said)
    return "" if is_none else f"it says {shown(said)}"


def _is_alert(element: Element) -> bool:
    said = hints(element)
    is_marked = element.attr("role") == "alert" or words.ALERT_HINT.search(said)
    is_marked = is_marked or element.attr("aria-busy") == "true" or _STILL_LOADING.search(said)
    is_calm = words.CALM_HINT.search(said) or words.ASIDE_HINT.search(said)
    return bool(is_marked) and not is_calm and not is_hidden(element)


def _new_warning(reply: Any, earlier: Any, rows_path: str) -> str:
    if not isinstance(reply, dict) or not isinstance(earlier, dict):
        return ""
    usual = dict(envelope(earlier))
    for path, value in envelope(reply):
        name, before = spaced(path.rpartition(".")[2]), usual.get(path)
        if isinstance(value, bool) and _has_turned_bad(name, value, before):
            return f"`{path}` has turned {str(value).lower()}"
        is_new = value and not before and isinstance(value, str | list) and path not in rows_path
        if is_new and words.ALERT_HINT.search(name) and (said := _unless_none(str(value))):
            return said
    return ""


def _has_turned_bad(name: str, flag: bool, before: Any) -> bool:
    if flag:
        return not before and not words.POSITION_HINT.search(name)
    return before is True and bool(words.WHOLE_HINT.search(name))


def _odd_json(reply: Any, usual: Any, is_strict: bool) -> str:
    if not isinstance(reply, dict) or not isinstance(usual, dict):
        return "" if type(reply) is type(usual) else "it is not of the others' shape"
    if (said := message_of(reply)) and said != message_of(usual):
        return _unless_none(said)
    pairs = [(reply, usual), *((inner, usual.get(name)) for name, inner in reply.items())]
    for ours, theirs in pairs:
        for name, value in ours.items() if isinstance(ours, dict) else ():
            if isinstance(theirs, dict) and _is_odd_member(name, value, theirs, is_strict):
                return f"its `{name}` is {shown(value)}, unlike the others'"
    return ""


def _is_odd_member(name: str, value: Any, usual: dict[str, Any], is_strict: bool) -> bool:
    if name.lower() in _STATUS and not isinstance(value, dict | list):
        return bool(value != usual.get(name))
    if not value or usual.get(name):
        return False
    is_new = name not in usual and not re.search("prev|empty", name, re.IGNORECASE)
    return (is_new and is_strict) or bool(words.TROUBLE.search(spaced(name)))


def _odd_html(page: Page, model: Page, is_strict: bool) -> str:
    usual_texts, usual_parts = _texts(model), _parts(model)
    new = [text for text in _texts(page) if text not in usual_texts]
    new_parts = _parts(page) - usual_parts
    says_none = any(map(words.NONE.search, new))
    for text in new:
        # "No products found. Try again with other filters" is no trouble.
        if words.CUT_OFF.search(text) or (words.TROUBLE.search(text) and not says_none):
            return f"it says {shown(text)}"
    if says_none or any(map(words.NONE_HINT.search, new_parts)):
        return ""
    if any(map(words.SHELL_HINT.search, new_parts)) and (is_strict or not new):
        return "it is a shell that a script would fill"
    return _unfamiliar(new, usual_parts, _parts(page)) if is_strict else ""


def _unfamiliar(new_texts: list[str], usual_parts: set[str], parts: set[str]) -> str:
    if unknown := next((text for text in new_texts if len(text.split()) >= _FEW_WORDS), ""):
        return f"it says {shown(unknown)}"
    is_bare = len(usual_parts - parts) > max(len(usual_parts) / 2, 8)
    return "it lacks the others' layout" if is_bare else ""


def _texts(page: Page) -> dict[str, None]:
    """What a visitor reads, without links and numbers, which differ from page to page."""
    texts = (
        tidy(re.sub(r"[1-9]\d*", "", node.data))
        for element in page.document.select("body, body :not(a,a *,script,style,noscript)")
        for node in element.children
        if isinstance(node, Text) and node.data.strip() and not is_hidden(element)
    )
    return dict.fromkeys(text for text in texts if any(map(str.isalpha, text)))


def _parts(page: Page) -> set[str]:
    elements = page.document.select("body :not(script,style,a,svg *)")
    return {hints(element) or element.tag for element in elements}
