"""From an item's sightings to its next state, on plain values."""

import pytest
from msgspec.structs import replace

from stocktake.decide.gates import Gates
from stocktake.decide.life import Circumstances
from stocktake.decide.merge import merge, segment_of
from stocktake.decide.settle import Judge
from stocktake.model.items import Confirmation, Flags, Hold, Item, Sighting
from stocktake.model.memory import Memory
from stocktake.model.observation import Reading, Unknown
from stocktake.model.times import DAY
from stocktake.source import load_source

FIELDS = {"sku": {}, "price": {"type": "price"}, "note": {"required": False}}
THEN, NOW = Confirmation(1, 100 * DAY, 5), 101 * DAY
MISSING = Unknown("selector_missing")


def known(flags=None, **more):
    item = Item("A", {"sku": "A", "price": 20}, address="/a", flags=flags, last=THEN, routes=1)
    return replace(item, **more)


def row(route=0, said_at=None, currency=None, **values):
    values = {"sku": "A", "price": 20, "note": MISSING} | values
    unknown = {name: value for name, value in values.items() if isinstance(value, Unknown)}
    shown = {name: value for name, value in values.items() if name not in unknown and value != ...}
    reading = Reading("A", shown, unknown, currency and {"price": currency})
    return Sighting("A", "row", 1 << route, 10 + route, 1 + route, said_at, reading)


def page(address="/a", routes=1, **values):
    return replace(row(**values), kind="page", evidence=9, address=address, routes=routes)


def failed(reason="timeout", status=None, routes=1, address="/a"):
    why = Unknown(reason)
    return Sighting("A", "failed", routes, 8, 3, None, None, why, address, status)


def settle(item, *sightings, fields=None, held_parsers=(), stops=None, **circumstances):
    source = load_source({"name": "s", "item": {"key": "sku"}, "fields": FIELDS | (fields or {})})
    run = Circumstances(run=2, at=NOW, **circumstances)
    gates = Gates(source, Memory(), {}, run)
    gates.held_parsers = set(held_parsers)
    gates.holds = lambda *_: stops or {}
    volatile = [name for name, spec in source.fields.items() if spec.volatile]
    return Judge(source, gates, run).settle(
        merge("A", item, sightings, volatile, run.listings_complete)
    )


def unknown(outcome):
    return outcome.item.flags.unknown if outcome.item.flags else {}


def test_a_new_item_is_written_with_all_that_was_read():
    outcome = settle(None, page(currency="EUR"))
    assert (outcome.item.values, outcome.item.address) == ({"sku": "A", "price": 20}, "/a")
    assert (outcome.entry.new, outcome.entry.changed, outcome.evidence) == (True, {}, 9)
    assert (outcome.item.currencies, outcome.item.flags) == ({"price": "EUR"}, None)
    assert outcome.profile.gaps == (("note", "not_shown"),)
    assert settle(None, failed()) is settle(None, page(), key_held=True) is None


def test_an_unchanged_item_writes_nothing_and_need_not_be_decided_again():
    outcome = settle(known(), page())
    assert (outcome.entry, outcome.as_stored, outcome.digest) == (None, True, 1)
    assert outcome.item.last == Confirmation(2, NOW, 9)


def test_while_a_parser_is_held_the_next_run_decides_every_item_again():
    assert settle(known(), page(), held_parsers=["price"]).digest == 0


def test_a_change_an_emptying_and_a_first_value_are_entries():
    outcome = settle(known(), page(price=None, note="new"))
    assert outcome.item.values == {"sku": "A", "note": "new"}
    assert outcome.entry.changed == {"price": 20, "note": None}
    assert (outcome.profile.gaps, outcome.as_stored) == ((("price", "empty"),), False)


def test_a_new_address_is_stored_and_a_new_currency_is_history_too():
    moved = settle(known(), page("/b"))
    assert (moved.item.address, moved.entry, moved.as_stored) == ("/b", None, False)
    assert settle(known(), page(currency="EUR")).entry is not None
    assert settle(known(), row(), rechecked=False).item.address == "/a"


