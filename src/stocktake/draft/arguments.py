"""Tells a web address from a file's name, which must never be looked up as a host."""

import os
import re
from urllib.parse import urldefrag, urlsplit

from stocktake.model.errors import UsageError

# Without its scheme, a host needs an ending that speaks for it.
_HOST = re.compile(
    r"(?:localhost|[\d.]{7,}|\[[\da-f:]+\]|www(?:\.[\w-]+){2,}|(?:[\w-]+\.)+"
    r"(?:com|net|org|shop|store|online|biz|info|example|test|(?!db|gz|jl|js|md|py|sh|xz)[a-z]{2})"
    r")(?::\d+)?(?:[/?#].*)?",
    re.IGNORECASE,
)


def is_list(given: str) -> bool:
    return os.path.isfile(given) and not given.lower().endswith((".html", ".htm", ".toml", ".xml"))


def web_address(given: str) -> str:
    url = given.strip()
    if os.path.exists(given):
        raise UsageError(
            f"{given} is a file or a folder. Give a web address, and a saved copy of it with "
            "--page FILE, or a file that lists addresses."
        )
    if "://" not in url and not _HOST.fullmatch(url):
        raise UsageError(
            f"There is no file {url!r}. Give a web address in full, such as https://shop.example."
        )
    url = url if "://" in url else f"https://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or not re.search(r"\w", parts.netloc):
        raise UsageError("Give a web address, such as https://shop.example.")
    if parts.username or "${" in url:
        raise UsageError(
            "Keep credentials out of the address, since it is written to the file. "
            "Pass a header: --header 'Authorization: Basic ${env.SHOP_LOGIN}'."
        )
    return urldefrag(parts._replace(path=parts.path or "/").geturl()).url
