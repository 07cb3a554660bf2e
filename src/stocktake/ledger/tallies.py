"""The counts that coverage is stated from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from random import Random

from msgspec.structs import replace

from stocktake.coverage.evidence import Evidence
from stocktake.ledger.items import ACTIVE
from stocktake.ledger.ledger import Ledger
from stocktake.model.coverage import Group, Thirds
from stocktake.model.items import RETIRED, Profile
from stocktake.model.routes import RouteOutcome


def _group(profile: Profile, routes: int) -> Group:
    return Group(profile.segment, routes, profile.status, profile.sold_out)


def _sizes(ledger: Ledger) -> Counter[Group]:
    """Of the items that an export holds."""
    presence = ledger.presence.whole
    sizes: Counter[Group] = Counter()
    for (number, routes), n in Counter(zip(presence.profile, presence.routes, strict=True)).items():
        if (profile := presence.profiles[number]).status not in RETIRED:
            sizes[_group(profile, routes)] += n
    return sizes


def segments(ledger: Ledger) -> set[str]:
    return {group.segment for group in _sizes(ledger)}


def groups_of(ledger: Ledger, keys: Iterable[str]) -> dict[str, Group]:
    presence = ledger.presence.whole
    numbers = ledger.items.numbers(keys).items()
    return {key: _group(presence.profile_of(n), presence.routes[n]) for key, n in numbers}


def gone_but_listed(ledger: Ledger, run: int) -> Counter[int]:
    """By the routes that list them: the items that this run found to be dead links."""
    sql = "SELECT key FROM history WHERE run = ? AND changed = 1 AND status = 'gone'"
    keys = [key for (key,) in ledger.db.rows(sql, [run])]
    return Counter(item.routes for item in ledger.items.get(keys).values() if item.routes)


def draw_listed(ledger: Ledger, wanted: Mapping[str, int], taken: Iterable[str]) -> list[str]:
    """Keys at random, as many from each segment as are wanted."""
    if not wanted:
        return []
    presence, passed = ledger.presence.whole, set(ledger.items.numbers(taken).values())
    pools: defaultdict[str, list[int]] = defaultdict(list)
    live = {n: pools[p.segment] for n, p in presence.profiles.items() if p.status == "live"}
    for number, (profile, routes) in enumerate(zip(presence.profile, presence.routes, strict=True)):
        if routes and profile in live and number not in passed:
            live[profile].append(number)
    draw = Random(len(presence)).sample
    drawn = (draw(pools[name], min(count, len(pools[name]))) for name, count in wanted.items())
    return sorted(ledger.items.keys(number for some in drawn for number in some))


def thirds(ledger: Ledger, route: int, others: int) -> Thirds:
    """Of one route's order, against the others; both are masks. It needs the staged run."""
    rows = ledger.db.rows(
        "SELECT MIN(i.number) FROM ("
        f"SELECT key, position FROM staged WHERE routes = {route} AND position IS NOT NULL "
        "UNION ALL SELECT s.key, r.position FROM ranks r CROSS JOIN staged s "
        f"WHERE r.routes = {route} AND s.address = r.address) AS l JOIN items i ON i.key = l.key "
        f"WHERE i.status IN {ACTIVE} GROUP BY i.key ORDER BY MIN(l.position), i.key"
    )
    routes, size = ledger.presence.whole.routes, len(rows) // 3
    shared = [bool(routes[number] & others) for (number,) in rows]
    return Thirds(size, sum(shared[:size]), sum(shared[len(rows) - size :]))


def evidence_of(
    ledger: Ledger, routes: Mapping[str, RouteOutcome], refuted: Iterable[str]
) -> Evidence:
    """What coverage is stated from, in a run or a delivery. See `decide.life.is_refuted`."""
    sizes = _sizes(ledger)
    # A lone route is compared with nothing but its own total, which counts what it lists.
    for group in groups_of(ledger, refuted).values() if len(routes) > 1 else ():
        sizes[group] -= 1
        sizes[replace(group, refuted=True)] += 1
    groups = [replace(group, count=count) for group, count in sizes.items() if count]
    return Evidence(ledger.source, routes, groups)
