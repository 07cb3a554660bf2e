"""Drafts a source for each shop in a list of addresses."""

import asyncio
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from stocktake.draft.items import draft_fields, is_item
from stocktake.draft.outline import Outline
from stocktake.draft.page import Page
from stocktake.draft.sitemaps import spread
from stocktake.draft.trial import read_items
from stocktake.draft.writing import to_toml
from stocktake.extract import page_health
from stocktake.fetch import Fetcher
from stocktake.intake.address_lists import AddressList, Entry, read_address_list
from stocktake.intake.files import Options
from stocktake.intake.list_routes import has_credentials
from stocktake.market.offers import MY_PRICE
from stocktake.model.errors import UsageError
from stocktake.model.http import Request, Response
from stocktake.model.text import some
from stocktake.source import load_source
from stocktake.source.secrets import Secrets

MOST_TRIED, _SAMPLE = 100, 10
_NAMES_A_SHOP = re.compile(r"shop|store|rival|competitor|retailer|seller|site", re.IGNORECASE)
_PRICE = re.compile(r"price|preis|prix|precio|prezzo|prijs|pris|preço|cena", re.IGNORECASE)
_VARIANTS = ". Each size or colour is an item, and has its page's row of the list"
_OF_THE_PAGE = ("url", "sku", "gtin", "title", "price", "currency", "availability")


class ListedShop(NamedTuple):
    host: str
    name: str
    entries: list[Entry]

    @property
    def addresses(self) -> list[str]:
        return list(dict.fromkeys(entry.address for entry in self.entries))


async def draft_list(
    path: Path, folder: Path, encoding: str, examples: Mapping[str, str], http: dict[str, Any]
) -> dict[str, Any]:
    """Looks at the shops side by side. One that has a file already is left as it is."""
    listed = read_address_list(path, Options(encoding=encoding))
    route = _route(path, folder, encoding)
    shops = {folder / f"{shop.name}.toml": shop for shop in shops_in(listed)}
    sources = {str(file): "exists, and was left alone" for file in shops if os.path.lexists(file)}
    outlines = {file: Outline(path.name, http=http) for file in shops if str(file) not in sources}
    looks = (_look(o, shops[file], examples, len(shops)) for file, o in outlines.items())
    unread = {f"line {line}: {text}": "it is not an address" for line, text in listed.others}
    for found in await asyncio.gather(*looks):
        unread |= found
    currency = _usual_of_several(outlines.values())
    for file, outline in outlines.items():
        if outline.fields:
            add_list(outline, listed, shops[file], route)
            _set_my_currency(outline, currency)
            _write(outline, file)
            read = len(set(shops[file].addresses) - unread.keys())
            sources[str(file)] = f"{some(read, 'page')}, with {', '.join(outline.fields)}"
            sources[str(file)] += _VARIANTS * ("variants" in outline.item)
    requests = sum(outline.requests for outline in outlines.values())
    return {"sources": sources, "unread": unread, "requests": requests}


def _route(path: Path, folder: Path, encoding: str) -> dict[str, str]:
    """The list, as a source file in the folder names it."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. A list gives a source for each shop: name a folder.")
    route = {"file": Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()}
    return route | ({"encoding": encoding} if encoding != "utf-8" else {})


def _set_my_currency(outline: Outline, currency: str | None) -> None:
    if currency and MY_PRICE in outline.fields:
        outline.fields[MY_PRICE]["currency"] = currency
        outline.notes.append("The shops differ in currency. Check that of `my_price`.")


def _usual_of_several(outlines: Iterable[Outline]) -> Any:
    """The commonest currency, if the shops don't all have the same."""
    counts = Counter(one.values["currency"] for one in outlines if "currency" in one.values)
    return counts.most_common(1)[0][0] if len(counts) > 1 else None


