"""Currency codes, and the signs that stand for them."""

from functools import cache, lru_cache

_DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP BRL UYU DOP JMD TTD BBD BSD BZD FJD NAD XCD"
_CODES_AND_SIGNS = {
    _DOLLARS: "$ ＄ dollar dollars",
    "USD": "US$ U$S U$ $US U$D USD$",
    "CAD": "C$ CA$ CAD$ CDN$ Can$ $CA CDN",
    "AUD": "A$ AU$ AUD$",
    "NZD": "NZ$",
    "SGD": "S$ SG$",
    "HKD": "HK$",
    "TWD": "NT$",
    "MXN": "MX$ Mex$",
    "BRL": "R$ reais",
    "EUR": "€ euro euros eur euroa euró евро ευρώ يورو",
    "GBP EGP": "£ ￡ ₤",
    "JPY CNY": "¥ ￥",
    "JPY": "円 JP¥ yen",
    "CNY": "CN¥ RMB yuan",
    "CNY TWD": "元",
    "KRW": "₩ ￦ 원",
    "INR": "₹ र रु रुपये",
    "INR PKR LKR NPR MUR": "Rs ₨ rupees",
    "RUB": "₽",
    "RUB BYN": "руб рублей рубля рубль р",
    "UAH": "₴ грн гривень",
    "KZT": "₸ тг тенге",
    "BGN": "лв лева",
    "PLN": "zł zl złotych",
    "CZK": "Kč Kc korun",
    "HUF": "Ft forint",
    "RON MDL": "lei",
    "SEK NOK DKK ISK": "kr kronor kroner",
    "CHF": "Fr SFr Franken ₣",
    "TRY": "₺ TL",
    "ILS": '₪ ש"ח ש״ח NIS',
    "THB": "฿ บาท",
    "VND": "₫ đ VNĐ đồng",
    "IDR": "Rp rupiah",
    "MYR": "RM",
    "PHP": "₱",
    "NGN": "₦",
    "ZAR": "R",
    "PEN": "S/",
    "GEL": "₾",
    "AZN": "₼",
    "BDT": "৳ Tk",
    "CRC": "₡",
    "SAR": "ر.س SR",
    "AED": "د.إ",
    "EGP": "ج.م E£ جنيه L.E",
    "KWD": "د.ك KD",
    "BHD": "د.ب BD",
    "QAR": "ر.ق QR",
    "OMR": "ر.ع",
    "JOD": "د.أ JD",
    "TND": "د.ت DT",
    "DZD": "د.ج دج",
    "MAD": "د.م",
    "AED MAD": "درهم DH Dhs dirham dirhams",
    "MXN ARS CLP COP UYU DOP PHP": "peso pesos",
    "DOP": "RD$",
    "COP": "COL$",
    "UYU": "$U",
    "PYG": "₲ Gs",
    "BOB VES": "Bs",
    "RSD": "din dinara дин",
    "MKD": "ден",
    "BAM": "KM",
    "HRK": "kn",
    "ALL": "Lek Lekë",
    "AMD": "֏ դր",
    "UZS": "сум soʻm so'm",
    "KGS": "сом",
    "MNT": "₮",
    "KHR": "៛",
    "LAK": "₭",
    "KES": "KSh",
    "TZS": "TSh",
    "UGX": "USh",
    "GHS": "GH₵ ₵ GH¢",
    "XOF XAF": "CFA FCFA",
    "AFN": "؋",
    "AWG ANG": "ƒ",
    "BYN ETB": "Br",
    "BYN": "б.р",
    "BIF": "FBu",
    "BZD": "BZ$",
    "CUC": "CUC$",
    "DJF": "Fdj",
    "ERN": "Nfk",
    "GNF": "FG",
    "JMD": "J$",
    "LYD LRD": "LD",
    "MOP": "MOP$",
    "MVR": "Rf",
    "MWK": "MK",
    "PAB": "B/",
    "TJS": "ЅМ ЅM",
    "TOP": "T$",
    "TTD": "TT$",
    "VUV": "VT",
    "ZMW": "ZK",
    "ZWL": "Z$",
    "IRT": "تومان تومن toman",  # ten rials. It has no ISO code, and shops use this one
    "SAR IRR QAR OMR YER": "ريال ریال ﷼",
}
SIGNS = {
    sign.casefold(): frozenset(codes.split())
    for codes, signs in _CODES_AND_SIGNS.items()
    for sign in signs.split()
}
_USUAL_CODES = frozenset().union(*SIGNS.values())
_WORDS = {"ALL", "TRY", "PEN", "CAD", "MAD", "BOB", "COP", "GEL", "KGS"}  # unless in capitals
_UNITS = {"ft", "km", "Km", "Mk", "mk"}


@lru_cache(maxsize=512)
def codes_of(mark: str) -> frozenset[str]:
    """The ISO 4217 codes that a code or a sign can mean. Empty for any other text."""
    is_code = len(mark) == 3 and mark.isascii() and mark.isupper() and mark.isalpha()
    if is_code and (mark in _USUAL_CODES or mark in _all_codes()):
        return frozenset({mark})
    if mark.upper() in _USUAL_CODES - _WORDS:
        return frozenset({mark.upper()})
    return frozenset() if mark in _UNITS else SIGNS.get(mark.casefold().rstrip("."), frozenset())


@lru_cache(maxsize=512)
def currency_code(mark: str) -> str | None:
    """The one code that a code or a sign means. `$` could mean many, and so gives None."""
    if mark in ("£", "￡"):
        return "GBP"  # other pounds are written with a letter
    codes = codes_of(mark) or codes_of(mark.upper())
    return next(iter(codes)) if len(codes) == 1 else None


def currency_shown(mark: str | None, declared: str | None) -> str | None:
    """The ISO code, unless a sign such as $ stands for several and nothing says which."""
    mark = mark or declared
    if not mark or (mark.isascii() and mark.isupper() and mark.isalpha() and len(mark) == 3):
        return mark
    return currency_code(mark) or currency_code(declared or "") or mark


def same_currency(one: str, other: str) -> bool:
    """Whether two codes or signs can mean the same currency, as `$` and `USD` can."""
    return one == other or not codes_of(one).isdisjoint(codes_of(other))


def most_exact(one: str | None, other: str | None) -> str | None:
    """Of two marks that can mean the same currency."""
    return other if other and (not one or len(codes_of(other)) < len(codes_of(one))) else one


@cache
def _all_codes() -> frozenset[str]:
    from babel.numbers import list_currencies

    return frozenset(list_currencies()) - {"XXX", "XTS"}
