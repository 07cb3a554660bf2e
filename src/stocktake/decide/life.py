"""An item's life: when it is live, unseen or gone. Not being listed is not being removed."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from stocktake.decide.diff import is_older
from stocktake.decide.merge import Seen, known_until
from stocktake.extract import availability_of, key_of
from stocktake.model.items import RETIRED, Flags, Item, Sign, Status
from stocktake.model.observation import encode_json
from stocktake.model.routes import RouteOutcome
from stocktake.model.statuses import NOT_THERE
from stocktake.model.times import DAY
from stocktake.source import Source

WEEK = 7 * DAY
OUTAGE_SHARE = 0.8
OUTAGE_ITEMS = 2
_NO_FLAGS = Flags()
_SOLD_OUT = ("OutOfStock", "SoldOut", "Discontinued")
_NOT_THERE = ("not_found", "wrong_item")


class Move(Enum):
    KEEP = auto()  # all as it was
    STAY = auto()  # live if it is listed or read, and otherwise unseen; today's sign is remembered
    GO = auto()  # gone, unless the key's parser is held
    WAIT = auto()  # in place of STAY or GO, in an outage: its removal waits for a review
    ASK = auto()  # a review says whether it is out of scope
    LEAVE = auto()  # out of scope


Finding: TypeAlias = Sign | Literal["no_news", "no_sign", "dropped", "out_of_scope", "struck_off"]
_EARLIER_SIGNS = None, "dead", "displaced", "absent"
# What this run found, against the sign that the run before left. It takes two signs in a row to go,
# or a dead page that no route lists. A retired item returns when it is read with no sign.
LIFE: dict[Finding, tuple[Move, Move, Move, Move]] = {
    #                no sign     dead        displaced   absent
    "no_news":      (Move.KEEP,  Move.KEEP,  Move.KEEP,  Move.KEEP),   # a retry, or older news
    "no_sign":      (Move.STAY,  Move.STAY,  Move.STAY,  Move.STAY),
    "dead":         (Move.STAY,  Move.GO,    Move.STAY,  Move.STAY),   # and still listed
    "dropped":      (Move.GO,    Move.GO,    Move.GO,    Move.GO),     # dead, and not listed
    "displaced":    (Move.STAY,  Move.GO,    Move.GO,    Move.STAY),
    "absent":       (Move.STAY,  Move.STAY,  Move.STAY,  Move.GO),
    "out_of_scope": (Move.ASK,   Move.ASK,   Move.ASK,   Move.ASK),    # left with a change of scope
    "struck_off":   (Move.LEAVE, Move.LEAVE, Move.LEAVE, Move.LEAVE),  # off the user's own list
}  # fmt: skip


class Circumstances(Struct, frozen=True, kw_only=True):
    """What is true of the whole run, and bears on each item's life."""

    run: int
    at: float
    full: bool = True  # a retry is not: it is never a second sighting of anything
    rechecked: bool = True  # unlisted items were looked up at their own addresses
    listings_complete: bool = False
    scope_changed: bool = False
    outage: bool = False
    outage_over: bool = False  # what is still missing was removed meanwhile, in the ordinary way
    key_held: bool = False  # the key's parser is held, so no item comes or goes
    capped_families: frozenset[bytes] = frozenset()  # see `family`
    dark: frozenset[str] = frozenset()  # segments that absence alone must not retire


class Census(Struct):
    """Of the items that were live or unseen before this run."""

    active: int = 0
    with_signs: int = 0  # of removal
    unreachable: int = 0  # with no such sign, but unlisted, and their pages fail
    still_vanished: int = 0

    def add(self, source: Source, item: Item, seen: Seen, run: Circumstances) -> None:
        self.active += 1
        listed, sign = is_listed(source, seen, run), sign_of_removal(source, item, seen, run)
        if _finding(source, item, seen, sign, run) in ("out_of_scope", "struck_off", "no_news"):
            return
        self.with_signs += bool(sign)
        self.unreachable += bool(seen.failed and not sign and not listed)
        if item.flags and item.flags.vanished:
            self.still_vanished += bool(sign or not seen.best)

    @property
    def is_outage(self) -> bool:
        return self.with_signs + self.unreachable >= max(OUTAGE_ITEMS, OUTAGE_SHARE * self.active)

    @property
    def is_outage_over(self) -> bool:
        """Once the catalog is back, the few that are not have simply been removed."""
        return self.active - self.still_vanished >= OUTAGE_SHARE * self.active


class Fate(Struct, frozen=True, gc=False):
    status: Status
    sign: Sign | None = None
    vanished: bool = False
    excluded: bool = False


def lists_everything(routes: Mapping[str, RouteOutcome], fewest: Mapping[str, int]) -> bool:
    """A row that names no item could be any of them, unless such rows have always been there."""
    whole = {name: route for name, route in routes.items() if not route.sample}
    return bool(whole) and all(
        route.complete and not route.may_be_capped and route.unreadable <= fewest.get(name, 0)
        for name, route in whole.items()
    )


def fewest_unreadable(
    routes: Mapping[str, RouteOutcome], fewest: Mapping[str, int]
) -> dict[str, int]:
    """By route: the fewest such rows that a complete listing has had, these included."""
    return dict(fewest) | {
        name: min(route.unreadable, fewest.get(name, route.unreadable))
        for name, route in routes.items()
        if route.complete and route.found and not route.sample
    }


