"""Drafts the source file of one site, from a look at it or from a saved page."""

import os
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import webencodings
from msgspec import Struct, field

from stocktake.draft.arguments import web_address
from stocktake.draft.outline import Outline
from stocktake.model.errors import UsageError
from stocktake.model.freshness import Cost
from stocktake.model.http import Response
from stocktake.model.observation import Reason, Value
from stocktake.source import Source, load_source
from stocktake.source.secrets import Secrets

PathLike = str | os.PathLike[str]


class Draft(Struct, omit_defaults=True):
    """What `init` wrote and found."""

    source: str | None  # the file's path; None if there was nothing to write
    health: Reason | Literal["ok"]
    values: dict[str, Value] = field(default_factory=dict)  # as its selectors read one item
    next: str | None = None
    notes: list[str] = field(default_factory=list)  # what was not found, and what was assumed
    routes: list[str] = field(default_factory=list)
    platform: str | None = None
    requests: int = 0
    cost: Cost | None = None  # of a source that reads item pages
    # From a list of addresses, where `source` is their folder:
    sources: dict[str, str] = field(default_factory=dict)  # file -> what became of it
    unread: dict[str, str] = field(default_factory=dict)  # address or cell -> why


async def draft_site(
    url: str,
    page: PathLike | None,
    encoding: str,
    output: PathLike | None,
    wanted: dict[str, str],
    http: dict[str, Any],
) -> Draft:
    outline = Outline(web_address(url), http=http)
    if output is not None:
        _check_free(Path(output))
    visitor = _visitor(outline, wanted)
    secrets = Secrets(visitor)
    if page is None:
        from stocktake.draft.survey import survey
        from stocktake.draft.visit import Visit
        from stocktake.fetch import Fetcher

        async with Fetcher(secrets.resolved) as fetcher:
            outline = await survey(Visit(fetcher), outline, wanted)
            outline.requests = fetcher.requests
    else:
        from stocktake.draft.saved import read_saved

        read_saved(outline, _saved(outline.url, Path(page), encoding, visitor), wanted)
    if failure := outline.failure:
        said = secrets.hide(failure.detail or failure.reason)
        note = f"{outline.url} did not give the page asked for: {said}."
        return Draft(None, failure.reason, notes=[note], requests=outline.requests)
    outline.drop_foreign_variables()
    written = _write(outline, output, secrets) if outline.fields or outline.preset else None
    return Draft(
        written,
        "ok",
        values=outline.values,
        next=outline.next_url,
        notes=list(map(secrets.hide, outline.notes)),
        routes=outline.route_names,
        platform=outline.platform,
        requests=outline.requests,
        cost=outline.cost,
    )


def _visitor(outline: Outline, examples: Mapping[str, str]) -> Source:
    """A source that names the site, which also checks the options before anything is sent."""
    fields = dict.fromkeys([*examples, "title"], "h1")
    route = {"sitemap": outline.url}
    return load_source(outline.tables("init") | {"fields": fields, "routes": {"start": route}})


def _saved(url: str, path: Path, encoding: str, visitor: Source) -> Response:
    try:
        if path.stat().st_size > visitor.http.max_mb * 1e6:
            raise UsageError(f"{path} is over {visitor.http.max_mb:g} MB, the limit for one page.")
        text, _ = webencodings.decode(path.read_bytes(), encoding, errors="strict")
        return Response(
            url, body=text.encode(), headers={"content-type": "text/html; charset=utf-8"}
        )
    except LookupError:
        raise UsageError(f"{encoding!r} is not an encoding. Try utf-8 or windows-1252.") from None
    except UnicodeError:
        raise UsageError(
            f"{path} is not {encoding} text. Name its encoding, as in --encoding windows-1252."
        ) from None
    except OSError as error:
        raise UsageError(f"{path} can't be read ({error.strerror}).") from None


def _check_free(path: Path) -> None:
    if os.path.lexists(path):
        raise UsageError(f"{path} exists, and init overwrites nothing. Choose another --output.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent} to write {path.name} in.")


def _write(outline: Outline, output: PathLike | None, secrets: Secrets) -> str:
    from stocktake.draft.writing import to_toml

    path = Path(output) if output is not None else _free_path(outline.url)
    name = re.sub(r"[^\w.-]+", "-", path.stem).strip(".-")[:90] or "shop"
    load_source(outline.tables(name))
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(secrets.hide(to_toml(outline, name)))
    except OSError as error:
        raise UsageError(f"{path} can't be written ({error.strerror}).") from None
    return str(path)


def _free_path(url: str) -> Path:
    """Named after the site. A ledger of that name is another source's, so it counts as taken."""
    labels = (urlsplit(url).hostname or "").removeprefix("www.").split(".")
    stem = (
        "-".join(labels[:-1] or labels)[:80]
        if re.fullmatch(r"[^\W\d][\w-]*", labels[-1])
        else "shop"
    )
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    free = (n for n in names if not any(os.path.lexists(f"{n}.{end}") for end in ("toml", "db")))
    return Path(f"{next(free)}.toml")
