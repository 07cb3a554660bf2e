"""Sentinels: a fixed panel of items that the routes must go on listing."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from stocktake.model.alerts import Alert
from stocktake.model.coverage import Group, Sentinel, SentinelCheck

_LOSSES = 0.01, 0.05, 0.1
_SHOWN = 10
STATES = {
    "listed": "listed",
    "unlisted": "live, but on no route",
    "sold_out": "sold out, and on no route",
    "unseen": "on no route, and not confirmed",
    "gone": "removed by the site",
    "never_seen": "never seen",
}


def power(panel: int, loss: float) -> float:
    """The chance that a random loss of this share of the catalog takes a sentinel with it."""
    return 1 - (1 - loss) ** panel


def sentinel_of(key: str, group: Group | None, named: bool) -> Sentinel:
    if group is None:
        return Sentinel(key=key, named=named, state="never_seen")
    return Sentinel(key=key, segment=group.segment or None, named=named, state=group.state)


def stays(sentinel: Sentinel) -> bool:
    """A chosen sentinel that the site really withdrew is replaced. A missed one is kept."""
    return sentinel.named or sentinel.state in ("listed", "unlisted", "unseen")


def vacancies(
    size: int, panel: Iterable[Sentinel], listed: Mapping[str, int], weights: Mapping[str, float]
) -> Counter[str]:
    """How many to add in each segment: first one each, then by its size times its weight."""
    seats = Counter(sentinel.segment or "" for sentinel in panel)
    added: Counter[str] = Counter()

    def claim(name: str) -> tuple[bool, float, str]:
        taken = seats[name] + added[name]
        return taken > 0, -listed[name] * weights.get(name, 1) / (2 * taken + 1), name

    queue = sorted(claim(n) for n in listed if listed[n] > seats[n] and weights.get(n, 1) > 0)
    for _ in range(size - seats.total()):
        if not queue:
            break
        name = heapq.heappop(queue)[2]
        added[name] += 1
        if seats[name] + added[name] < listed[name]:
            heapq.heappush(queue, claim(name))
    return added


def check_sentinels(sentinels: Sequence[Sentinel]) -> tuple[SentinelCheck, list[Alert]]:
    """A sentinel that no route listed has been fetched again by now, which its state reflects."""
    chosen = [sentinel for sentinel in sentinels if not sentinel.named]
    check = SentinelCheck(
        checked=len(sentinels),
        found=sum(sentinel.state == "listed" for sentinel in sentinels),
        power={f"{loss:.0%}": round(power(len(chosen), loss), 3) for loss in _LOSSES},
        items=tuple(s for s in sentinels if s.named or s.state != "listed"),
    )
    return check, _alerts(sentinels, chosen)


def _alerts(sentinels: Sequence[Sentinel], chosen: Sequence[Sentinel]) -> list[Alert]:
    alerts = []
    if named := [s for s in sentinels if s.named and s.state != "listed"]:
        # Accepting the loss of one named item must not silence the loss of another.
        which = hashlib.sha256(repr([s.key for s in named]).encode()).hexdigest()[:6]
        step = "Check the routes, or take the key out of `sentinels` if it is no longer wanted."
        alerts.append(_alert("Named items are missing", named, step, f"sentinel-{which}"))
    if missed := [sentinel for sentinel in chosen if sentinel.state == "unlisted"]:
        told = f"The routes missed {len(missed)} of {len(chosen)} sentinels"
        alert = _alert(told, missed, "Check the routes with `stocktake try`.")
        alerts.append(replace(alert, cause="panel"))
    return alerts


def _alert(told: str, missing: Sequence[Sentinel], step: str, alert_id: str = "") -> Alert:
    shown = [f"{sentinel.key} ({STATES[sentinel.state]})" for sentinel in missing[:_SHOWN]]
    more = f" and {len(missing) - _SHOWN:,} more" if len(missing) > _SHOWN else ""
    return Alert(
        kind="sentinel",
        message=f"{told}: {', '.join(shown)}{more}.",
        next_step=step,
        keys=tuple(sentinel.key for sentinel in missing[:100]),
        level=len(missing),
        id=alert_id,
    )