def test_an_unknown_field_keeps_its_value_currency_and_confirmation():
    outcome = settle(known(), page(price=Unknown("invalid", "why"), currency="EUR"))
    assert (outcome.item.values["price"], outcome.item.currencies) == (20, None)
    assert outcome.item.flags == Flags(unknown={"price": "invalid"}, confirmed={"price": THEN})
    assert (outcome.entry.unknown["price"].detail, outcome.digest) == ("why", 0)
    assert settle(outcome.item, page()).entry is not None  # the recovery


@pytest.mark.parametrize(
    ("sightings", "reason"),
    [
        ([failed()], "timeout"),
        ([failed("selector_missing")], "wrong_item"),
        ([Sighting("A", "listed", 1)], "not_found"),
        ([], "not_found"),
        ([page(said_at=THEN.at - 9)], "stale"),
    ],
)
def test_without_a_reading_every_field_is_unknown(sightings, reason):
    outcome = settle(known(), *sightings, rechecked=False)
    assert unknown(outcome) == dict.fromkeys(FIELDS, reason)
    assert (outcome.item.last, outcome.item.flags.seen_at) == (THEN, THEN.at)
    assert outcome.item.flags.unlisted_since == (None if sightings else NOW)


def test_a_skipped_page_keeps_its_times_and_is_not_unknown():
    outcome = settle(known(Flags(unknown={"note": "invalid"})), Sighting("A", "skipped", 1))
    assert (outcome.item.status, unknown(outcome)) == ("live", {"note": "invalid"})
    assert outcome.item.confirmation("price") == THEN
    assert outcome.item.flags.seen_at == THEN.at
    assert dict(outcome.profile.gaps) == dict.fromkeys(FIELDS, "not_due")


def test_an_item_that_rests_between_rechecks_stays_as_it_is():
    flags = Flags(confirmed={"price": THEN}, seen_at=THEN.at, unlisted_since=THEN.at)
    outcome = settle(known(flags))
    assert (outcome.item.status, outcome.item.flags, outcome.entry) == ("live", flags, None)


@pytest.mark.parametrize(
    ("refresh", "expected"), [("2d", {}), ("1h", {"price": "selector_missing"})]
)
def test_a_slow_field_is_unknown_only_once_it_is_due(refresh, expected):
    fields = {"price": {"type": "price", "refresh": refresh}}
    assert unknown(settle(known(), page(price=...), fields=fields)) == expected


def test_the_page_outranks_a_row_which_fills_what_the_page_lacks():
    outcome = settle(known(), row(price=21, note="n"), page(price=22))
    assert outcome.item.values == {"sku": "A", "price": 22, "note": "n"}
    assert (outcome.evidence, outcome.entry.evidence, outcome.digest) == (9, {"note": 10}, 0)
    assert outcome.item.confirmation("note") == Confirmation(2, NOW, 10)
    assert outcome.item.flags.disputed == {"price": -1}


def test_a_row_may_confirm_a_failed_page_but_not_overrule_it():
    outcome = settle(known(), row(price=21), failed())
    assert unknown(outcome) == {"price": "timeout", "note": "timeout"}
    assert (outcome.item.values["price"], outcome.entry.evidence["price"]) == (20, 8)
    linked = replace(row(price=21), address="/a")
    assert settle(known(), linked, failed()).item.values["price"] == 21


def test_a_failure_that_another_try_mended_counts_for_nothing():
    for again in [row(price=21), failed(address=None)], [page("/b"), failed()]:
        assert unknown(settle(known(), *again)) == {}


def test_another_page_with_its_key_is_not_believed_while_its_own_fails():
    assert settle(known(), page("/b", price=21), failed()).item.values["price"] == 20
    for own in failed("not_found"), failed(routes=0):
        assert settle(known(), page("/b", price=21), own).item.values["price"] == 21


