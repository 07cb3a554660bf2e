"""Items, one item's history, and the evidence for one observation."""

from itertools import groupby
from typing import get_args

from flask import Response, abort, request

from stocktake.api.browse import Browsing
from stocktake.model.browse import Exhibit, ItemFilter
from stocktake.model.items import Status
from stocktake.model.observation import Reason
from stocktake.web.archived import as_text
from stocktake.web.context import number, opened, page

_ITEMS_A_PAGE = 50
_MOST_COLUMNS = 7
_MOST_WORDS = 50
_MOST_CHARS = 2_000
_MOST_SEGMENT_CHOICES = 300
_FIELDS_A_PAGE = 40
_OBSERVATIONS_A_PAGE = 120
_ASKED = "q", "segment", "unsegmented", "status", "unknown", "reason"


def items() -> str:
    segment = request.args.get("segment") or None
    wanted = ItemFilter(
        text=request.args.get("q") or "",
        segment="" if request.args.get("unsegmented") else segment,
        status=_one_of("status", get_args(Status)),
        unknown=request.args.get("unknown") or None,
        reason=_one_of("reason", get_args(Reason)),
    )
    if len(wanted.text.split()) > _MOST_WORDS or len(wanted.text) > _MOST_CHARS:
        abort(400, f"A search has at most {_MOST_WORDS} words and {_MOST_CHARS:,} characters.")
    with opened() as ledger:
        source, report = ledger.source, ledger.latest_full()
        _one_of("unknown", ("*", *source.columns))
        names = [name for name in source.columns if name != source.item.key]
        # The fields that are asked about, and prices, come before a wide source's others.
        first = {wanted.unknown, *(n for n, spec in source.fields.items() if spec.type == "price")}
        kept = sorted(names, key=lambda name: name not in first)[:_MOST_COLUMNS]
        known = list(report.coverage.segments) if report and report.coverage else []
        choices = {*known[:_MOST_SEGMENT_CHOICES], segment or ""} - {""}
        return page(
            "items",
            ledger,
            found=ledger.items(wanted, request.args.get("after") or "", _ITEMS_A_PAGE),
            wanted=wanted,
            asked={name: request.args[name] for name in _ASKED if request.args.get(name)},
            columns=[name for name in names if name in kept],
            segments=sorted(choices),
        )


def _one_of(name: str, valid: tuple[str, ...]) -> str | None:
    value = request.args.get(name) or None
    if value is not None and value not in valid:
        abort(400, f"`{name}` is one of: {', '.join(valid)}.")
    return value


def item() -> str:
    key, up_to, first = request.args.get("key") or "", number("from"), number("fields") or 0
    with opened() as ledger:
        names = ledger.source.columns[first : first + _FIELDS_A_PAGE]
        history = ledger.item(key, names)
        if history is None:
            abort(
                404, f"There is no item with the {'/'.join(ledger.source.item.key_fields)} “{key}”."
            )
        told = [seen for seen in history.observations if up_to is None or seen.run <= up_to]
        by_run, older, count = [], None, 0
        for run, group in groupby(sorted(told, key=lambda seen: -seen.run), lambda seen: seen.run):
            if count >= _OBSERVATIONS_A_PAGE:
                older = run
                break
            by_run.append(list(group))
            count += len(by_run[-1])
        more_fields = first + _FIELDS_A_PAGE
        return page(
            "item",
            ledger,
            history=history,
            by_run=by_run,
            older=older,
            more_fields=more_fields if more_fields < len(ledger.source.columns) else None,
        )


def _exhibit(ledger: Browsing) -> Exhibit:
    key, field = request.args.get("key") or "", request.args.get("field") or ""
    found = ledger.exhibit(key, field, number("run"), request.args.get("page"))
    if found is None:
        abort(404, "There is no such observation. A later confirmation may have replaced it.")
    return found


def evidence() -> str:
    with opened() as ledger:
        exhibit = _exhibit(ledger)
        seen = exhibit.observation
        sought = seen.held_value if seen.reason == "held" else seen.value
        text = exhibit.reply and as_text(exhibit.reply, sought, request.args.get("view"))
        return page("evidence", ledger, exhibit=exhibit, key=request.args.get("key"), text=text)


def download() -> Response:
    with opened() as ledger:
        exhibit = _exhibit(ledger)
    if exhibit.reply is None:
        abort(404, "The archive does not have this page.")
    # As .txt, so that opening the saved file runs and loads nothing either.
    saved = f'attachment; filename="{exhibit.observation.content_hash}.txt"'
    headers = {"Content-Disposition": saved}
    return Response(exhibit.reply.body, mimetype="application/octet-stream", headers=headers)
