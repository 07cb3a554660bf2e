"""Why a walk stops, and what kind of failure a page was."""

from typing import Literal, NamedTuple, TypeAlias

from stocktake.model.http import Response
from stocktake.model.pages import Listing
from stocktake.model.statuses import NOT_THERE

_REFUSALS = (400, 404, 410, 416, 422)
_BROKEN = ("http_error", "partial", "invalid", "selector_missing")  # APIs omit an empty list

Stop: TypeAlias = Literal[
    "total",
    "declared_cap",
    "end_when",
    "null_cursor",
    "last",  # no next page was named, or the route has no paging
    "empty",
    "repeat",
    "redirect",
    "refused",  # the server says that there is no such page
    "broken",  # it answers with an error or a part of a page, as some do past the end
    "failed",  # no answer to the question: a timeout, a block, a login wall
    "stuck",
    "limit",
]


class Failure(NamedTuple):
    """Why the page on which a walk stopped gave no rows."""

    text: str = ""
    is_error: bool = False  # an error status or message, as against a wall or a missing page
    is_absent: bool = False  # the site says that there is no such page
    was_blank: bool = False  # it came whole, with no body or no list in it


def failed(reply: Response, listing: Listing, text: str, is_first: bool) -> tuple[Stop, Failure]:
    reason = why.reason if (why := listing.failure or reply.failure) else None
    is_absent = reason == "not_found" or reply.status in NOT_THERE
    is_blank = reason == "selector_missing" or not (reply.failure or reply.body.strip())
    failure = Failure(text, reason == "http_error", is_absent, is_blank)
    if is_absent or reply.status in _REFUSALS:
        return "refused" if is_absent or not is_first else "failed", failure
    return "broken" if reason in _BROKEN else "failed", failure
