"""Whether a statement of coverage meets a contract's floors. Only lower ends count."""

from stocktake.coverage.grades import known_from
from stocktake.coverage.shares import exact_percent, percent
from stocktake.model.alerts import Alert
from stocktake.model.coverage import Coverage

_SHOWN = 8
_BEYOND_TOTAL = "A site's total vouches for 99% at most. Add a [probe]."
_SEE_ROUTES = "Close the routes' gaps, or add a [probe] for a tighter interval."


def missed_floors(
    coverage: Coverage, floor: float | None, segment_floor: float | None, min_routes: int
) -> list[Alert]:
    if floor is None and segment_floor is None:
        return []
    if (weakness := _weakness(coverage, min_routes)) or not coverage.completeness:
        step = coverage.next_step or "Add a route that finds items another way, or a [probe]."
        return [_alert("evidence", f"The floor is not met. {weakness}", step, 1.0)]
    alerts = []
    low = coverage.completeness.low
    if floor is not None and low < floor:
        told = f"Completeness may be as low as {percent(low)}, and the floor is "
        told += f"{exact_percent(floor)}."
        beyond_total = coverage.grade == "corroborated" and floor > 0.99
        step = _BEYOND_TOTAL if beyond_total else _SEE_ROUTES
        alerts.append(_alert("floor", told, step, floor - low))
    if segment_floor is not None:
        alerts += _missed_by_segments(coverage, low, segment_floor)
    return alerts


def _missed_by_segments(coverage: Coverage, whole: float, floor: float) -> list[Alert]:
    lows = {
        name: segment.completeness.low if segment.completeness else 0.0
        for name, segment in coverage.segments.items()
    } or {"the whole catalog": whole}
    short = sorted((end, name) for name, end in lows.items() if end < floor)
    if not short:
        return []
    named = [
        f"{name or '(none)'} ({percent(end) if end else 'no figure'})"
        for end, name in short[:_SHOWN]
    ]
    more = f" and {len(short) - _SHOWN:,} more" if len(short) > _SHOWN else ""
    told = f"May be below the segment floor of {exact_percent(floor)}: {', '.join(named)}{more}."
    return [_alert("segments", told, _SEE_ROUTES, sum(floor - end for end, _ in short))]


def _weakness(coverage: Coverage, min_routes: int) -> str | None:
    if coverage.completeness is None:
        return coverage.reason
    if coverage.grade == "assumed":
        return "Two routes with nothing to check them against may share a blind spot."
    routes = known_from(coverage.counts).routes
    if coverage.grade != "measured" and routes < min_routes:
        return f"It takes {min_routes} independent routes, and this collection has {routes}."
    return None


def _alert(cause: str, message: str, next_step: str, level: float) -> Alert:
    return Alert(kind="contract", cause=cause, message=message, next_step=next_step, level=level)
