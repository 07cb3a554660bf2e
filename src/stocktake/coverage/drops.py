"""Watches the counts of the catalog and of each segment, by the size of their own usual steps.

Where items have pages, each missing one was asked for, and the answers give the cause of a drop.
Where they have none, a drop is only a surprise: it is told once, and its third sighting is the new
level.
"""

from collections.abc import Mapping, Sequence
from itertools import islice
from math import sqrt
from statistics import fmean, median

from msgspec.structs import astuple, replace

from stocktake.decide.alerts import identified
from stocktake.model.alerts import Alert
from stocktake.model.coverage import Mark, SegmentWatch, Watch

HISTORY = 14  # ordinary runs
_RHYTHM = 35  # likewise, and enough for a monthly clear-out
_WARM = 3  # changes that it takes to know a segment's usual movement
_SIGHTINGS = 3
_TELLING = 1 / 20  # of the missing items: fewer than this are a listing's everyday misses
_LEAST_FALL = 5
_ONE_WAY = 0.95  # of a segment's recent movement
_CUT_SHORT = 0.2
_ABSENT = (
    "They are absent from the listing, which may be cut short, or they may have been withdrawn.",
    "Check the scraper or the routes; `stocktake why` shows when an item was last seen.",
)
_NEXT_STEPS = {
    "collection": "Check the routes with `stocktake try`. The items are kept and still read.",
    "source": "Nothing needs repair. Tell whoever relies on these items.",
    "unknown": "The items are kept, and the next run asks for them again.",
}


def drop_limit(base: int, steps: Sequence[float]) -> float:
    """The smallest fall from `base` that counts, where live items are missing from the routes."""
    steps = steps[-HISTORY:]
    if len(steps) < _WARM:
        return max(_LEAST_FALL, 0.2 * base, 2.5 * sqrt(base))
    usual = sqrt(sum(step * step for step in steps) / len(steps))
    ceiling = max(0.3 * base, 2.5 * sqrt(base))
    return max(_LEAST_FALL, min(ceiling, max(0.1 * base, 2 * sqrt(base), 8 * usual)))


def surprise_limit(base: int, steps: Sequence[int], *, whole: bool) -> float:
    """Likewise, where the fall may be trade. A segment's trade is lumpier than the catalog's."""
    is_warm, worst = len(steps) >= _WARM, max(0, -min(steps, default=0))
    if whole:
        chance = min(2 * sqrt(base), 0.1 * base if len(steps) >= HISTORY else base)
        least = max(_LEAST_FALL, chance, (0.05 if is_warm else 0.2) * base)
    else:
        least = max(2 * _LEAST_FALL, 3 * sqrt(base), 0.25 * base)
    usual = max(6 * median(map(abs, steps or [0])), 2.5 * worst)
    limit = max(least, min(usual, max(0.5 * base, 1.25 * worst)))
    return min(limit, base) if base >= max(_LEAST_FALL, 4 * worst) else limit  # all of it


def fewest_usual(watch: Watch) -> int:
    """A listing with fewer items than this is more likely cut short than right."""
    whole = _whole(watch)
    if whole.sightings + 1 >= _SIGHTINGS:
        return whole.low - int(_CUT_SHORT * whole.low)
    base = whole.last.listed
    return int(base - max(_CUT_SHORT * base, surprise_limit(base, whole.steps, whole=True))) + 1


def _summed(marks: Sequence[Mark]) -> Mark:
    return Mark(*map(sum, zip(*map(astuple, marks), strict=True)))


def _whole(watch: Watch) -> SegmentWatch:
    if watch.whole or ("" in watch.segments and len(watch.segments) == 1):
        return watch.whole or watch.segments[""]
    last = _summed([segment.last for segment in watch.segments.values()])
    return SegmentWatch(last=last, pinned=last)


