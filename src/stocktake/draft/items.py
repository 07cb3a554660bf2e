"""Drafts `[item]` and `[fields]` from a sample of item pages."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from stocktake.draft import details, identifiers, prices, scripts
from stocktake.draft.amounts import amounts
from stocktake.draft.choose import Choice, choose
from stocktake.draft.clues import Clue, Way, weigh
from stocktake.draft.examples import sightings
from stocktake.draft.markup import FIELDS, declared
from stocktake.draft.outline import Outline
from stocktake.draft.page import Page
from stocktake.draft.trial import definition, read_field, read_items, value_of
from stocktake.draft.variants import VariantList, find_variants, table_for
from stocktake.model.errors import UsageError
from stocktake.model.observation import Value

_ENOUGH_FOR_PRICE = 2.2
_CURRENCY_COOKIE = Way("header:cookie", r"(?i)currency=(\w+)")


def _prices(page: Page) -> list[Clue]:
    # The low end of a range is no price, but it vouches for a price that the page shows alone.
    lows = [Clue(low.value, 1.5, "address", tuple) for low in declared(page, "low_price")]
    clues = [
        *lows,
        *declared(page, "price"),
        *prices.visible_prices(page),
        *scripts.scripted(page, "price"),
    ]
    if all(weight < _ENOUGH_FOR_PRICE for _, weight in weigh(clues)):
        clues += prices.in_attributes(page)
        clues += _for_being_alone(page, clues)
    return clues


def _for_being_alone(page: Page, clues: list[Clue]) -> list[Clue]:
    """A page that sells something has a price, so a weak candidate with no rival is it."""
    (best, weight), (_, rival) = [*weigh(clues), (0, 0.0), (0, 0.0)][:2]
    sells = bool(page.buy_buttons) or page.parsed.declares_product or "/product/" in page.url
    is_shown = any(clue.value == best and clue.kind == "visible" for clue in clues)
    is_alone = sells and is_shown and weight - rival >= 0.9
    return [Clue(best, 1.0, "address", tuple)] if is_alone else []


def _codes(page: Page) -> list[Clue]:
    clues = [*declared(page, "sku"), *identifiers.shown_codes(page), *scripts.scripted(page, "sku")]
    return clues + identifiers.shown_plainly(page, clues) + identifiers.in_address(page, clues)


def _detail(field: str, shown: Callable[[Page], Iterable[Clue]], page: Page) -> list[Clue]:
    return [*declared(page, field), *shown(page), *scripts.detailed(page, field)]


# Each field's clues, and the weight of evidence below which it is reported as not found.
_FINDERS: dict[str, tuple[Callable[[Page], list[Clue]], float]] = {
    "sku": (_codes, 1.65),
    "title": (lambda page: [*declared(page, "title"), *details.titles(page)], 0.9),
    "price": (_prices, _ENOUGH_FOR_PRICE),
    "currency": (partial(_detail, "currency", lambda page: ()), 1.5),
    "availability": (partial(_detail, "availability", details.stock), 1.9),
    "category": (lambda page: [*declared(page, "category"), *details.categories(page)], 2),
    "brand": (partial(_detail, "brand", details.brands), 2),
    "gtin": (partial(_detail, "gtin", identifiers.shown_gtins), 2),
}
_OF_A_VARIANT = {"id", "sku", "variant", "price", "sale_price", "availability", "gtin"}
_EXPECTED = ("sku", "title", "price", "availability")


@lru_cache(maxsize=32)
def is_item(page: Page) -> bool:
    """Whether the page is one item's: it has a price, or a code, that is its own."""
    found = _prices(page), _codes(page)
    strength = max(weight for clues in found for _, weight in [*weigh(clues), (0, 0.0)])
    if page.meta("og:type").startswith("product") and not page.meta("og:type").endswith("group"):
        return strength >= 1.2
    # On a listing the likeliest price is the first row's, and others are nearly as likely.
    rivals = [weight for _, weight in weigh(found[0])[:4]]
    crowded = len(rivals) == 4 and rivals[3] > max(2, 0.6 * rivals[0])
    return strength >= 3.2 and not (crowded and len(page.buy_buttons) > 2)


def draft_fields(outline: Outline, pages: Sequence[Page], examples: Mapping[str, str]) -> None:
    choices = _choose_all(outline, pages, examples)
    # An example is a value of the page, and a variant's own may be another.
    lists = [] if examples.keys() & _OF_A_VARIANT else list(find_variants(pages))
    if len(pages) == 1 and lists and not any(found.prices_differ for found in lists):
        # One page doesn't show that its sizes' codes would tell them from other products'.
        outline.notes.append("The page has variants at one price. To draft them, give the site.")
        lists = []
    if not any(_draft_variants(outline, pages, choices, found) for found in lists):
        for name, choice in choices.items():
            _add_field(outline, name, choice)
        _set_key(outline, choices)
    if "category" in choices:
        outline.item["segment"] = "category"
    else:
        outline.notes.append("No category was found, so coverage is not broken down by segment.")
    outline.notes += [
        f"No {name} was found. If the page shows one, pass it: --example {name}=VALUE."
        for name in _EXPECTED
        if name not in outline.fields
    ]
    outline.values = _shown_item(outline, pages, choices)


