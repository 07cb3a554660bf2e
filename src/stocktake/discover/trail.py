"""The last pages of a walk: where they lead that the route did not see, and what they claim."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from stocktake.extract import paging_words as words
from stocktake.extract.addresses import site_of
from stocktake.extract.last_pages import LastPages
from stocktake.extract.replies import is_fragment
from stocktake.extract.signs import Signs
from stocktake.model.http import Response

_COUNTER = re.compile(
    rf"(?:\b|_)(?:{words.PAGE_KEY})(?:%5D|\])?[=/_-]?(\d{{1,9}})\b", re.IGNORECASE
)


class Trail:
    """Signs cost a second reading of a page, so they are read only when they are asked for."""

    def __init__(self, reader: LastPages, first_page: int) -> None:
        self._reader = reader
        self.page = max(first_page - 1, 0)  # the number of the last page, counted from 1
        self.rows = 0  # so far, with those that `match` left out
        self._rows_before = 0
        self._replies: list[Response] = []
        self._signs: dict[int, Signs] = {}
        self._named_by_fragment = False

    def add(self, reply: Response, rows: int) -> None:
        self.page += 1
        self._rows_before, self.rows = self.rows, self.rows + rows
        self._replies = [reply, *self._replies[:1]]
        self._signs = {1: self._signs[0]} if 0 in self._signs else {}

    @property
    def last(self) -> Response | None:
        return self._replies[0] if self._replies else None

    @property
    def signs(self) -> Signs:
        return self._signs_of(0)

    def _signs_of(self, back: int) -> Signs:
        if back not in self._signs:
            replies = self._replies[back:]
            self._signs[back] = self._reader.signs(replies[0]) if replies else Signs()
        return self._signs[back]

    @property
    def warning(self) -> str:
        return self._reader.warning(*self._replies) if len(self._replies) > 1 else ""

    @property
    def total(self) -> int:
        """The rows that the last page claims or, if it is silent, the one before."""
        last, earlier = self.signs, self._signs_of(1)
        claims = last.rows_of.get(self.rows), last.total, earlier.rows_of.get(self._rows_before)
        return next(filter(None, claims), earlier.total)

    @property
    def pages(self) -> int:
        """Likewise the pages. A pager that stops at the last page claims that many."""
        for back in 0, 1:
            signs, page = self._signs_of(back), self.page - back
            ahead = page
            while ahead + 1 in signs.numbers:
                ahead += 1
            if claim := signs.page_of.get(page) or signs.pages:
                return claim
            if ahead > page or page - 1 in signs.numbers:
                return ahead
        return 0

    @property
    def is_marked_last(self) -> bool:
        """Whether the last page says that it is, or lacks the way on that the one before had."""
        last, earlier = self.signs, self._signs_of(1)
        if last.flag or last.control:
            return False
        has_all = self.total == self.rows and self.page > 1
        return last.is_last or has_all or self.pages == self.page or bool(earlier.control)

    def named_link(self, is_new: Callable[[str], bool]) -> str | None:
        """The next page's address, by the page's own word."""
        signs, here = self.signs, self._replies[0].url
        links = [link for link in signs.links if self._is_paging(link)]
        for link in signs.sure_link, *links, signs.numbers.get(self.page + 1):
            if link and site_of(link) == site_of(here) and is_new(link):
                return link
        return None

    def _is_paging(self, link: str) -> bool:
        """A link that says "next" may as well lead to the next category."""
        parts, here = urlsplit(link), urlsplit(self._replies[0].url)
        numbers = set(re.findall(r"\d+", f"{parts.path} {parts.query}"))
        counts_on = {str(self.page + 1), str(self.rows)} & numbers
        is_zero_based = str(self.page) in _COUNTER.findall(link)
        is_same_list = parts.path == here.path and parts.query
        return bool(counts_on or is_zero_based or is_same_list or words.CURSOR_KEY.search(link))

    def counted_link(self, link: str) -> str | None:
        """The link after the one that led to the last page, if that has the page's number in it."""
        onward = {self._rows_before: self.rows, self.page - 1: self.page, self.page: self.page + 1}
        for counter in reversed(list(_COUNTER.finditer(link))):
            if (number := onward.get(int(counter[1]))) is not None:
                return f"{link[: counter.start(1)]}{number}{link[counter.end(1) :]}"
        return None

    def note_link(self) -> None:
        """The last page named the next."""
        self._named_by_fragment = is_fragment(self._replies[0].body) if self._replies else False

    @property
    def is_script_counted(self) -> bool:
        """Whether these are fragments that name no next one, so that none marks the end."""
        return is_fragment(self._replies[0].body) and not self._named_by_fragment
