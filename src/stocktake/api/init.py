"""Drafts a source file from a site or a saved page, and describes the file for editors."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stocktake.api.loop import run_sync
from stocktake.draft.arguments import is_list
from stocktake.draft.site import Draft, PathLike, draft_site
from stocktake.source.schema import source_schema


def init(
    url: PathLike,
    *,
    page: PathLike | None = None,
    encoding: str = "utf-8",
    output: PathLike | None = None,
    examples: Mapping[str, object] | None = None,
    http: Mapping[str, Any] | None = None,
) -> Draft:
    """Look at a site and write a source file for it. No file is ever overwritten.

    With `page`, that saved copy of the address is read and nothing is sent. `examples` are values
    that a page shows, by field. `http` is the `[http]` table, for the look and for the file.
    Given a file of addresses, it writes a source for each shop into the folder `output`.
    """
    return run_sync(
        init_async(url, page=page, encoding=encoding, output=output, examples=examples, http=http)
    )


async def init_async(
    url: PathLike,
    *,
    page: PathLike | None = None,
    encoding: str = "utf-8",
    output: PathLike | None = None,
    examples: Mapping[str, object] | None = None,
    http: Mapping[str, Any] | None = None,
) -> Draft:
    """`init`, for a running event loop."""
    url, wanted = os.fspath(url), {name: str(value) for name, value in (examples or {}).items()}
    if page is None and is_list(url):
        from stocktake.draft.lists import draft_list

        folder = Path(output or "shops")
        shops = await draft_list(Path(url), folder, encoding, wanted, dict(http or {}))
        return Draft(str(folder) if shops["sources"] else None, "ok", **shops)
    return await draft_site(url, page, encoding, output, wanted, dict(http or {}))


def schema() -> dict[str, Any]:
    """The JSON Schema of a source file."""
    return source_schema()
