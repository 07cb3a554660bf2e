"""What was this price on that date, and how do we know: items, one item, and its evidence."""

from typing import get_args

from flask import Response, abort, g
from werkzeug.utils import secure_filename

import stocktake
from stocktake.browse.item import Exhibit, Story
from stocktake.browse.items import ANY, ONLY, ItemFilter, ItemPage, find_items, unread_addresses
from stocktake.browse.runs import run_by, run_lines, time_of
from stocktake.browse.values import is_price, titler
from stocktake.ledger import Ledger
from stocktake.market.offers import Roles
from stocktake.model.items import Status
from stocktake.model.observation import Reason
from stocktake.source import Source
from stocktake.web import context
from stocktake.web.archived import as_text
from stocktake.web.context import day, given, number, one_of, opened, page, run_number, saved

_ITEMS_A_PAGE = 50
_MOST_COLUMNS = 5
_MOST_SEGMENT_CHOICES = 300
_FIELDS_A_PAGE = 40
_EVENTS_A_PAGE = 60


def segment_choices(ledger: Ledger, chosen: str | None) -> list[str]:
    known = [
        n for line in run_lines(ledger, ledger.runs.latest(), 1, full=True) for n in line.segments
    ]
    return sorted({*known[:_MOST_SEGMENT_CHOICES], chosen or ""} - {""})


def _wanted(ledger: Ledger) -> ItemFilter:
    run, columns = run_number(ledger), ledger.source.columns
    if (end := day("on")) is not None and not (run := run_by(ledger, end)):
        abort(404, f"Nothing had been collected by {given('on')}.")
    return ItemFilter(
        text=context.search_text(),
        segment=context.segment(),
        status=one_of("status", get_args(Status)),
        unknown=one_of("unknown", (ANY, *columns)),
        reason=one_of("reason", get_args(Reason)),
        only=one_of("only", ONLY) if run else None,
        unchanged=one_of("unchanged", columns) if run else None,
        run=run,
    )


def _columns(source: Source, asked: str | None) -> list[str]:
    """A wide source shows the field that is asked about, and those that matter most."""
    roles = Roles.of(source)
    in_title = (roles.title, roles.variant) if roles.title else ()
    names = [name for name in source.columns if name not in (source.item.key, *in_title)]
    kept = sorted(_by_interest(source, names), key=lambda name: name != asked)[:_MOST_COLUMNS]
    return [name for name in names if name in kept]


def _by_interest(source: Source, names: list[str]) -> list[str]:
    """Prices, then stock, and last the numbers that a shop's software gives its records."""
    stock = Roles.of(source).availability
    return sorted(
        names, key=lambda n: (not is_price(source, n), n != stock, n.rpartition("_")[2] == "id")
    )


def items() -> str:
    with opened() as ledger:
        wanted, after, address = _wanted(ledger), given("after") or "", given("address")
        unread = [] if after else unread_addresses(ledger, wanted, address or "", _ITEMS_A_PAGE + 1)
        return page(
            "items",
            ledger,
            found=ItemPage([]) if address else find_items(ledger, wanted, after, _ITEMS_A_PAGE),
            unread=unread[:_ITEMS_A_PAGE],
            more_unread=len(unread) > _ITEMS_A_PAGE,
            wanted=wanted,
            at=wanted.run and time_of(ledger, wanted.run),
            columns=_columns(ledger.source, wanted.unknown),
            segments=segment_choices(ledger, wanted.segment),
        )


def _story(ledger: Ledger, names: list[str]) -> Story:
    story = Story(ledger, given("key") or "", names)
    if not story.past:
        what = "/".join(ledger.source.item.key_fields)
        abort(404, f"There is no item with the {what} “{story.key}”.")
    return story


def item() -> str:
    first, skip, source = number("fields") or 0, number("skip") or 0, g.source
    names = [name for name in source.fields if name != source.item.key] or [*source.columns]
    names = _by_interest(source, names)
    with opened() as ledger:
        story, end = _story(ledger, names[first : first + _FIELDS_A_PAGE]), day("on")
        latest = ledger.runs.latest()
        run = run_number(ledger) or (latest if end is None else story.run_by(end))
        then, events, full = story.as_of(run), story.events(), ledger.runs.latest_full(run)
        return page(
            "item",
            ledger,
            item=ledger.items.get([story.key])[story.key],
            run=run,
            at=end or time_of(ledger, run),
            looked=full and (full.run, time_of(ledger, full.run)),
            then=then,
            answers=story.answers(run) if then else [],
            stretches=story.stretches(),
            until=time_of(ledger, latest),
            events=events[skip : skip + _EVENTS_A_PAGE],
            older=skip + _EVENTS_A_PAGE if len(events) > skip + _EVENTS_A_PAGE else None,
            more_fields=first + _FIELDS_A_PAGE if len(names) > first + _FIELDS_A_PAGE else None,
        )


def _exhibit(ledger: Ledger) -> Exhibit:
    field = given("field") or ""
    found = field in g.source.columns and _story(ledger, [field]).exhibit(run_number(ledger))
    if not found:
        abort(404, "There is no such observation.")
    return found


def evidence() -> str:
    with opened() as ledger:
        exhibit = _exhibit(ledger)
        seen = exhibit.seen
        sought = seen.held_value if seen.reason == "held" else exhibit.answer.value
        text = exhibit.reply and as_text(exhibit.reply, sought, given("view"))
        key = given("key") or ""
        title = titler(g.source)(ledger.items.get([key])[key].values)
        return page("evidence", ledger, exhibit=exhibit, key=key, title=title, text=text)


def download() -> Response:
    with opened() as ledger:
        exhibit = _exhibit(ledger)
    if (reply := exhibit.reply) is None:
        abort(404, "The archive does not have this page.")
    # As .txt, so that opening the saved file runs and loads nothing either.
    return saved(f"{exhibit.page.content_hash}.txt", lambda file: file.write(reply.body))


def proof() -> Response:
    with opened() as ledger:
        exhibit = _exhibit(ledger)
    key, field, run = given("key") or "", exhibit.seen.field, exhibit.run
    name = secure_filename(f"{g.name}-{key[:60]}-{field}-run-{run}.zip")
    return saved(
        name, lambda f: stocktake.proof(g.source, key, field, f, as_of=run, db=g.served.db)
    )