def shops_in(listed: AddressList) -> list[ListedShop]:
    by_host = listed.by_host
    names = list(map(_file_name, by_host))
    for at, column in enumerate(listed.header):
        given = [{_file_name(entry.cells[at]) for entry in some} for some in by_host.values()]
        if _NAMES_A_SHOP.fullmatch(column) and all(len(one) == 1 and all(one) for one in given):
            names = (
                [one.pop() for one in given] if len(set().union(*given)) == len(given) else names
            )
    names = [n if names.index(n) == at else f"{n}-{at + 1}" for at, n in enumerate(names)]
    return list(map(ListedShop, by_host, names, by_host.values()))


async def _look(
    outline: Outline, shop: ListedShop, examples: Mapping[str, str], shops: int
) -> dict[str, str]:
    """Fills in the fields, and gives the addresses that can't be read, each with the reason."""
    tried = spread(shop.addresses, MOST_TRIED)
    named = {"fields": {"title": "h1"}, "routes": {"start": {"sitemap": tried[0]}}}
    visitor = load_source(outline.tables("init") | named)
    if shops > 1 and has_credentials(visitor):
        raise UsageError("That header would go to every shop. Put it in the one shop's file.")
    async with Fetcher(Secrets(visitor).resolved) as fetcher:
        replies = await asyncio.gather(*(fetcher.get(Request(address)) for address in tried))
        outline.requests = fetcher.requests
    unread, whole = {}, {}
    for address, reply in zip(tried, replies, strict=True):
        if failure := reply.failure or page_health(reply):
            unread[address] = failure.detail or failure.reason
        else:
            whole[address] = reply
    pages = [Page(whole[address]) for address in spread(list(whole), 2 * _SAMPLE)]
    if pages := (list(filter(is_item, pages)) or pages)[:_SAMPLE]:
        draft_fields(outline, pages, examples)
    if "price" not in outline.fields:
        outline.fields.clear()
    unread |= {
        a: "no price was found" for a, reply in whole.items() if not _has_price(reply, outline)
    }
    if untried := len(shop.addresses) - len(tried):
        outline.notes.append(f"{untried:,} of its addresses were not tried. A run reads them all.")
    return unread


def add_list(
    outline: Outline, listed: AddressList, shop: ListedShop, route: dict[str, Any]
) -> None:
    outline.scope = f"The items at {shop.host} that the list names"
    route = route | {"host": shop.host}
    if len({entry.column for entry in listed.entries}) > 1:
        route["column"] = listed.named(entry.column for entry in shop.entries)
    for name, column in _columns(listed, list(outline.fields)):
        kind = {"type": "price"} if _PRICE.search(column) else {}
        outline.fields[name] = {"from": "row"} | kind | {"required": False}
        if name != _field_name(column):
            route.setdefault("fields", {})[name] = column
    if "${" in repr(route):
        raise UsageError("A column's name has ${ in it, which would be taken for a variable.")
    outline.routes["list"] = route
    # A few items are too few to divide, and a list is not a shop's catalog.
    outline.item.pop("segment", None)
    outline.notes[:] = [note for note in outline.notes if "segment" not in note]


def _columns(listed: AddressList, taken: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A field's name for each other column. What is mine never takes a name of the shop's."""
    addresses = {entry.column for entry in listed.entries}
    others = [c for at, c in enumerate(listed.header) if at not in addresses and _field_name(c)]
    prices, used = list(filter(_PRICE.search, others)), {*taken, *_OF_THE_PAGE}
    for column in others:
        name = MY_PRICE if prices == [column] else _field_name(column)
        name = f"my_{name}" if name in used else name
        if name not in used and not _NAMES_A_SHOP.fullmatch(column):
            used.add(name)
            yield name, column


def _write(outline: Outline, file: Path) -> None:
    load_source(outline.tables(file.stem))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as opened:
            opened.write(to_toml(outline, file.stem))
    except OSError as error:
        raise UsageError(f"{file} can't be written ({error.strerror}).") from None


def _has_price(reply: Response, outline: Outline) -> bool:
    return bool(outline.fields) and any("price" in one for one in read_items(reply, outline))


def _field_name(column: str) -> str:
    return re.sub(r"[\W_]+", "_", column.lower()).strip("_")


def _file_name(text: str) -> str:
    return _field_name(text).replace("_", "-")[:80]
