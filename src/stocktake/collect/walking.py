"""Sends the requests that a route's planner asks for, and gives it the replies."""

import asyncio
from collections.abc import Awaitable, Callable

from stocktake.discover import Ask, Planner
from stocktake.extract import Extractor
from stocktake.model.http import Response
from stocktake.model.pages import Listing


def read_listing(extractor: Extractor, route: str, ask: Ask, reply: Response) -> Listing:
    if ask.kind == "sitemap":
        return extractor.read_sitemap(route, reply)
    if ask.kind == "facet":
        return extractor.read_facet(route, ask.axis or "", reply)
    return extractor.read_listing(route, reply)


async def walk(
    planner: Planner,
    answer: Callable[[Ask], Awaitable[tuple[Response, Listing]]],
    width: int,
    is_enough: Callable[[], bool] = lambda: False,
) -> None:
    """With up to `width` requests in flight."""
    flying = 0
    landed = asyncio.Event()

    async def send(ask: Ask) -> None:
        nonlocal flying
        planner.receive(ask, *await answer(ask))
        flying -= 1
        landed.set()

    async with asyncio.TaskGroup() as group:
        while True:
            while flying < width and not is_enough() and (ask := planner.ask()):
                flying += 1
                group.create_task(send(ask))
            if not flying:
                return
            landed.clear()
            await landed.wait()