def _choose_all(
    outline: Outline, pages: Sequence[Page], examples: Mapping[str, str]
) -> dict[str, Choice]:
    choices: dict[str, Choice | None] = {}
    for name in {**_FINDERS, **examples}:
        if name in examples:
            choices[name] = _by_example(name, examples[name], pages)
        else:
            choices[name] = _find(outline, name, pages)
        if name == "price":
            choices |= _beside_price(choices[name], pages)
    choices["currency"] = choices["currency"] or _currency_of(choices["price"], pages)
    code, gtin = choices["sku"], choices["gtin"]
    if code and gtin and "sku" not in examples and _is_only_a_gtin(code, gtin):
        del choices["sku"]
    return {name: choice for name, choice in choices.items() if choice}


def _is_only_a_gtin(code: Choice, gtin: Choice) -> bool:
    """A barcode that some items lack can be no key, and is in its own field already."""
    as_gtins = tuple(value and value_of("gtin", str(value)) for value in code.values)
    return None in code.values and as_gtins == gtin.values


def _beside_price(price: Choice | None, pages: Sequence[Page]) -> dict[str, Choice | None]:
    if price and (reduced := _reduced(price, pages)):
        return {"sale_price": reduced}
    if price and None not in price.values:
        return {}
    lows = [declared(page, "low_price") for page in pages]
    return {"low_price": choose("low_price", pages, lows, 1.5)}


def _shown_item(
    outline: Outline, pages: Sequence[Page], choices: dict[str, Choice]
) -> dict[str, Value]:
    """The item of the fullest page or, of its variants, the one that it shows."""
    shown = [{name: one.values[at] for name, one in choices.items()} for at in range(len(pages))]
    at = min(range(len(pages)), key=lambda at: list(shown[at].values()).count(None))
    return max(
        read_items(pages[at].response, outline),
        key=lambda item: [item.get(name) == shown[at].get(name) for name in ("price", "sku")],
        default={},
    )


def _draft_variants(
    outline: Outline, pages: Sequence[Page], choices: dict[str, Choice], found: VariantList
) -> bool:
    """Drafts an item for each variant, if the same fields also read the products with none."""
    simple = [page for page in pages if page not in found.pages]
    trial = Outline(outline.url, item={"key": found.key, "variants": found.select})
    for name in dict.fromkeys([found.key, *_FINDERS, "variant", *choices]):
        own, choice = found.fields.get(name, ()), choices.get(name)
        if name in _OF_A_VARIANT:
            plain = () if found.in_cents and name == "price" else _plain_ways(name, simple or pages)
            _add_variant_field(trial, name, own, plain, found)
        elif choice:
            _add_field(trial, name, choice)
            trial.fields[name]["from"] = "parent"
        elif own:
            _add_variant_field(trial, name, own, (), found)
    trial.fields.pop("low_price", None)
    if not _reads_every_page(trial, pages, choices.get("price")):
        return False
    outline.item, outline.fields = trial.item, trial.fields
    outline.notes += trial.notes
    outline.comments |= trial.comments
    outline.comments["item.variants"] = (
        "Each is an item. A product with none is one too, read by the selectors after `html >>`."
    )
    return True


def _plain_ways(name: str, pages: Sequence[Page]) -> tuple[Way, ...]:
    """For a product with no variants. A pattern would apply to the variants' selectors too."""
    if name == "id":
        return (Way("link[rel=canonical]::attr(href)"),)
    if name not in _FINDERS:
        return ()
    find, enough = _FINDERS[name]
    clues = [[replace(c, ways=partial(_unpatterned, c)) for c in find(page)] for page in pages]
    choice = choose(name, pages, clues, enough, confirm=name == "price")
    return choice.ways if choice else ()


def _unpatterned(clue: Clue) -> Iterator[Way]:
    return (way for way in clue.ways() if not way.pattern)


def _add_variant_field(
    outline: Outline, name: str, own: tuple[str, ...], plain: tuple[Way, ...], found: VariantList
) -> None:
    # Inside a variant `html` matches nothing, so no variant takes the whole product's value.
    select = (*own, *(f"html >> {way.select}" for way in plain))
    if not select:
        return
    table = (definition(name, *plain) if plain else {}) | table_for(name, select)
    if name == "price" and found.in_cents:
        table["scale"] = 0.01
    if name not in (found.key, "price") and not (name == "availability" and own):
        table["required"] = False
    outline.fields[name] = table | ({"absent_when": "html"} if name == "variant" else {})


