"""Stock messages, as the names of schema.org's ItemAvailability.

A message is read clause by clause, each in the one language that explains most of it. Finding a
phrase in it is not enough: what the vocabulary doesn't explain is handed on as its wording.
"""

import re
from collections import defaultdict
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from stocktake.extract.vocabulary import UNKNOWN, Phrases, load, tokens_of, wording_of

IN, OUT = "InStock", "OutOfStock"
_NAMES = {
    name.lower(): name
    for name in "BackOrder Discontinued InStock InStoreOnly LimitedAvailability MadeToOrder "  # noqa: SIM905
    "OnlineOnly OutOfStock PreOrder PreSale Reserved".split()
}
# Shops use these for one and the same state, often on one page.
_NAMES |= {"soldout": OUT, "oos": OUT, "onbackorder": "BackOrder", "lowstock": IN}
# Each says why an item is not in stock, more exactly than those after it.
_LACKING = ("Discontinued", "BackOrder", "PreOrder", "MadeToOrder", OUT)
_STATES = frozenset({*_LACKING, IN, "InStoreOnly"})
_MAX_TEXT = 200
_SCHEMA = re.compile(r"\A(?:https?://(?:www\.)?)?schema(?:\.org/|:)|[\s_-]")
_GLUED = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")  # the texts of two elements
_BREAK = re.compile(
    r"([.,:](?!\d)|(?<!\d)[.,:]|[;!|()\[\]（）【】：。、，！·]|(?<!\d) [-–—/] |[–—](?! ?\d))"
)
_COUNT = re.compile(r"(?!20[2-4]\d\Z)\d+|[1-9]\d{0,2}(?:[.,]\d{3})+|\d+[.,]00")  # and no year
# In Chinese, Japanese and Korean a time stands before its verb, so one after a state is delivery's.
_TIME_FIRST = re.compile(r"[\u3040-\ud7af]")
_PLURAL = re.compile(r"(?<=\w)(?:\((?:s|e|es|n)\)|/[is]\b)")


class Stock(NamedTuple):
    state: str
    wording: str = ""  # the words that were not understood


class _Clause(NamedTuple):
    state: str | None = None
    some: bool | None = None  # whether its number, or its yes or no, is more than none
    asks: bool = False  # it waits for a count, as "Quantity" does
    promises: bool = False  # it speaks of another time
    ships: bool = False
    reorders: bool = False  # orders are taken when the stock is gone
    muddled: bool = False
    unknown: tuple[str, ...] = ()


def availability_of(text: str) -> str | None:
    """The state that a text names, such as "InStock". None unless all of it is understood."""
    stock = read_stock(text)
    return stock.state if stock and not stock.wording else None


def read_stock(text: str) -> Stock | None:
    """None if the text names no state, or two."""
    return _read(text) if len(text) <= _MAX_TEXT else None


@lru_cache(maxsize=4096)
def _read(text: str) -> Stock | None:
    if name := _NAMES.get(_SCHEMA.sub("", text.strip().lower())):
        return Stock(name)
    clauses = _clauses(text)
    state = None if "?" in text or any(c.muddled for c in clauses) else _state(clauses)
    is_open = text.rstrip().endswith((":", "："))  # "In stock:", before a script fills it in
    if state is None or (state == IN and (is_open or any(clause.promises for clause in clauses))):
        return None
    if state == OUT and any(clause.reorders for clause in clauses):
        state = "BackOrder"
    return Stock(state, wording_of([word for clause in clauses for word in clause.unknown]))


def _clauses(text: str) -> list[_Clause]:
    clauses: list[_Clause] = []
    parts = ["", *_BREAK.split(_PLURAL.sub("", _GLUED.sub(" ", text)))]
    for mark, part in zip(parts[::2], parts[1::2], strict=True):
        if tokens := tokens_of(part):
            before = clauses[-1] if clauses else _Clause()
            clause = _clause(tokens, after_ships=before.ships)
            if mark in (":", "：") and before.state in _LACKING and clause.some is not None:
                clause = _Clause(muddled=True)  # "Sold out: no"
            clauses.append(clause)
    return clauses


def _state(clauses: list[_Clause]) -> str | None:
    states = {clause.state for clause in clauses if clause.state}
    counts = {clause.some for clause in clauses} - {None}
    if counts and (states or any(clause.asks for clause in clauses)):
        if False in counts:
            states.discard(IN)
        states |= {IN if count else OUT for count in counts}
    if len(states) > 1 and states.issubset(_LACKING):
        return min(states, key=_LACKING.index)
    return states.pop() if len(states) == 1 else None


def _clause(tokens: list[str], *, after_ships: bool) -> _Clause:
    """One language must explain it: "nu" is "now" in Dutch, and "not" in Romanian."""
    meanings = [_meaning(parse, after_ships) for parse in _best_parses(tokens)]
    senses = {(one.state, one.some) for one in meanings} - {(None, None)}
    if len(senses) > 1:
        return _Clause(muddled=True)
    return max(meanings, key=lambda one: (one.muddled, one.promises, bool(one.state), one.asks))


def _best_parses(tokens: list[str]) -> list[list[tuple[str, str]]]:
    """Those that leave the fewest words unknown, and then change the fewest endings."""
    languages = _languages()
    parses = defaultdict(list)
    for language in [one for one in languages if one.knows_any(tokens)] or languages[:1]:
        parse = list(language.roles(tokens))
        gaps = sum(role == UNKNOWN for role, _ in parse)
        parses[gaps, sum(not language.is_listed(words) for _, words in parse)].append(parse)
    return parses[min(parses)]


