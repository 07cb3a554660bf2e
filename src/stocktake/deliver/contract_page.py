"""Renders a contract as one self-contained page."""

from datetime import UTC, datetime
from importlib.resources import files
from math import floor

from stocktake.coverage.sentinels import STATES
from stocktake.coverage.shares import exact_percent, percent, percent_range, size_range
from stocktake.deliver.contract import holding
from stocktake.model.contract import Contract
from stocktake.model.coverage import SegmentCoverage
from stocktake.model.text import value_text

MOST_SEGMENTS = 300
_AXIS_SPANS = 0.02, 0.04, 0.08, 0.2, 0.4, 0.8  # each has round quarters


def contract_page(contract: Contract) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        count="{:,}".format,
        percent=percent,
        exact=exact_percent,
        shares=percent_range,
        sizes=size_range,
        moment=moment,
        value=value_text,
    )
    template = files(__package__).joinpath("contract.html.jinja").read_text(encoding="utf-8")
    segments = sorted(contract.coverage.segments.items(), key=_weakest_first)
    span = _axis_span(contract)
    page = environment.from_string(template).render(
        c=contract,
        holding=holding(contract),
        coverage=contract.coverage,
        segments=segments[:MOST_SEGMENTS],
        ticks=[round(1 - span * step / 4, 4) for step in (4, 3, 2, 1, 0)],
        x=lambda share: f"{100 - (1 - share) / span * 100:.2f}%",
        states=STATES,
    )
    return page.encode()


def _weakest_first(named: tuple[str, SegmentCoverage]) -> tuple[float, str]:
    name, segment = named
    return segment.completeness.low if segment.completeness else -1, name


def _axis_span(contract: Contract) -> float:
    whole = contract.coverage
    shares = [whole.completeness, *(part.completeness for part in whole.segments.values())]
    marks = [share.low for share in shares if share]
    marks += [end for end in (contract.floor, contract.segment_floor) if end is not None]
    least = floor(min(marks, default=0) * 1000) / 1000
    return next((span for span in _AXIS_SPANS if 1 - span < least), 1.0)


def moment(when: datetime) -> str:
    return when.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")