@pytest.mark.parametrize(("complete", "price"), [(False, 20), (True, 21)])
def test_an_overruled_route_wins_only_once_the_winner_has_dropped_the_item(complete, price):
    item = settle(known(address=None), row(), row(1, price=21)).item
    assert (item.values["price"], item.flags.disputed) == (20, {"price": 0})
    assert settle(item, row(1, price=21), listings_complete=complete).item.values["price"] == price
    assert settle(item, row(price=22)).item.values["price"] == 22


def test_twins_leave_unknown_what_they_differ_in_unless_it_is_volatile():
    twins = row(price=21), row(price=22, note="n")
    assert unknown(settle(known(), *twins)) == {"price": "wrong_item", "note": "wrong_item"}
    fields = {"price": {"type": "price", "volatile": True}}
    outcome = settle(known(), row(price=21), row(price=22), fields=fields)
    assert (outcome.item.values["price"], outcome.digest) == (21, 0)


def test_rows_hours_apart_are_twins_and_rows_days_apart_are_a_history():
    for hours, expected in (2, {"price": "wrong_item"}), (20, {}):
        rows = row(price=21, said_at=NOW - hours * 3_600), row(price=22, said_at=NOW)
        assert unknown(settle(known(), *rows)) == expected


def test_a_hold_outlives_a_failed_page_but_not_the_item():
    held = Flags(held={"price": Hold(2, "drift", THEN)})
    assert settle(known(held), failed()).item.flags.held == held.held
    gone = settle(known(held), failed("not_found", 404, routes=0))
    assert (gone.item.status, gone.entry.was, gone.item.flags.held) == ("gone", "live", {})


def test_a_retired_item_returns_only_when_it_is_read_after_it_left():
    gone = known(Flags(unlisted_since=NOW - 60), status="gone")
    assert settle(gone, page()).entry.was == "gone"
    for sighting in failed(), page(said_at=NOW - 600):
        outcome = settle(gone, sighting)
        assert (outcome.item.status, outcome.as_stored) == ("gone", True)


def test_a_retry_notes_its_own_time_and_moves_no_life():
    signed = known(Flags(sign="dead", unlisted_since=5.0), status="unseen")
    read = settle(signed, page(price=...), full=False).item
    assert (read.status, read.flags.seen_at, read.flags.unlisted_since) == ("live", NOW, 5)
    assert read.flags.unknown == {}
    again = settle(signed, failed("not_found", 404), full=False).item
    assert (again.status, again.flags.sign) == ("unseen", "dead")


@pytest.mark.parametrize(
    ("circumstances", "status", "flag"),
    [
        ({}, "gone", None),
        ({"key_held": True}, "unseen", None),
        ({"outage": True}, "unseen", "vanished"),
        ({"dark": frozenset([""])}, "unseen", "vanished"),
        ({"scope_changed": True}, "unseen", "excluded"),
        ({"capped_families": frozenset([b"[]"])}, "unseen", None),
    ],
)
def test_what_keeps_a_twice_absent_item(circumstances, status, flag):
    absent = known(Flags(sign="absent"), address=None, status="unseen")
    item = settle(absent, listings_complete=True, **circumstances).item
    waits = [name for name in ("vanished", "excluded") if getattr(item.flags, name)]
    assert (item.status, waits) == (status, [flag] if flag else [])


def test_a_dead_page_is_gone_even_on_the_day_of_a_new_scope():
    dead = failed("not_found", 404, routes=0)
    assert settle(known(), dead, scope_changed=True).item.status == "gone"
    assert settle(known(), page(routes=0), scope_changed=True).item.flags.excluded
    long_unlisted = known(Flags(unlisted_since=5.0))
    assert not settle(long_unlisted, page(routes=0), scope_changed=True).item.flags.excluded