def _reads_every_page(outline: Outline, pages: Sequence[Page], price: Choice | None) -> bool:
    """Each page gives items with keys of their own, and loses no price that it shows."""
    read = [read_items(page.response, outline) for page in pages]
    keys = [item.get(outline.item["key"]) for items in read for item in items]
    shown = zip(price.values, read, strict=True) if price else ()
    kept = (
        value is None or value in [item.get("price") for item in items] for value, items in shown
    )
    return all(read) and len(set(keys)) == len(keys) and all(kept)


def _find(outline: Outline, name: str, pages: Sequence[Page]) -> Choice | None:
    find, enough = _FINDERS[name]
    clues = [find(page) for page in pages]
    if name in ("sku", "gtin"):
        return choose(name, pages, clues, enough, lambda codes: len(set(codes)) == len(codes))
    must_vary = name in ("category", "title") and len(pages) > 2
    if must_vary and (varied := choose(name, pages, clues, enough, lambda v: len(set(v)) > 1)):
        return varied
    choice = choose(name, pages, clues, enough, confirm=name in ("price", "availability"))
    if name == "price" and choice:
        for of_page, shown in zip(clues, choice.values, strict=True):
            stated = [clue.value for clue in of_page if clue.kind == "markup"]
            if stated and shown is not None and shown not in stated:
                outline.notes.append(
                    f"A page's structured data gives a price of {stated[0]} where it shows "
                    f"{shown}, so that data is not used."
                )
                break
    return choice


def _by_example(name: str, text: str, pages: Sequence[Page]) -> Choice:
    wanted = value_of(name, text)
    if wanted is None:
        raise UsageError(f"--example {name}: {text!r} can't be read as a {name}.")
    for page in pages:
        clues = list(sightings(page, name, wanted))
        if name in FIELDS:
            clues += [clue for clue in declared(page, name) if clue.value == wanted]
        if choice := choose(name, [page], [clues], 0, confirm=name == "price"):
            table = definition(name, *choice.ways)
            values = tuple(read_field(each, name, table) for each in pages)
            return Choice(choice.ways, values, choice.confirmed)
    where = pages[0].url if len(pages) == 1 else f"any of the {len(pages)} item pages read"
    raise UsageError(
        f"--example {name}: no selector reads {text!r} on {where}. Give the address of the item "
        "that shows it, and the value as it is written there. If a script puts it there, "
        "add --browser."
    )


def _currency_of(price: Choice | None, pages: Sequence[Page]) -> Choice | None:
    """The sign or code that is written with the price or, for a `$`, that a cookie names."""
    beside = [Way(way.select, by_order=way.by_order) for way in price.ways] if price else []
    for way in [*beside, _CURRENCY_COOKIE]:
        values = tuple(read_field(page, "currency", definition("currency", way)) for page in pages)
        if any(values):
            return Choice((way,), values)
    return None


def _reduced(price: Choice, pages: Sequence[Page]) -> Choice | None:
    """A lower price that some pages show beside the one that all have."""
    clues = [
        [
            Clue(amount.value, 3, "visible", partial(prices.ways_to, page, amount))
            for amount in amounts(page)
            if prices.is_reduction(amount) and not page.part(amount.element)
            if not isinstance(usual, str | list | None) and usual / 2 < amount.value < usual
        ]
        for page, usual in zip(pages, price.values, strict=True)
    ]
    choice = choose("sale_price", pages, clues, 3)
    return choice if choice and not choice.ways[0].by_order else None


def _add_field(outline: Outline, name: str, choice: Choice) -> None:
    ways = list(choice.ways)
    # A product with a range of prices has no price specification, and the sample may have had none.
    if ways[0].select.endswith(".priceSpecification.priceCurrency"):
        ways.append(Way(ways[0].select.replace(".priceSpecification", "")))
    table = outline.fields[name] = definition(name, *dict.fromkeys(ways))
    missing, said = choice.values.count(None), []
    if name == "sale_price":
        table |= {"required": False, "absent_when": _first(outline.fields["price"]["select"])}
    elif name in ("brand", "gtin") or (missing and name != "sku"):
        table["required"] = False
    if missing and name != "sale_price":
        said.append(f"{missing} of the {len(choice.values)} pages read did not have it.")
    if choice.confirmed:
        said.append("The second selector checks the first.")
    elif name == "price":
        said.append("No second source was found to check it against.")
    if choice.ways[0].by_order:
        said.append("The page gives it no name of its own, so check it after a redesign.")
    if "locale" in table:
        outline.notes.append(f"The separators in `{name}` are read as in {table['locale']}.")
    outline.comments[f"fields.{name}"] = " ".join(said)


def _first(select: str | list[str]) -> str:
    return select if isinstance(select, str) else select[0]


def _set_key(outline: Outline, choices: dict[str, Choice]) -> None:
    codes = choices["sku"].values if "sku" in choices else (None,)
    if None not in codes and len(set(codes)) == len(codes):
        outline.item["key"] = "sku"
        return
    if "sku" in choices:
        outline.fields["sku"]["required"] = False
    outline.notes.append(
        "The key is the page's address, so an item that moves will look like a new one."
    )
