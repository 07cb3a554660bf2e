"""Puts the dashboard together: its checks, its pages and what they may call."""

from collections.abc import Callable
from typing import Any

import jinja2
from flask import Flask, abort, g, render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from werkzeug.exceptions import HTTPException

from stocktake.browse import glance, held, values
from stocktake.ledger.ledger import NoLedger
from stocktake.market.comparison import side_by_side
from stocktake.model.errors import StocktakeError, UsageError
from stocktake.model.text import plain
from stocktake.web import (
    links,
    plots,
    view_changes,
    view_items,
    view_market,
    view_review,
    view_sources,
    words,
)
from stocktake.web.access import Access
from stocktake.web.guard import guard
from stocktake.web.kept import Kept
from stocktake.web.slice_tree import slice_tree
from stocktake.web.sources import Served

_View = Callable[..., ResponseReturnValue]
_PAGES: dict[str, _View] = {
    "/": view_sources.sources,
    "/digest": view_market.digest,
    "/digest/download": view_market.digest_file,
    "/compare": view_market.compare,
    "/compare/download": view_market.compare_file,
    "/s/<name>/": view_sources.overview,
    "/s/<name>/runs": view_sources.runs,
    "/s/<name>/runs/<int:number>": view_sources.run,
    "/s/<name>/segment": view_sources.segment,
    "/s/<name>/changes": view_changes.changes,
    "/s/<name>/changes/download": view_changes.changes_file,
    "/s/<name>/items": view_items.items,
    "/s/<name>/item": view_items.item,
    "/s/<name>/evidence": view_items.evidence,
    "/s/<name>/download": view_items.download,
    "/s/<name>/proof": view_items.proof,
    "/s/<name>/review": view_review.review,
    "/s/<name>/repair": view_review.repair,
}
_FORMS: dict[str, _View] = {
    "/s/<name>/review": view_review.settle,
    "/s/<name>/runs/<int:number>/undo": view_review.undo,
    "/s/<name>/repair": view_review.apply_repair,
}
_CALLS: list[Callable[..., Any]] = [
    *(
        links.links_of,
        links.in_segment,
        links.here,
        links.there,
        held.pile_of,
    ),
    *(
        values.titler,
        values.price_field,
        values.currency_of,
        values.is_price,
        values.ratio,
        glance.is_required,
    ),
    *(side_by_side, slice_tree),
]


def create_app(served: Served, access: Access, port: int, clock: Callable[[], float]) -> Flask:
    app = Flask(__name__)
    app.jinja_options = app.jinja_options | {
        "autoescape": True,
        "finalize": _inert,
        "trim_blocks": True,
        "lstrip_blocks": True,
        "undefined": jinja2.StrictUndefined,
    }
    app.jinja_env.filters.update(words.FILTERS, typed=links.typed)
    app.jinja_env.globals.update(
        words.TABLES | {call.__name__: call for call in _CALLS}, plots=plots
    )
    guard(app, access, port)
    for method, views in ("GET", _PAGES), ("POST", _FORMS):
        for path, view in views.items():
            app.add_url_rule(path, view_func=view, methods=[method])
    kept = Kept(8), Kept(4), Kept(32)

    @app.url_value_preprocessor
    def take_name(_: str | None, given: dict[str, Any] | None) -> None:
        g.served, g.clock, g.now, g.source = served, clock, clock(), None
        g.searches, g.answers, g.verdicts = kept
        g.name = given.pop("name", None) if given else None

    @app.before_request
    def load_source() -> None:
        if g.name is not None:
            g.source = served.load(g.name) or abort(404, "No source has this name.")

    @app.context_processor
    def give_source() -> dict[str, Any]:
        return {"source": g.source}

    @app.url_defaults
    def give_name(endpoint: str, given: dict[str, Any]) -> None:
        if app.url_map.is_endpoint_expecting(endpoint, "name"):
            given.setdefault("name", g.name)

    @app.errorhandler(NoLedger)
    def not_run_yet(_: NoLedger) -> ResponseReturnValue:
        if g.source is None:
            return render_template("error.html", title="Nothing has run yet", said="")
        return render_template("empty.html", jobs=[])

    @app.errorhandler(UsageError)
    def misused(error: UsageError) -> ResponseReturnValue:
        return render_template("error.html", title="This can't be shown", said=error), 400

    @app.errorhandler(StocktakeError)
    def unreadable(error: StocktakeError) -> ResponseReturnValue:
        return render_template("error.html", title="This source can't be read", said=error), 500

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        page = render_template("error.html", title=error.name, said=error.description)
        headers = {n: value for n, value in error.get_headers(request.environ) if n == "Allow"}
        return page, error.code or 500, headers

    return app


def _inert(value: object) -> object:
    """Every printed value passes here, so no template can forget a control character."""
    return value if isinstance(value, Markup | int) else plain(value)
