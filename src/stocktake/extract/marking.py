"""What markup says of a price beyond its text: struck out, a list price, a member's, used."""

import re
from functools import lru_cache
from itertools import islice
from typing import Any, Final

from turbohtml import Element

STRUCK: Final = "(struck out)"
_TAGS = frozenset({"del", "s", "strike"})
_OLD = r"old|was|original|previous|prev|before|list|compare|compare-at|comparison|rrp|msrp|uvp"
_OLD_NAME = re.compile(
    rf"(?:.*-)?(?:(?:{_OLD})-?prices?|prices?(?:-item)?-?(?:{_OLD}))(?:-.*)?"
    r"|was|old|rrp|msrp|compare-at|(?:.*-)?(?:strike(?:through|d)?|struck|crossed|line-through)(?:-.*)?"
)
_DESCRIBES = re.compile(
    r"(?:.*-)?(?:has|no|not|with|without|show|hide|product-list)-.*|.*price-list.*"
)
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])|[-_]+")
_NAMES = re.compile(r"[\w-]+")
_USUAL_NAME = re.compile(r"regular|normal|original|compare|list_|_list|full|base|retail|before")
_LINE_THROUGH = re.compile(r"line-through", re.IGNORECASE)
_DEPTH = 3  # a mark further up is about a part of the page, not about one price
_CURRENT_TYPES = ("", "saleprice", "regularprice")


def is_struck(element: Element) -> bool:
    """Whether its own tag, style or class marks it as an earlier price."""
    if element.tag in _TAGS or element.attr("data-a-strike") == "true":
        return True
    style, classes = element.attr("style"), element.attr("class")
    return bool((style and _LINE_THROUGH.search(style)) or (classes and _names_old(classes)))


def struck_around(element: Element) -> Element | None:
    """The outermost mark on an element or just above it."""
    near = [element, *islice(element.ancestors, _DEPTH)]
    marked = [one for one in near if isinstance(one, Element) and is_struck(one)]
    return marked[-1] if marked else None


def asks_for_old(name: str, selector: str) -> bool:
    """Whether a field's name or its selector says that the earlier price is what it is for."""
    names = _NAMES.findall(re.sub(r":not\([^)]*\)|not\(.*\)", "", selector))
    is_named = _USUAL_NAME.search(name.lower()) or _names_old(f"{name} {name}-price")
    return bool(is_named or _names_old(" ".join(names)) or {*_TAGS, "priceType"} & set(names))


@lru_cache(maxsize=4096)
def _names_old(classes: str) -> bool:
    names = (_HUMPS.sub("-", name).lower() for name in classes.split() if len(name) < 100)
    return any(_OLD_NAME.fullmatch(name) and not _DESCRIBES.fullmatch(name) for name in names)


def terms_of(offer: dict[str, Any]) -> str:
    """What sets a schema.org offer or price specification apart from the price that anyone pays."""
    kind = _name(offer.get("priceType"))
    if kind.lower() not in _CURRENT_TYPES:
        return f"({kind[:40]})"
    if _name(offer.get("businessFunction")) == "LeaseOut":
        return "(LeaseOut)"
    if offer.get("validForMemberTier") or offer.get("billingDuration"):
        return "(validForMemberTier)" if offer.get("validForMemberTier") else "(billingDuration)"
    return ""


def condition_of(offer: dict[str, Any]) -> str:
    """Such as "[UsedCondition]". Nothing for a new item."""
    name = _name(offer.get("itemCondition"))
    return "" if name.lower() in ("", "newcondition", "new") else f"[{name[:40]}]"


def rank_of(offer: dict[str, Any]) -> tuple[bool, bool, bool, bool]:
    """Lowest for one new item, sold to anyone."""
    quantity = offer.get("eligibleQuantity")
    least = quantity.get("minValue") if isinstance(quantity, dict) else None
    return (
        bool(terms_of(offer)),
        bool(condition_of(offer)),
        str(least or 1) not in ("1", "1.0") or "referenceQuantity" in offer,
        _name(offer.get("priceType")) == "RegularPrice",
    )


def _name(term: Any) -> str:
    """Of a schema.org term, which may be an address or a node."""
    term = term.get("@id") if isinstance(term, dict) else term
    return re.split(r"[/#:]", term)[-1].strip() if isinstance(term, str) else ""
