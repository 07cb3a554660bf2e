"""Lets a command for one source take several, or a folder."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from msgspec.structs import asdict

from stocktake.cli.options import GATHERED, print_json, sources_argument
from stocktake.cli.outcome import exit_on, failure_json
from stocktake.model.errors import StocktakeError
from stocktake.model.text import plain
from stocktake.source.folders import Failure, Sources, is_one, load_sources


def each_source(command: Callable[..., None]) -> Callable[..., None]:
    """The sources take turns. One that fails stops no other, and the exit status is the worst."""

    @wraps(command)
    def in_turn(sources: Sources, **options: Any) -> None:
        if is_one(sources):
            command(sources, **options)
            return
        meta, (loaded, failures) = click.get_current_context().meta, load_sources(sources, True)
        statuses: list[int] = []
        documents: list[dict[str, Any]] = []
        for source in loaded:
            printed: list[Any] = []
            meta[GATHERED] = printed
            if not options.get("as_json"):
                click.secho(plain(source.name), bold=True)
            try:
                command(source.file, **options)
            except SystemExit as ended:
                statuses.append(int(ended.code or 0))
            except StocktakeError as error:
                failures.append(Failure(source.name, source.file, error))
            documents += ({"source": source.name} | asdict(one) for one in printed)
        meta.pop(GATHERED, None)
        if options.get("as_json"):
            print_json({"sources": documents, "failures": list(map(failure_json, failures))})
        exit_on(failures, *statuses)

    return sources_argument(in_turn)
