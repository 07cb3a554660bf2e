"""Tells a credential by the name that it goes under, wherever it came from."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from msgspec.structs import replace

from stocktake.model.http import Response

_NAME = re.compile(
    r"(?:(?:api|app|access|auth|client|consumer|licen[cs]e|private|secret|subscription|user)"
    r"[-_.]?key|(?<!page)(?<!page[-_])(?<!next)(?<!next[-_])token|secret|pass(?:word|wd|phrase)"
    r"|(?<![a-z])(?:o?auth|sig|pwd|jwt)|authorization|signature|credentials?"
    r"|sess(?:ion)?[-_]?id|cookie)$",
    re.IGNORECASE,
)
_AMBIGUOUS = re.compile(r"(?:x-)?key|sid|pass|.*session", re.IGNORECASE)
_USER_INFO = re.compile(r"(?<=://)([^/?#\s]*)@")
_PARAMETER = re.compile(r"(?<=[?&;#])([\w.%\[\]-]+)=([^&;#\s]+)")
_MASK = "hidden"
_SHORTEST_TOKEN = 8  # a shorter one may be in a page by chance


def is_credential(name: str, value: str = "") -> bool:
    """A `key` may be an item's, or what a listing is sorted by, so its value has a say."""
    if _AMBIGUOUS.fullmatch(name):
        return not value or "${env." in value or len(value) >= 2 * _SHORTEST_TOKEN
    return _NAME.search(name) is not None


def credentials_in(url: str) -> Iterator[tuple[str, str]]:
    """The names and values in an address's query, and its password."""
    if found := _USER_INFO.search(url):
        yield "password", unquote(found[1].split(":", 1)[-1])
    yield from ((n, unquote(v)) for n, v in _PARAMETER.findall(url) if is_credential(n, v))


def without_credentials(text: str) -> str:
    """Sites and other people's code put tokens in addresses, and don't say which they are."""

    def masked(found: re.Match[str]) -> str:
        name, value = found.groups()
        is_bare = is_credential(name, value) and not value.startswith("${")
        return f"{name}={_MASK}" if is_bare else found[0]

    if "=" not in text and "@" not in text:
        return text
    return _PARAMETER.sub(masked, _USER_INFO.sub("", text))


def without_issued_tokens(reply: Response) -> Response:
    """A token in a reply's address or its cookies is often in its links and scripts, too."""
    url, body, tokens = without_credentials(reply.url), reply.body, list(reply.sessions)
    for name, value in _PARAMETER.findall(reply.url) if url != reply.url else ():
        if is_credential(name, value) and len(value) >= _SHORTEST_TOKEN and value not in url:
            tokens.append(value)
    for token in tokens:
        for spelling in {token, unquote(token)}:
            url = url.replace(spelling, _MASK)
            body = body.replace(spelling.encode(), _MASK.encode())
    return reply if url == reply.url and body is reply.body else replace(reply, url=url, body=body)
