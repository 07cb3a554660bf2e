"""The one price in a text, or a refusal. A wrong amount costs more than an unknown one."""

import re
from collections import defaultdict
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from stocktake.extract.labels import Label, label_of
from stocktake.extract.magnitudes import magnitude
from stocktake.extract.numbers import EXACT, FIGURE, has_minus, plain_digits, read_figure
from stocktake.extract.refusals import Unreadable, shown
from stocktake.extract.vocabulary import wording_of
from stocktake.model.currencies import SIGNS, codes_of, most_exact, same_currency

_LETTER = r"[A-Za-zÀ-žА-яЁ-џΑ-ωẠ-ỹא-תء-ي]"
_SIGNS = "|".join(map(re.escape, sorted(SIGNS, key=len, reverse=True)))
_MARK = rf"[A-Z]{{3}}(?!\$)|(?i:{_SIGNS})|[A-Z]{{3}}"
# A sign made of letters must be a word of its own; `$` and `€` need not.
_BEFORE = re.compile(rf"(?:(?<!{_LETTER})|(?!{_LETTER}))({_MARK})[.:]? ?[-−]?\Z")
_AFTER = re.compile(rf"(?:[.,:][-–—]{{1,2}}|[.,])? ?({_MARK})(?:(?!{_LETTER})|(?<!{_LETTER}))")
_COUNTRY = re.compile(r"\b([A-Z]{1,3}) (?=\$)")  # US $5
_USUAL = re.compile(r"([$€£]) ?([1-9][0-9]{0,2}(?:,[0-9]{3}){0,4}|[0-9]{1,12})(\.[0-9]{2})")
_USUAL_AFTER = re.compile(
    r"([1-9][0-9]{0,2}(?:\.[0-9]{3}){0,4}|[0-9]{1,12}),([0-9]{2}) ?(€|zł|Kč|kr)"
)
_SPACED_DECIMALS = re.compile(r"(?<=\d) ?([.,]) (?=\d\d(?: ?[^\w\s%.,]| ?zł| ?TL)?\Z)")
_SIGN_AS_MARK = re.compile(r"(?<![\d.,€])(\d{1,3}(?:[ .]\d{3})*|\d+) ?€ ?(\d\d)(?![\d.,]| ?[%€])")
_RAISED_CENTS = re.compile(r"(\.\d{3}|\d)[.,]? ?([⁰¹²³⁴-⁹]{2})(?![⁰¹²³⁴-⁹])")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_PERCENT = re.compile(r"[-−–]?\d[\d.,]{0,5} ?%|(?<!\d)(?<!\d )%\d\d?(?![\d.,])")  # Turkish: %18
_PER_WORDS = "per|pro|je|par|por|za|за"
_PER = re.compile(rf"(?:/|\b(?:{_PER_WORDS})) ?\Z", re.IGNORECASE)
_ONE = re.compile(rf"(\A|(?:\A|(?<=[ (]))(?:{_PER_WORDS}) |/ ?)1 ?(?=[^\W\d])", re.IGNORECASE)
_SMALL_CHANGE = re.compile(
    r" ?(?:¢|(?:p|c|ct|cents?|centimes?|centavos?|pence|øre|öre|gr|коп|kuruş|paise|fils)"
    r"\b(?![./]\w))",
    re.IGNORECASE,
)
_MASKED = re.compile(r"(?:\.|[xX?_*#]{2}|\W[xX?_*#])[.,]\Z")
_OPEN_ENDED = re.compile(r"\+(?! ?\w)")
_FREE = re.compile(r"(?:free|gratis|grátis|gratuit|kostenlos|бесплатно|無料)!?", re.IGNORECASE)
_NO_CENTS = re.compile(r",[-–—]")
_DATE = re.compile(r"0\d+|19\d\d|20[0-4]\d")
# Where these are spent, that separator before three digits never marks decimals.
_WHOLE = "JPY KRW VND IDR IRR IRT HUF CLP COP PYG UZS KZT XOF XAF ISK"
_COMMA_GROUPS = frozenset(
    f"{_WHOLE} USD CAD AUD NZD SGD HKD TWD MXN GBP CNY INR PKR LKR NPR THB PHP MYR ILS NGN KES "
    "BDT AED SAR QAR EGP ZAR RUB".split()
)
_DOT_GROUPS = frozenset(f"{_WHOLE} ARS BRL TRY SEK NOK DKK CZK PLN RON MDL RSD MKD".split())
_DOLLARS = SIGNS["$"]
_THOUSANDTHS = frozenset({"KWD", "BHD", "OMR", "JOD"})
_SEVERAL = "has several numbers: narrow `select`, or add a `pattern`"


