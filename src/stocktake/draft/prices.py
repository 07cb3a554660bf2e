"""Which of the amounts on a page is the price of its item."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import partial

from turbohtml import Element

from stocktake.draft import anchors, naming, words
from stocktake.draft.amounts import Amount, amounts, locale_for
from stocktake.draft.clues import Clue, Way
from stocktake.draft.identifiers import attribute_ways
from stocktake.draft.page import Page, Part, hints, lineage, spoken

_PENALTY = {Part.RELATED: 3.0, Part.CHROME: 2.5, Part.HIDDEN: 1.2}
_STRUCK = "del, s, strike, [style*=line-through]"
_ATTRIBUTES = ("data-price", "data-product-price", "data-price-amount", "data-item-price")
_NUMBER = r"\d(?:[\d.,'\s]*\d)?"


def visible_prices(page: Page) -> list[Clue]:
    barred = {amount for amount in amounts(page) if _is_never_the_price(page, amount)}
    weighed = _weighed(page, barred)
    clues, first = list(_objections(page, barred, weighed)), True
    for at, (amount, weight) in enumerate(weighed):
        beside = weighed[max(0, at - 3) : at + 4]
        undercut = _is_undercut(amount, weight, beside)
        # A "regular" price is the price, unless a lower one stands beside it.
        if amount.element.closest(_STRUCK) or (undercut and is_former(page, amount)):
            if weight > 2.5 and undercut:
                clues.append(Clue(amount.value, -2.0, "former", tuple))
            weight -= 3
        elif weight > 1.8 and _is_replaced(page, amount, weight, beside):
            weight -= 0.3
        elif first and weight > 1.8 and _follows_heading(page, amount):
            weight, first = weight + 0.8, False
        if weight > 0:
            clues.append(Clue(amount.value, weight, "visible", partial(ways_to, page, amount)))
    return clues


def _is_undercut(amount: Amount, weight: float, beside: list[tuple[Amount, float]]) -> bool:
    return any(
        amount.value / 10 < other.value < amount.value and its > weight - 1.2
        for other, its in beside
        if abs(other.line.at - amount.line.at) < 15
    )


def _is_never_the_price(page: Page, amount: Amount) -> bool:
    """A member's price, a list price or a monthly rate."""
    label, trail = label_of(page, amount), _trail(amount)
    if words.RATE.search(f"{label if label.endswith(':') else _lead(amount)} | {trail}"):
        return True
    if words.LIST_PRICE.search(label) and not _follows_a_higher(page, amount):
        return True
    if any(map(_names_members, (label, trail))):
        return True
    names = [own_names(element) for element in wrappers_of(amount)]
    return any(words.MEMBERS_HINT.search(name) and words.PRICE_HINT.search(name) for name in names)


def _follows_a_higher(page: Page, amount: Amount) -> bool:
    """In "$30 MSRP $24", the label is that of the amount before it."""
    before = (one for one in amounts(page) if 0 <= amount.line.at - one.line.at <= 2)
    return any(one.value > amount.value and not label_of(page, one) for one in before)


def _names_members(label: str) -> bool:
    """As "Club price" and "for members" do, and "Club chair" doesn't."""
    rest, count = words.MEMBERS.subn("", re.sub(words.CURRENCY, "", label))
    is_about_price = words.PRICE_LABEL.search(rest) or len(re.sub(r"\W", "", rest)) <= 4
    return bool(count and is_about_price and not words.NOT_MEMBERS.search(label))


def _trail(amount: Amount) -> str:
    """The few words just after the amount, in its own line or the next within its wrapper."""
    after = amount.line.text.partition(amount.digits)[2]
    if len(re.sub(words.CURRENCY, "", after).strip()) < 2:
        after = spoken(wrappers_of(amount)[:2][-1]).partition(amount.digits)[2]
    clause = re.split(r"[\d(|,]|\b(?:or|oder|ou|o|of)\b", after)[0]
    return "" if words.MONEY.search(after) and not clause.lstrip().startswith("/") else clause[:25]


def _objections(
    page: Page, barred: set[Amount], others: list[tuple[Amount, float]]
) -> Iterator[Clue]:
    """Structured data may give such an amount too. It yields to a plain price beside it."""
    plain = [other for other, weight in others if weight > 2.2 and not page.part(other.element)]
    for amount in barred:
        near = {other.value for other in plain if abs(other.line.at - amount.line.at) < 15}
        if near and amount.value not in near and not page.part(amount.element):
            yield Clue(amount.value, -4.0, "former", tuple)


def in_attributes(page: Page) -> Iterator[Clue]:
    """Prices left for a script to show. A whole number may be in cents, so it is not taken."""
    for element in page.document.select(", ".join(f"[{key}]" for key in _ATTRIBUTES))[:50]:
        for key in _ATTRIBUTES:
            stated = element.attr(key) or ""
            if re.fullmatch(r"\d{1,9}\.\d\d", stated) and not page.part(element):
                ways = partial(attribute_ways, element, key)
                if value := Decimal(stated):
                    yield Clue(value, 1.4 + page.nearness(element), "attribute", ways)


