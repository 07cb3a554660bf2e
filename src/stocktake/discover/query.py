"""A route's axes and template together: what a slice asks for, and what it is called."""

from collections.abc import Mapping
from typing import Any

from stocktake.discover.axes import Range
from stocktake.discover.planner import EVERYTHING
from stocktake.discover.slices import Slice
from stocktake.discover.template import Template, as_text
from stocktake.extract.last_pages import LastPages
from stocktake.model.http import Request
from stocktake.source.fields import Field
from stocktake.source.routes import Route


class Query:
    def __init__(self, route: Route, fields: Mapping[str, Field], now: float) -> None:
        self.route, self._template = route, Template(route)
        self.paging = self._template.paging
        self.is_json = "json:" in (route.items or "")
        self.posts = route.json is not None or route.form is not None
        self.last_pages = LastPages(route.items or "")
        self.ranges = {
            name: Range(name, axis, fields.get(name), now)
            for name, axis in route.axes.items()
            if axis.is_range
        }
        in_path = self._axes_in(self._template.in_path)
        self.mandatory = [n for n, axis in route.axes.items() if axis.always or n in in_path]
        # An entry such as a map's rectangle is sent whole, so its ranges are set together.
        shared = (self._axes_in(names) for names in self._template.entries)
        self._coupled = [axes for axes in shared if len(axes) > 1]

    def request(self, part: Slice, page: int, row: int, token: Any = None) -> Request:
        values = self._filters(part)
        paging = {"page": self.page_number(page), "offset": row}
        if size := self.route.page_size:
            paging["offset_last"] = min(row + size, self.route.cap or row + size) - 1
        if token is not None and self.paging != "cursor":
            return self._template.onward(token, values, paging)
        if token is not None:
            paging["cursor"] = token
        return self._template.request(values | paging, part.address)

    def page_number(self, page: int) -> int:
        return self.route.first_page + page

    def lacking(self, part: Slice) -> str | None:
        """An axis of values without which the slice can't be requested."""
        needed = self._with_coupled({*self.mandatory, *part.filters})
        lacking = needed - part.filters.keys() - self.ranges.keys()
        return next((name for name in self.route.axes if name in lacking), None)

    def label(self, part: Slice) -> str:
        words = [
            self.ranges[name].label(value) if name in self.ranges else f"{name} = {as_text(value)}"
            for name, value in part.filters.items()
        ]
        return ", ".join([part.address, *words] if part.address else words) or EVERYTHING

    def _filters(self, part: Slice) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name in self._with_coupled({*self.mandatory, *part.filters}):
            if axis := self.ranges.get(name):
                values |= axis.placeholders(part.band(name, axis.whole))
            else:
                values[name] = part.filters.get(name, "")
        return values

    def _with_coupled(self, axes: set[str]) -> set[str]:
        return axes.union(*(coupled for coupled in self._coupled if coupled & axes))

    def _axes_in(self, placeholders: set[str]) -> set[str]:
        return {n for n in self.route.axes if placeholders & {n, f"{n}.min", f"{n}.max"}}