class Price(NamedTuple):
    amount: Decimal
    currency: str | None  # the code or sign beside it
    wording: str = ""  # the words beside it that were not understood


class _Amount(NamedTuple):
    value: Decimal
    mark: str | None
    label: Label  # the words between it and the amount before


def read_price(
    text: str,
    decimal_mark: str | None = None,
    currency: str | None = None,
    locale: str | None = None,
    *,
    wants_old: bool = False,
) -> Price:
    """Raises a ValueError that says why not.

    `currency` is what to assume if the text has none, and `locale` has the words for millions.
    With `wants_old` an earlier price is what is looked for, so "was" is understood.
    """
    if decimal_mark != "," and (usual := _USUAL.fullmatch(text)):
        return Price(Decimal(usual[2].replace(",", "") + usual[3]), usual[1])
    if decimal_mark != "." and (usual := _USUAL_AFTER.fullmatch(text)):
        return Price(Decimal(f"{usual[1].replace('.', '')}.{usual[2]}"), usual[3])
    text = " ".join(text.split())
    if _FREE.fullmatch(text):
        return Price(Decimal(0), None)
    try:
        amounts, tail = _amounts(_plain(text, decimal_mark), decimal_mark, currency, locale)
        return _price(amounts, tail, wants_old)
    except _Doubt as doubt:
        raise Unreadable(f"{shown(text)} {doubt}") from None


def currency_in(text: str) -> str | None:
    """The one currency that stands beside the numbers of a text."""
    marks = {
        _marked(text[max(figure.start() - 12, 0) : figure.start()], text[figure.end() :][:16])[0]
        for figure in FIGURE.finditer(text[:2_000])
    } - {None}
    return marks.pop() if len(marks) == 1 else None


class _Doubt(Exception):
    """What is wrong with the text, to be said after it."""


def _plain(text: str, decimal_mark: str | None) -> str:
    """With each amount as one figure, and no figure left in a percentage."""
    text = _ONE.sub(_without_one, plain_digits(text))
    if not text.isascii():
        text = _SIGN_AS_MARK.sub(rf"\1{decimal_mark or ','}\2 €", text)
        text = _RAISED_CENTS.sub(
            lambda m: (
                m[1] + ("," if "." in m[1] else decimal_mark or ".") + m[2].translate(_RAISED)
            ),
            text,
        )
    return _SPACED_DECIMALS.sub(r"\1", _PERCENT.sub(" %", text) if "%" in text else text)


def _without_one(one: re.Match[str]) -> str:
    """The 1 of "$5 per 1 pc" counts the item, if a currency shows which number is the amount."""
    unit = FIGURE.split(one.string[one.end() :], maxsplit=1)[0]
    return one[1] if label_of(unit, last=True).counts and currency_in(one.string) else one[0]


def _amounts(
    text: str, decimal_mark: str | None, assumed: str | None, locale: str | None
) -> tuple[list[_Amount], Label]:
    """Each amount, and the words after the last."""
    figures = list(FIGURE.finditer(text))
    # The 100 of "€5 / 100 g" is a word.
    figures[1:] = [
        figure
        for figure in figures[1:]
        if not _PER.search(text, 0, figure.start()) or _marked("", text[figure.end() :])[0]
    ]
    if not figures:
        raise _Doubt("has no price")
    amounts = []
    lead = text[: figures[0].start()]
    for figure, following in zip(figures, [*figures[1:], None], strict=True):
        after = text[figure.end() : following.start() if following else None]
        scaled = None if _marked("", after)[0] else magnitude(lead, after, locale)
        factor, after = scaled or (1, after)
        is_negative = has_minus(lead)
        mark, lead, rest = _marked(lead, after, is_last=following is None)
        _check(figure[0], lead, after, rest, mark)
        value = _value(figure[0], decimal_mark, mark, assumed, after)
        value = EXACT.multiply(value, factor)
        is_negative = is_negative or has_minus(lead)
        amounts.append(_Amount(-value if is_negative else value, mark, label_of(lead, last=False)))
        lead = rest
    return amounts, label_of(lead, last=True)