def _weighed(page: Page, barred: set[Amount]) -> list[tuple[Amount, float]]:
    found = [(amount, _weight(page, amount)) for amount in amounts(page) if amount not in barred]
    qualified = {amount for amount, weight in found if weight > 0 and is_qualified(page, amount)}
    plain = [
        amount.line.at
        for amount, weight in found
        if weight > 2.2 and amount not in qualified and not amount.element.closest(_STRUCK)
    ]

    def penalty(amount: Amount) -> float:
        if any(abs(at - amount.line.at) < 30 for at in plain):
            return 3.2
        return 1.6 if page.parsed.graph.of_type("Offer") else 0.6

    return [(a, weight - penalty(a) if a in qualified else weight) for a, weight in found]


def is_qualified(page: Page, amount: Amount) -> bool:
    named = " ".join(map(hints, wrappers_of(amount)))
    label = label_of(page, amount)
    said = f"{'' if label in amount.line.text else label} | {_clause(amount)}"
    # Words after another number, as in "35p per 100 ml", are about that one.
    said += " | " + re.split(r"\d", _said(amount).partition(amount.digits)[2])[0]
    return bool(words.QUALIFIED_HINT.search(named) or words.QUALIFIED.search(said))


def _is_replaced(
    page: Page, amount: Amount, weight: float, beside: list[tuple[Amount, float]]
) -> bool:
    """A lower amount follows at once, and only a style sheet tells that it is the reduced price."""
    return any(
        0 < other.line.at - amount.line.at <= 2
        and amount.value / 3 < other.value < amount.value
        and its > weight - 0.15
        and lineage(other.element, 2)[-1] in lineage(amount.element, 3)
        and not other.element.closest(f"{_STRUCK}, tr, li, option")
        and not label_of(page, other)
        and not is_former(page, other)
        for other, its in beside
    )


def is_reduction(amount: Amount) -> bool:
    return bool(words.SALE_HINT.search(" ".join(map(hints, lineage(amount.element, 1)))))


def is_former(page: Page, amount: Amount) -> bool:
    if words.FORMER.search(label_of(page, amount)) or words.FORMER.search(_lead(amount)):
        return True
    return any(map(words.FORMER_HINT.search, map(own_names, wrappers_of(amount))))


def own_names(element: Element) -> str:
    """Without the classes that tell of what is inside, as `has-old-price` does."""
    return re.sub(
        r"\b(has|with|no|show) \w+( price)?|\blist (item|unstyled|inline)", "", hints(element)
    )


def wrappers_of(amount: Amount) -> list[Element]:
    """The amount's element, and those around it that hold no other amount."""
    found = [amount.element]
    for node in lineage(amount.element, 3)[1:]:
        text = spoken(node)
        if len(text) > 90 or len(words.MONEY.findall(text)) > 1:
            break
        found.append(node)
    return found


def _lead(amount: Amount) -> str:
    """What stands in the amount's line between any earlier amount and its digits."""
    return words.MONEY.split(amount.line.text.partition(amount.digits)[0])[-1]


def label_of(page: Page, amount: Amount) -> str:
    """The words just before the amount."""
    before = _lead(amount)
    if len(re.sub(words.CURRENCY, "", before).strip()) > 2:
        return before
    for line in reversed(page.lines[max(0, amount.line.at - 2) : amount.line.at]):
        if len(line.text) > 40 or re.search(r"\d", line.text) or line.element == page.heading:
            break
        if len(re.sub(words.CURRENCY, "", line.text).strip()) > 1:
            return line.text
    return ""


def _clause(amount: Amount) -> str:
    """What its line says of this amount, rather than of another that stands there too."""
    text = amount.line.text
    if len(words.MONEY.findall(text)) > 1:
        clauses = re.split(r"[(|;]|, | [/-] ", text)
        text = next((clause for clause in clauses if amount.digits in clause), text)
    before, digits, after = text.partition(amount.digits)
    # Words between two amounts lead to the second, unless they are of the kind that trails.
    *earlier, lead = words.MONEY.split(before)
    trail, *later = words.MONEY.split(after)
    lead = "" if earlier and _trails(lead) else lead
    trail = "" if later and not _trails(trail) else trail
    return words.MONEY.sub("", lead + digits + words.PRICE_TERMS.sub("", trail))


def _trails(text: str) -> bool:
    return ":" not in text and bool(text.lstrip().startswith("/") or words.QUALIFIED.search(text))


def _said(amount: Amount) -> str:
    """The words in the element around the amount, unless they may be about another."""
    text = spoken(wrappers_of(amount)[:2][-1])[:200]
    return words.PRICE_TERMS.sub("", text) if len(words.MONEY.findall(text)) < 2 else ""


def _follows_heading(page: Page, amount: Amount) -> bool:
    return page.heading is None or amount.line.at >= page.start(page.heading)