def watch_catalog(
    watch: Watch, marks: Mapping[str, Mark], *, has_pages: bool
) -> tuple[Watch, list[Alert]]:
    """A loss that is spread over many segments may show only in their sum."""
    segments, alerts = watch_segments(watch.segments, marks, has_pages=has_pages)
    if not watch.segments or not any([*marks, *watch.segments]):
        return replace(watch, segments=segments, whole=None), alerts
    before, now = _whole(watch), _summed(list(marks.values()))
    whole, alert = _judge(None, before, now, has_pages)
    told = sum(a.level * watch.segments[a.segment or ""].last.listed for a in alerts)
    fall = before.last.listed - now.listed
    if alert and (not alerts or (told * 2 < fall and alert.tell != "never")):
        alerts.insert(0, alert)
    return replace(watch, segments=segments, whole=whole), alerts


def watch_segments(
    before: Mapping[str, SegmentWatch], marks: Mapping[str, Mark], *, has_pages: bool = True
) -> tuple[dict[str, SegmentWatch], list[Alert]]:
    after = {name: SegmentWatch(last=mark, pinned=mark) for name, mark in marks.items()}
    alerts, is_divided = [], any([*before, *marks])
    for name, watch in before.items():
        now = marks.get(name, Mark())
        after[name], alert = _judge(name if is_divided else None, watch, now, has_pages)
        if alert:
            alerts.append(alert if is_divided else replace(alert, segment=""))
    kept = {name: w for name, w in after.items() if w.last.listed or w.pinned.listed}
    return kept, sorted(alerts, key=lambda alert: -alert.level)


def with_examples(drop: Alert, missing: Mapping[str, list[str]]) -> Alert:
    """`missing` has a few keys of each segment that no route listed."""
    anywhere = (key for keys in missing.values() for key in keys)
    keys = tuple(islice(anywhere if drop.segment is None else missing.get(drop.segment, ()), 3))
    said = f" Among them: {', '.join(keys)}." if keys else ""
    return replace(drop, keys=keys, message=drop.message + said, why=drop.why + said)


def without_departed(watch: Watch, departed: Mapping[str, int]) -> Watch:
    """Lowers each segment's baselines by the items whose leaving a person has accepted."""

    def lowered(one: SegmentWatch, by: int) -> SegmentWatch:
        last, pinned = (replace(m, listed=max(0, m.listed - by)) for m in (one.last, one.pinned))
        return replace(one, last=last, pinned=pinned) if by else one

    segments = {name: lowered(one, departed.get(name, 0)) for name, one in watch.segments.items()}
    whole = watch.whole and lowered(watch.whole, sum(departed.values()))
    return replace(watch, segments=segments, whole=whole)


def _judge(
    name: str | None, watch: SegmentWatch, now: Mark, has_pages: bool
) -> tuple[SegmentWatch, Alert | None]:
    """`name` is None for the whole catalog."""
    last, steps = watch.last, (*watch.steps, now.listed - watch.last.listed)[-_RHYTHM:]
    cause, _ = _cause(last, now, has_pages)
    limit = surprise_limit(last.listed, watch.steps, whole=name is None)
    if cause == "collection":
        limit = drop_limit(last.listed, watch.steps)
    if last.listed - now.listed >= limit:
        return _after_drop(watch, now, _alert(name, last, now, has_pages), has_pages)
    if base := _leaked_from(watch, now, steps[-HISTORY:], has_pages):
        alert = _alert(name, base, now, has_pages, pace="has slipped, over several runs,")
        if alert.cause == "source" or not has_pages:
            return SegmentWatch(last=now, pinned=now), alert
        return _after_drop(watch, now, alert, has_pages)
    # The pin follows real growth, or a segment that had doubled could leak by half unnoticed.
    grown = now.listed - watch.pinned.listed >= 2 * drop_limit(now.listed, watch.steps)
    return SegmentWatch(last=now, pinned=now if grown else watch.pinned, steps=steps), None