@lru_cache(maxsize=4096)
def _marked(before: str, after: str, *, is_last: bool = True) -> tuple[str | None, str, str]:
    """The currency beside a figure, and what is left on either side."""
    mark = None
    if (found := _BEFORE.search(before, max(len(before) - 12, 0))) and codes_of(found[1]):
        mark, lead = found[1], before[: found.start()]
        country = _COUNTRY.search(before)
        if country and (codes := codes_of(f"{country[1]}$") or codes_of(country[1])) & _DOLLARS:
            mark, lead = min(codes), lead.replace(country[0], "")
        before = f"{lead} -" if before.endswith(("-", "−")) else lead
    if (found := _AFTER.match(after)) and codes_of(found[1]):
        # The second sign of "$5 $7" belongs to the 7.
        is_next_ones = mark and not is_last and not after[found.end() :].strip(" .")
        if not is_next_ones and (mark is None or same_currency(mark, found[1])):
            mark, after = most_exact(mark, found[1]), after[found.end() :]
    return mark, before, after


def _check(figure: str, lead: str, after: str, rest: str, mark: str | None) -> None:
    """Refuse a figure that is no amount, whatever the other items say."""
    is_cents = _SMALL_CHANGE.match(after) and mark is None
    if is_cents or after[:1].isnumeric() or _MASKED.search(lead):
        raise _Doubt("is not written out in whole units")
    if _OPEN_ENDED.match(rest):
        raise _Doubt("is a lower bound, not a price")
    if (lead, rest) == ("(", ")"):
        raise _Doubt("may be an accountant's negative")
    if mark is None and figure.isdecimal():
        tail = label_of(rest, last=True)
        unknown = label_of(lead, last=False).unknown + tail.unknown
        is_joined = lead.endswith(("-", "/")) or rest.startswith("-")
        if tail.counts or (unknown and (len(unknown) > 2 or is_joined or _DATE.fullmatch(figure))):
            raise _Doubt("has a number and no currency: add a `pattern` if that is its price")


def _value(
    figure: str, decimal_mark: str | None, mark: str | None, assumed: str | None, after: str
) -> Decimal:
    """A currency may settle whether three digits are thousands."""
    fits = mark is None or same_currency(mark, assumed or mark)
    codes = codes_of((most_exact(mark, assumed) if fits else mark) or "")
    groups = ""
    if codes & _COMMA_GROUPS or (mark == "€" and "€" not in after[:2]):
        groups += ","
    # With no sign it may be a program's 199.000, in any currency.
    if (mark and codes <= _DOT_GROUPS) or _NO_CENTS.match(after):
        groups += "."
    if codes and codes <= _THOUSANDTHS and "," not in figure:
        decimal_mark = decimal_mark or "."
    return read_figure(figure, decimal_mark, groups=groups)


def _price(amounts: list[_Amount], tail: Label, wants_old: bool) -> Price:
    labels = [*(amount.label for amount in amounts), tail]
    mark = _one_currency([one.mark for one in amounts] + [m for one in labels for m in one.marks])
    if len({amount.value for amount in amounts}) > 1:
        if wants_old:
            raise _Doubt(_SEVERAL)
        return Price(_current(amounts, labels), mark)
    if any(label.role == "saving" for label in labels):
        raise _Doubt("is a saving, not a price")
    unknown = [word for one in labels for word in one.unknown + (() if wants_old else one.old)]
    return Price(amounts[0].value, mark, wording_of(unknown) if unknown else "")


def _one_currency(marks: list[str | None]) -> str | None:
    mark = None
    for other in marks:
        if mark and other and not same_currency(mark, other):
            raise _Doubt(f"is in {mark} and in {other}: narrow `select`, or add a `pattern`")
        mark = most_exact(mark, other)
    return mark


def _current(amounts: list[_Amount], labels: list[Label]) -> Decimal:
    """The price to pay, where the words say that each other amount is something else."""
    roles: defaultdict[Decimal, set[str | None]] = defaultdict(set)
    for amount, after in zip(amounts, labels[1:], strict=True):
        if not after.is_rate and amount.label.role != "saving":
            roles[amount.value].add(amount.label.role)
    current = [value for value, said in roles.items() if "current" in said] or [
        value for value, said in roles.items() if said == {None}
    ]
    is_understood = not labels[-1].role and all(one.is_rate or not one.unknown for one in labels)
    if is_understood and len(current) == 1 and 0 < current[0] == min(roles):
        return current[0]
    raise _Doubt(_SEVERAL)