def _weight(page: Page, amount: Amount) -> float:
    element, wrappers = amount.element, wrappers_of(amount)
    own = " ".join(map(hints, wrappers))
    label = label_of(page, amount)
    said, rest = (words.PERCENT_OFF.sub("", text) for text in (_said(amount), _clause(amount)))
    if page.heading in lineage(element, 2) and len(rest) > 12:
        return 3.2 - 2 * bool(words.OTHER_AMOUNT.search(rest))  # as in classified advertisements
    weight = 0.6 * amount.has_currency + 1.8 * page.nearness(element)
    weight += 0.9 * page.nearness_to_buy(element)
    if words.PRICE_HINT.search(own):
        weight += 1.3 + 0.6 * bool(words.CURRENT_HINT.search(own))
    elif any(words.PRICE_HINT.search(hints(node)) for node in lineage(element, 3)):
        weight += 0.7
    weight += 0.5 * bool(words.PRICE_LABEL.search(label))
    weight += 0.5 * (element.closest("h1, h2, h3, ins") is not None)
    weight -= 2.0 * bool(words.OTHER_AMOUNT_HINT.search(own))
    if words.OTHER_AMOUNT.search(rest) or re.search(r"^[-−–+]", amount.line.text):
        weight -= 2.5
    elif words.OTHER_AMOUNT.search(f"{label} {said}"):
        weight -= 1.2
    weight -= min(2.5, max(0, len(rest) - 12) / 25)
    weight -= 1.0 * (element.closest("option, label") is not None)
    link = element.closest("a[href]")
    weight -= 1.2 * bool(link and page.target(link))
    part = page.part(element)
    return weight - sum(penalty for kind, penalty in _PENALTY.items() if kind in part)


def ways_to(page: Page, amount: Amount) -> Iterator[Way]:
    locale = locale_for(page, amount)
    return (replace(way, locale=locale) for way in _ways(page, amount))


def _ways(page: Page, amount: Amount) -> Iterator[Way]:
    element = amount.element
    named = naming.first_selectors(element, words.PRICE_HINT)
    yield from _by_name(amount, named)
    yield from (
        Way(f"{selector}:not({other}, {other} *)")
        for other in _set_apart(page, amount)
        for selector in named[:2]
    )
    label = label_of(page, amount).strip()
    if label and label not in amount.line.text:
        yield from anchors.after_label(label, element)
    elif label and not re.search(r"\d", label):
        yield from anchors.saying(label, element)
    signs = (re.search(words.CURRENCY, spoken(node)) for node in lineage(element, 1))
    sign = next((found[0] for found in signs if found), None)
    ordered = list(anchors.by_order(page, element, words.PRICE_HINT, sign))
    yield from ordered
    yield from _out_of_text(amount, named, ordered)
    yield from (Way(selector, hidden=True) for selector in named[:8])
    # The last of two amounts that nothing but their order tells apart.
    if sign and (quoted := naming.xpath_text(sign)):
        step = f"{naming.tag_of(element)}[contains(., {quoted})][last()]"
        for way in anchors.by_order(page, lineage(element, 1)[-1], words.PRICE_HINT, sign):
            yield replace(way, select=f"{way.select}/{step}")


def _set_apart(page: Page, amount: Amount) -> list[str]:
    """What names a member's price or the like beside the amount, and not the amount itself."""
    near = (other for other in amounts(page) if abs(other.line.at - amount.line.at) < 15)
    around = [
        node for one in near if _is_never_the_price(page, one) for node in lineage(one.element, 2)
    ]
    steps = (step for node in around for step in naming.steps(node))
    return [step for step in dict.fromkeys(steps) if not amount.element.closest(step)][:3]


def _by_name(amount: Amount, named: list[str]) -> Iterator[Way]:
    element = amount.element
    around = [naming.first_selectors(e, words.PRICE_HINT)[:6] for e in wrappers_of(amount)[1:3]]
    if around and not naming.steps(element):
        yield from map(Way, around[0][:2])
    if element.closest("ins") is None:
        yield from map(Way, named)
    yield from (Way(selector) for outer in around for selector in outer)
    # A reduced price sits beside the old one, often under the same class.
    yield from (Way(f"{selector}:not(del, del *, s, s *)") for selector in named[:12])
    yield from (Way(f"xpath:{path}/text()") for path in anchors.by_name(element, words.PRICE_HINT))


def _out_of_text(amount: Amount, named: list[str], ordered: list[Way]) -> Iterator[Way]:
    # The pattern must hold no other number, as that would differ from item to item.
    before = re.split(r"\d", amount.line.text.partition(amount.digits)[0])[-1]
    before = re.escape(before.strip()[-20:])
    pattern = rf"{before}\s*({_NUMBER})" if before else f"({_NUMBER})"
    yield from (Way(selector, pattern) for selector in named[:8])
    yield from (replace(way, pattern=pattern) for way in ordered)
    # Cents in an element of their own, with no separator.
    mark = "," if "," in amount.digits[-3:] else "."
    for way in ordered:
        part = f"({way.select.removeprefix('xpath:')}//text()[translate(., '0123456789', '') != .])"
        whole = f"normalize-space({part}[1])"
        yield replace(way, select=f"xpath:concat({whole}, '{mark}', normalize-space({part}[2]))")