def _meaning(parse: list[tuple[str, str]], after_ships: bool) -> _Clause:
    parse = [("number" if words[0].isdecimal() else role, words) for role, words in parse]
    parse = _with_immediate(parse, after_ships)
    parse = _with_not_first(_with_last(_with_heading(parse)))
    roles = [role for role, _ in parse]
    unknown = tuple(words for role, words in parse if role == UNKNOWN)
    ships = "ships" in roles or (after_ships and _STATES.isdisjoint(roles) and "count" not in roles)
    if ships:
        parse = _without_delivery(parse)
        said = [role for role in roles if role != "filler"]
        if "not" in roles or ("ships", IN) in pairwise(said):  # "delivery is available"
            return _Clause(muddled=True)
    clause = _stock_in(parse, ships)
    return clause._replace(ships=ships, unknown=unknown, reorders="reorders" in roles)


def _with_heading(parse: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """In "Quantity in stock", only a count beside the words tells the state."""
    if all(role != "quantity" for role, _ in parse):
        return parse
    return [("count" if role in ("quantity", IN) else role, words) for role, words in parse]


def _with_immediate(parse: list[tuple[str, str]], after_ships: bool) -> list[tuple[str, str]]:
    """It tells the state in "Availability: immediate", and nothing in "Delivery: immediate"."""
    answers = not after_ships and all(role in ("immediate", "count") for role, _ in parse)
    meant = "yes" if answers else "filler"
    return [(meant if role == "immediate" else role, words) for role, words in parse]


def _with_last(parse: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The stock is counted by "last 2 pieces", as it is not by "limited to 2 pieces"."""
    roles = [role for role, _ in parse]
    counts = ("last", "number", "filler") in zip(roles, roles[1:], roles[2:], strict=False)
    last = "count" if counts else "low"
    return [(last if role == "last" else role, words) for role, words in parse]


def _with_not_first(parse: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Some negations may follow what they deny: "stokta yok", "в наличии нет"."""
    said = [one for one in parse if one[0] != "filler"]
    if said and said[-1][0] == "lacks":
        parse = [said[-1], *said[:-1]]
    return [("not" if role == "lacks" else role, words) for role, words in parse]


def _without_delivery(parse: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """In "3 in stock and shipped in 2 days", the 2 and the days say nothing of stock."""
    roles = [role for role, _ in parse]
    stock = [at for at, role in enumerate(roles) if role in _STATES or role == "count"]
    ships = roles.index("ships") if stock else 0
    start = max([ships, *stock])
    if stock and roles[stock[-1]] in _STATES and _TIME_FIRST.match(parse[ships][1]):
        start = stock[-1]
    return parse[:start] + [one for one in parse[start:] if one[0] not in ("time", "number")]


def _stock_in(parse: list[tuple[str, str]], ships: bool) -> _Clause:
    roles = [role for role, _ in parse if role not in ("filler", "ships", "reorders")]
    states = _STATES.intersection(roles)
    if states & {"PreOrder", "BackOrder"}:
        states -= {IN}  # "available to pre-order"
    if "time" in roles or "later" in roles:
        return _Clause(_despite_a_time(states, roles, ships), promises=True)
    numbers = [words for role, words in parse if role == "number"]
    if len(states) > 1 or len(numbers) > 1:
        return _Clause(muddled=True)
    state = min(states, default=None)
    if {OUT: "low", IN: "cross"}.get(state or "") in roles:
        return _Clause(muddled=True)  # "last one sold"
    if "not" in roles:
        return _negated(roles, state)
    return _counted(roles, state, numbers[0] if numbers else None)


def _despite_a_time(states: frozenset[str], roles: list[str], ships: bool) -> str | None:
    """In "back order due in 2 weeks" the goods are to come. In "pre-order soon", the state is."""
    lasting = _STATES - {IN, OUT} if ships else {"BackOrder", "MadeToOrder"}
    return None if "not" in roles else min(states.intersection(lasting), default=None)


def _negated(roles: list[str], state: str | None) -> _Clause:
    if roles == ["not"]:
        return _Clause(some=False)
    at = roles.index("not")
    after = roles[at + 1 :]
    is_plain = state in (IN, None) and "not" not in after and not {"number", "low"} & set(roles)
    # "In stock Not in stock" is two badges.
    if is_plain and IN not in roles[:at] and (IN in after or "count" in after):
        return _Clause(OUT)
    return _Clause(muddled=True)


def _counted(roles: list[str], state: str | None, number: str | None) -> _Clause:
    asks = "count" in roles
    if number is None and "over" in roles:
        return _Clause(muddled=True)
    if number is None:
        has_some = "yes" in roles or ("low" in roles and (asks or roles == ["low"]))
        return _Clause(state, has_some or None, asks)
    if UNKNOWN in roles and not (state or asks):
        return _Clause()  # a number of something else
    if state == OUT or not _COUNT.fullmatch(number):  # "0 sold"
        return _Clause(muddled=True)
    return _Clause(state, any(int(digit) for digit in number if digit.isdecimal()), asks)


@cache
def _languages() -> list[Phrases]:
    tables = load("stock")
    shared = tables.pop("all")
    endings = {name: table.pop("endings", "") for name, table in tables.items()}
    return [Phrases(shared, table, endings=endings[name]) for name, table in tables.items()]