def family(source: Source, values: Mapping[str, Any]) -> bytes:
    """What a variant shares with its siblings."""
    shared = [values.get(name) for name, spec in source.fields.items() if spec.origin == "parent"]
    return encode_json(shared)


def is_sold_out(source: Source, values: Mapping[str, Any]) -> bool:
    return any(
        isinstance(value := values.get(name), str)
        and spec.type in ("availability", "text")
        and availability_of(value) in _SOLD_OUT
        for name, spec in source.fields.items()
    )


def is_only_on_lists(source: Source, item: Item) -> bool:
    """Whether only the user's own lists named it. A run reads those whole, or doesn't begin."""
    lists = sum(1 << bit for bit, route in enumerate(source.routes.values()) if route.file)
    return bool(item.routes) and not item.routes & ~lists


def is_due_for_recheck(source: Source, item: Item, now: float) -> bool:
    """An item that has been unlisted and sold out for a week is looked at weekly."""
    flags = item.flags
    if is_only_on_lists(source, item):
        return False
    if not flags or flags.unlisted_since is None or flags.unknown or not item.last:
        return True
    dormant = now - flags.unlisted_since >= WEEK and is_sold_out(source, item.values)
    return not dormant or now - item.last.at >= WEEK


def is_listed(source: Source, seen: Seen, run: Circumstances) -> bool:
    failed = seen.failed
    if failed and failed.failure and failed.failure.reason == "wrong_item" and not seen.best:
        # The address is listed, but it is now its parent's alone, or under a new key.
        return bool(seen.routes) and not (
            run.scope_changed or (source.item.variants and not failed.redirected)
        )
    return bool(seen.routes)


def sign_of_removal(source: Source, item: Item, seen: Seen, run: Circumstances) -> Sign | None:
    listed = is_listed(source, seen, run)
    if seen.failed and seen.failed.failure:
        if seen.failed.http_status in NOT_THERE:
            return "dead"
        if seen.failed.failure.reason in _NOT_THERE and not listed:
            return "displaced"
        return None
    if listed or seen.best or (item.address and run.rechecked) or not run.listings_complete:
        return None
    return None if _is_past_cap(source, item, run) else "absent"


def is_refuted(source: Source, item: Item) -> bool:
    """Whether it is live only because a route lists it, while its own address denies it."""
    flags = item.flags
    if item.status != "live" or not item.address or not flags:
        return False
    return flags.sign == "dead" or flags.unknown.get(source.item.key) in _NOT_THERE


def _is_past_cap(source: Source, item: Item, run: Circumstances) -> bool:
    """Whether a variant that no row shows may only be beyond the end of its parent's list."""
    return bool(run.capped_families) and family(source, item.values) in run.capped_families


def _is_excluded(source: Source, item: Item, run: Circumstances) -> bool:
    """Whether it left the listings along with a change of scope."""
    if item.key != key_of(item.values, source.item.key_fields):
        return True  # it came in under another field's key, such as an edit that is now undone
    if not run.scope_changed:
        return False
    # Without a page of its own, only the listings could retire it, and they are not the same ones.
    if not item.flags or not item.address:
        return True
    return item.flags.excluded or item.flags.unlisted_since is None


def _finding(
    source: Source, item: Item, seen: Seen, sign: Sign | None, run: Circumstances
) -> Finding:
    """The row of the table, but for an outage."""
    is_stale = seen.failed and seen.failed.failure and seen.failed.failure.reason == "stale"
    if not seen.best and (not run.full or is_stale or is_older(run.at, known_until(item))):
        return "no_news"
    if is_listed(source, seen, run):
        return sign or "no_sign"
    if is_only_on_lists(source, item):
        return "struck_off"
    if sign == "dead":
        return "dropped"
    return "out_of_scope" if _is_excluded(source, item, run) else sign or "no_sign"


def _is_outage(
    before: Flags, item: Item, seen: Seen, sign: Sign | None, run: Circumstances
) -> bool:
    goes_on = before.vanished and not run.outage_over and (sign or not seen.best)
    return bool(goes_on or (sign and run.outage) or (sign == "absent" and item.segment in run.dark))


def fate(source: Source, item: Item, seen: Seen, run: Circumstances) -> Fate:
    before = item.flags or _NO_FLAGS
    if seen.best and (not run.full or (seen.routes and not seen.failed)):
        return Fate("live", excluded=before.excluded and not run.full)
    sign = sign_of_removal(source, item, seen, run)
    if item.status in RETIRED:
        return Fate("live" if seen.best and not sign else item.status)
    return _by_the_table(source, item, seen, sign, run)


def _by_the_table(
    source: Source, item: Item, seen: Seen, sign: Sign | None, run: Circumstances
) -> Fate:
    before = item.flags or _NO_FLAGS
    finding = _finding(source, item, seen, sign, run)
    move = LIFE[finding][_EARLIER_SIGNS.index(before.sign)]
    if move in (Move.STAY, Move.GO) and _is_outage(before, item, seen, sign, run):
        move = Move.WAIT
    present: Status = "live" if seen.best or is_listed(source, seen, run) else "unseen"
    return {
        Move.KEEP: Fate(item.status, before.sign, before.vanished, before.excluded),
        Move.STAY: Fate(present, sign),
        Move.GO: Fate(present, sign) if run.key_held else Fate("gone"),
        Move.WAIT: Fate(present, sign, vanished=True),
        Move.ASK: Fate(present, excluded=True),
        Move.LEAVE: Fate("out_of_scope"),
    }[move]
