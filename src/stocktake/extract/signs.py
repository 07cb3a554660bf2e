"""What a listing's page says of its own paging, whatever the route's selectors read.

A route may lack a selector, or have one that no longer matches. These signs are read from the
last pages of a walk, so that its end is judged by the site's word.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from msgspec import Struct, field
from turbohtml import Element

from stocktake.extract import paging_words as words
from stocktake.extract.addresses import absolute_url
from stocktake.extract.links import next_in
from stocktake.extract.page import Page
from stocktake.extract.refusals import shown

_DEPTH = 6
_PREFIX = re.compile(r"^(?:x-wp-|x-pagination-|x-|data-|@?odata\.|\w+:)", re.IGNORECASE)
_ASIDE = re.compile(
    r"facet|aggreg|filter|shards|clusters|suggest|debug|request|params|categor|cart"
)
_RANGE = re.compile(r"(?:items )?\d+-\d+/(\d+)")  # Content-Range, as PostgREST sends it
_VENDOR = re.compile(r"^(?!x-next-)[\w-]+?-(?=next-\w)")  # acme-next-page
_FLAGS = {"true": True, "false": False, "yes": True, "no": False}


class Signs(Struct):
    """Each text names a sign that there is more, for a message."""

    flag: str = ""  # it says so outright
    control: str = ""  # a button, a link or a token that leads on
    trigger: str = ""  # markup for a script that loads on scrolling, which may stay at the end
    links: list[str] = field(default_factory=list)  # where controls lead
    sure_link: str = ""  # the address that the data names as the next page's
    numbers: dict[int, str] = field(default_factory=dict)  # a pager's pages, with any address
    is_last: bool = False
    total: int = 0
    pages: int = 0
    # "12 of 31" and the like. Only the walk knows whether 12 is how far it has come.
    rows_of: dict[int, int] = field(default_factory=dict)
    page_of: dict[int, int] = field(default_factory=dict)


class Member(NamedTuple):
    name: str
    value: Any


def read_members(members: list[Member], base: str, signs: Signs) -> None:
    tokens = Signs()
    for member in map(_typed, members):
        name = _folded(member.name)
        if (more := _says_more(name, member.value)) is not None:
            # "Not truncated" is said of every page, and so marks none as the last.
            signs.is_last |= not more and not re.search("trunc|limit", name)
            signs.flag = f"`{member.name}` is {str(member.value).lower()}" if more else signs.flag
        elif words.NEXT_NAME.fullmatch(name) or (name, type(member.value)) == ("offset", str):
            _read_token(member, base, tokens)
        elif type(member.value) is int:
            _read_count(name, member.value, signs)
    if not signs.is_last:  # some give a token on every page, and say by a flag whether it leads on
        signs.control, signs.sure_link = tokens.control, tokens.sure_link
        signs.is_last = tokens.is_last and not tokens.control
    signs.is_last &= not signs.flag


def _typed(member: Member) -> Member:
    """Headers, XML and attributes have only text."""
    name, value = member
    if not isinstance(value, str):
        return member
    is_number = value.isdecimal() and len(value) < 16
    return Member(name, int(value) if is_number else _FLAGS.get(value.lower(), value))


def _read_count(name: str, count: int, signs: Signs) -> None:
    if words.PAGES_NAME.fullmatch(name):
        signs.pages = max(signs.pages, count)
    elif words.TOTAL_NAME.fullmatch(name) and name != "recordstotal":  # that is before filters
        signs.total = max(signs.total, count)


def _says_more(name: str, value: Any) -> bool | None:
    is_bit = isinstance(value, bool) or (value in (0, 1) and name.startswith(("has", "is", "more")))
    if not is_bit:
        return None
    if words.MORE_NAME.fullmatch(name):
        return bool(value)
    return not value if words.LAST_NAME.fullmatch(name) else None


def _read_token(member: Member, base: str, tokens: Signs) -> None:
    name, value = member
    is_next = _folded(name).startswith("next")
    if isinstance(value, dict):
        value = value.get("href") or value.get("url") or value.get("link") or value
    if not value or value in (-1, "-1", "null"):
        tokens.is_last |= is_next
    elif _folded(name) != "cursor" or not tokens.is_last:
        tokens.control = f"`{name}` is {shown(value)}"
        if isinstance(value, str) and value.startswith(("http:", "https:", "/", "?")):
            tokens.sure_link = absolute_url(value, base)


def header_members(page: Page) -> Iterator[Member]:
    for name, value in page.response.headers.items():
        if name == "link" and (link := next_in(value)):
            yield Member("Link: next", absolute_url(link, page.response.url))
        elif name == "content-range" and (whole := _RANGE.fullmatch(value)):
            yield Member("total", whole[1])
        elif name != "link":
            yield Member(_VENDOR.sub("", name), value)


def json_members(value: Any, path: str, depth: int = 0) -> Iterator[Member]:
    """The members around the rows. `path` is the selector that leads to those."""
    if not isinstance(value, dict) or depth > _DEPTH:
        return
    for name, inner in value.items():
        yield from _as_members(name, inner)
        if isinstance(inner, list) and inner and f"{name}[0]" in path:
            yield from json_members(inner[0], path, depth + 1)
        elif name in path or not (_ASIDE.search(name.lower()) or _is_another_list(inner)):
            yield from json_members(inner, path, depth + 1)


def _as_members(name: str, value: Any) -> Iterator[Member]:
    if isinstance(value, list):
        for link in value if "link" in name.lower() else ():
            if isinstance(link, dict) and "next" in (link.get("rel"), link.get("relation")):
                yield Member("next", link)
    elif isinstance(value, dict) and isinstance(value.get("value"), int):
        yield Member(name, value["value"])  # Elasticsearch's total
    else:
        yield Member(
            name, int(value) if isinstance(value, Decimal) and abs(value) < 10**15 else value
        )


def _is_another_list(value: Any) -> bool:
    """A second connection in one reply has its own paging."""
    return isinstance(value, dict) and any(
        isinstance(inner, list) and inner and isinstance(inner[0], dict) and "link" not in name
        for name, inner in value.items()
    )


def xml_members(root: Element) -> Iterator[Member]:
    """Give it a document from which the rows have been taken."""
    for element in root.select("*"):
        if element.attr("rel") == "next":
            yield Member("next", element.attr("href"))
        elif element.select_one("*") is None:
            yield Member(element.tag, element.text.strip())
    for element in root, *root.select(":scope > *"):
        yield from (Member(name, element.attr(name)) for name in element.attrs)


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", _PREFIX.sub("", name)).lower()