def _after_drop(
    watch: SegmentWatch, now: Mark, alert: Alert, has_pages: bool
) -> tuple[SegmentWatch, Alert]:
    """A drop is never one of the usual steps, or one fault would excuse the next."""
    new_level = SegmentWatch(last=now, pinned=now, steps=watch.steps)
    if alert.cause != "unknown":
        return new_level if alert.cause == "source" else watch, alert
    further = max(_LEAST_FALL, surprise_limit(watch.low, watch.steps, whole=True))
    if not watch.sightings or watch.low - now.listed >= further:
        return replace(watch, sightings=1, low=now.listed), identified(alert, now.listed)
    alert = replace(identified(alert, watch.low), tell="never")
    if watch.sightings + 1 >= _SIGHTINGS and not has_pages:
        return new_level, alert
    return replace(watch, sightings=watch.sightings + 1), alert


def _leaked_from(
    watch: SegmentWatch, now: Mark, steps: Sequence[int], has_pages: bool
) -> Mark | None:
    """Ordinary turnover strays past any pin in the end: by real removals, and with ups as well."""
    pinned, slide = watch.pinned, -sum(steps)
    is_steady = slide >= _ONE_WAY * sum(map(abs, steps))
    if not has_pages:
        start = now.listed + max(0, slide)
        is_slow = sum(step < 0 for step in steps) >= HISTORY / 2
        is_far = slide >= max(4 * _LEAST_FALL, 0.25 * start, 4 * sqrt(start))
        return Mark(start) if is_steady and is_slow and is_far else None
    # A leak's own steps must not pass for usual movement, which would raise its limit.
    drift = fmean(watch.steps[-HISTORY:] or [0])
    limit = drop_limit(pinned.listed, [step - drift for step in watch.steps])
    fall, spread = pinned.listed - now.listed, sqrt(pinned.listed)
    lost = now.unlisted + now.unseen - pinned.unlisted - pinned.unseen
    is_steady &= slide >= max(limit, 3 * spread) and sum(step < 0 for step in steps) >= _WARM
    is_leak = lost >= max(_LEAST_FALL, fall / 2) or fall >= max(3 * limit, 5 * spread)
    return pinned if fall >= limit and (is_steady or is_leak) else None


def _cause(base: Mark, now: Mark, has_pages: bool) -> tuple[str, str]:
    if not has_pages:
        return "unknown", _ABSENT[0]
    fall = base.listed - now.listed
    live, unseen = now.unlisted - base.unlisted, now.unseen - base.unseen
    if live >= min(fall / 2, max(_TELLING * fall, 3 * sqrt(base.unlisted))):
        return "collection", f"{live:,} are still live, so the routes are missing them."
    if unseen >= _TELLING * fall:
        return "unknown", f"Whether {unseen:,} of them still exist is not known yet."
    return "source", "The site itself has removed or moved them."


def _alert(name: str | None, base: Mark, now: Mark, has_pages: bool, pace: str = "fell") -> Alert:
    cause, why = _cause(base, now, has_pages)
    before, after = (mark.listed - mark.sold_out for mark in (base, now))
    if (sold_out := now.sold_out - base.sold_out) > 0:
        why += f" Another {sold_out:,} are sold out, which is no loss."
    if before <= after:  # the site removed only sold-out pages, which no route listed
        before, after = base.listed, now.listed
    subject = "The listing" if name is None else f"Segment {name or '(none)'}"
    change = f"from {before:,} to {after:,} items (-{1 - after / before:.0%})"
    return Alert(
        kind="segment_drop",
        segment=name,
        cause=cause,
        level=1 - now.listed / base.listed,
        message=f"{subject} {pace} {change}. {why}",
        next_step=_NEXT_STEPS[cause] if has_pages else _ABSENT[1],
        brief=f"{'all together' if name is None else name or '(none)'} {change}",
        why=why if not has_pages else f"In the worst: {why[0].lower()}{why[1:]}",
    )