@pytest.mark.parametrize(("is_over", "status"), [(False, "unseen"), (True, "gone")])
def test_a_vanished_item_waits_until_the_outage_is_over(is_over, status):
    vanished = known(Flags(sign="dead", vanished=True))
    dead = failed("not_found", 404, routes=0)
    assert settle(vanished, dead, outage_over=is_over).item.status == status
    assert settle(vanished, page()).item.flags is None


def test_what_a_gate_stops_is_neither_written_nor_confirmed():
    hold = Hold(2, "drift", THEN)
    for item, price in (known(), 2), (known(), 20), (None, 2):
        outcome = settle(item, page(price=price), stops={"price": hold})
        assert outcome.item.values.get("price") == (item and 20)
        assert (outcome.item.flags.held, unknown(outcome)) == ({"price": hold}, {"price": "held"})
    doubted = settle(known(), page(price=2), stops={"price": Unknown("conflict")})
    assert (unknown(doubted), doubted.item.flags.held) == ({"price": "conflict"}, {})


def test_a_required_field_that_was_never_shown_is_unknown_on_every_run():
    outcome = settle(None, page(price=MISSING))
    assert outcome.item.flags == Flags(unknown={"price": "selector_missing"})
    assert settle(outcome.item, page(price=MISSING)).entry is not None


def test_an_item_that_leans_on_several_sightings_is_always_decided():
    item = known(values={"sku": "A", "price": 20, "note": "n"})
    assert settle(item, row(note="n"), page()).digest == 0
    assert settle(item, row(note="n"), failed()).digest == 0
    assert settle(item, row(note="n"), page(note="n")).digest != 0
    assert settle(None, row(note="n"), page()).entry.evidence == {"note": 10}


def test_an_old_sighting_or_none_leaves_the_item_a_time_of_its_own():
    lagging = settle(None, row(said_at=NOW - 2 * DAY)).item
    assert lagging.last.at == lagging.flags.seen_at == NOW - 2 * DAY
    assert settle(known(Flags(seen_at=7.0)), failed()).item.flags.seen_at == 7
    assert settle(known(Flags(seen_at=7.0)), page()).entry is not None


def test_old_news_moves_no_life():
    absent = known(Flags(sign="absent"), address=None, status="unseen")
    later = replace(absent, last=replace(THEN, at=NOW + DAY))
    for item, sightings in (absent, [row(said_at=THEN.at - 9)]), (later, []):
        left = settle(item, *sightings, listings_complete=True).item
        assert (left.status, left.flags.sign) == ("unseen", "absent")


def test_a_page_that_overruled_a_row_does_so_while_it_fails_or_rests():
    item = known(Flags(disputed={"price": -1}))
    linked = replace(row(price=21), address="/a")
    for own in failed(), Sighting("A", "skipped", 1), page(price=Unknown("invalid")):
        left = settle(item, linked, own, listings_complete=True).item
        assert (left.values["price"], left.flags.disputed) == (20, {"price": -1})
    assert settle(item, linked).item.values["price"] == 21
    assert "price" not in unknown(settle(item, row(), Sighting("A", "skipped", 1)))


def test_the_first_routes_page_wins_and_then_the_items_own_address():
    pages = page("/b", routes=2, price=21), page("/c", routes=1, price=22)
    assert settle(known(), *pages).item.values["price"] == 22
    assert settle(known(), page("/b"), page("/a")).item.address == "/a"


def test_being_sold_out_is_noted_where_it_may_explain_an_absence():
    assert settle(known(), page(routes=0, note="Sold out")).profile.sold_out
    assert not settle(known(), page(routes=0)).profile.sold_out
    assert not settle(known(), page(note="Sold out")).profile.sold_out


@pytest.mark.parametrize(("value", "segment"), [(["a", "b"], "a"), ([], ""), (7, "7"), (None, "")])
def test_a_segment_is_its_fields_first_value(value, segment):
    source = load_source({"name": "s", "item": {"key": "sku", "segment": "note"}, "fields": FIELDS})
    assert segment_of(source, {"note": value}) == segment
