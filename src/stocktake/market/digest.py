"""What changed in a period and what needs a person, across sources."""

from collections.abc import Iterable, Iterator
from typing import get_args

from msgspec import Struct, field

from stocktake.market.news import Kind, News, Period, line
from stocktake.market.offers import Offer, offers_in
from stocktake.model.items import RETIRED
from stocktake.model.results import ExportRow
from stocktake.model.status import SourceStatus
from stocktake.model.times import iso
from stocktake.source import Source
from stocktake.source.folders import Failure

HEADINGS: dict[Kind, str] = {
    "undercuts": "Under my price",
    "drops": "Price drops",
    "rises": "Price rises",
    "sold_out": "Sold out",
    "back": "Back in stock",
    "new": "New",
    "gone": "Gone",
    "unchecked": "Could not be checked",
}


class Digest(Struct, kw_only=True):
    """Each list has the most important first."""

    since: str
    made_at: str
    sources: list[SourceStatus]  # worst first
    undercuts: list[News] = field(default_factory=list)
    drops: list[News] = field(default_factory=list)
    rises: list[News] = field(default_factory=list)
    sold_out: list[News] = field(default_factory=list)
    back: list[News] = field(default_factory=list)
    new: list[News] = field(default_factory=list)
    gone: list[News] = field(default_factory=list)
    unchecked: list[News] = field(default_factory=list)

    @property
    def sections(self) -> dict[Kind, list[News]]:
        """Those with something to say."""
        return {kind: lines for kind in get_args(Kind) if (lines := getattr(self, kind))}

    @property
    def troubled(self) -> list[SourceStatus]:
        return [one for one in self.sources if one.health != "healthy"]

    def note_failures(self, failures: Iterable[Failure]) -> None:
        """A source whose changes could not be read is not one in which nothing changed."""
        why = {failure.file: str(failure.error) for failure in failures}
        for one in self.sources:
            if one.file in why and one.health not in ("never_run", "unreadable"):
                one.health, one.problem = "unreadable", why[one.file]

    def add(self, lines: Iterable[News]) -> None:
        for news in lines:
            getattr(self, news.kind).append(news)
        self.drops.sort(key=lambda news: news.change or 0)
        self.rises.sort(key=lambda news: -(news.change or 0))
        self.undercuts.sort(key=lambda news: (news.note != "new", news.change))

    def _repr_html_(self) -> str:
        from stocktake.market.digest_forms import digest_fragment

        return digest_fragment(self)


def news_of(
    source: Source, period: Period, batches: Iterable[list[ExportRow]], oldest: float
) -> Iterator[News]:
    """`batches` has the gone items too."""
    for row, offer in offers_in(source, batches, oldest):
        yield from period.news(offer)
        if row.status not in RETIRED and not offer.confirmed:
            yield _unchecked(row, offer)


def _unchecked(row: ExportRow, offer: Offer) -> News:
    times = [at for at in row.unknown.values() if at] if row.unknown else [row.last_seen_at]
    last = f"last confirmed {iso(min(filter(None, times)))[:10]}" if any(times) else "never read"
    return line("unchecked", offer, last)
