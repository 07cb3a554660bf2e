"""Fills in `${env.NAME}`, and takes the source's secrets out of whatever is stored or shown."""

import base64
import html
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote, quote_plus

import msgspec

from stocktake.model.errors import SourceError
from stocktake.model.http import Response
from stocktake.source.catalog import Source
from stocktake.source.credentials import (
    credentials_in,
    is_credential,
    without_credentials,
    without_issued_tokens,
)
from stocktake.source.table import Mistake, Table

_VARIABLE = re.compile(r"\$\{env\.([^{}]*)\}")
# What is never sent to the site can't come back in its text, where a likeness is chance.
_SENT = ("http", "login", "routes", "probe")
_TABLES = (*_SENT, "alerts", "archive")
_ADDRESS_KEYS = (".url", ".sitemap", ".proxy")
# A shorter value, such as "us" or "1", is all over ordinary text. It is hidden only in a query.
_DISTINCTIVE_LENGTH = 6
# An item's text may have a shorter one by chance: a password that is also a brand.
_UNMISTAKABLE_LENGTH = 12
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{20,}", re.ASCII)
_SCHEME = re.compile(r"[A-Za-z][\w-]* +(\S+)")  # as in "Bearer TOKEN"
_PAIR = re.compile(r"([\w.-]+)=\"?([^;,\s\"]+)")  # of a cookie, or of OAuth's header
# A stand-in names the spelling that it replaced, so that `reveal` gives back the same text.
_SPELLINGS: dict[str, Callable[[str], str]] = {
    "": str,
    "|url": lambda value: quote(value, safe=""),
    "|form": quote_plus,
    "|path": quote,
    "|query": lambda value: quote(value, safe="!$'()*,/:?@"),
    "|lower": lambda value: re.sub("%..", lambda code: code[0].lower(), quote(value, safe="")),
    "|twice": lambda value: quote(quote(value, safe=""), safe=""),  # as in ?return_to=ADDRESS
    "|json": lambda value: json.dumps(value)[1:-1],
    "|utf8": lambda value: json.dumps(value, ensure_ascii=False)[1:-1],
    "|slashed": lambda value: json.dumps(value)[1:-1].replace("/", "\\/"),
    "|html": html.escape,
}


class _Secret(NamedTuple):
    name: str  # in its stand-in
    value: str
    is_credential: bool  # not so a country, a host or a shop's number from the environment


class Secrets:
    def __init__(
        self, source: Source, environ: Mapping[str, str] = os.environ, of: Iterable[str] = _SENT
    ) -> None:
        """`of` names the tables whose secrets are hidden."""
        self._source, self._environ = source, environ
        hidden: dict[str, str] = {}
        revealed: dict[str, str] = {}
        in_items: dict[str, str] = {}
        for key, secret in self._secrets(of):
            for suffix, spell in _SPELLINGS.items():
                spelling, stand_in = spell(secret.value), f"${{{secret.name}{suffix}}}"
                if secret.is_credential:
                    is_anywhere = len(secret.value) >= _UNMISTAKABLE_LENGTH
                    before = "" if is_anywhere and not spelling.isdecimal() else "="
                    in_items.setdefault(before + spelling, before + stand_in)
                if len(secret.value) < _DISTINCTIVE_LENGTH:
                    spelling, stand_in = f"={spelling}", f"={stand_in}"
                hidden.setdefault(spelling, stand_in)
                # A site can write a stand-in into a link. That must not earn it a secret
                # which was meant for someone else.
                if not key.startswith("http.proxy"):
                    revealed[stand_in] = spelling
        self._hider, self._revealer = _Replacer(hidden), _Replacer(revealed)
        # For an item's key and JSON, which keep whatever only looks like a secret. Often None.
        self.hide_in_item = _Replacer(in_items).in_bytes if in_items else None

    @cached_property
    def resolved(self) -> Source:
        """The source with its variables filled in. Never store or show it."""
        try:
            tables = {
                name: _map_text(getattr(self._source, name), name, self._fill_at)
                for name in _TABLES
            }
        except Mistake as mistake:
            problem = f"with its variables filled in, {self.hide(mistake.problem)}"
            raise SourceError(self._source.file, mistake.key, problem) from None
        return msgspec.structs.replace(self._source, **tables)

    def fill(self, text: str) -> str:
        return self._fill_at("", text)

    def hide(self, text: str) -> str:
        return self._hider.in_text(text)

    def hide_bytes(self, body: bytes) -> bytes:
        return self._hider.in_bytes(body)

    def reveal(self, text: str) -> str:
        return self._revealer.in_text(text)

    def reveal_bytes(self, body: bytes) -> bytes:
        return self._revealer.in_bytes(body)

    def redact(self, text: str) -> str:
        """For an address or a message that is only shown: other people's tokens go too."""
        return without_credentials(self.hide(text))

    def has_issued_token(self, url: str) -> bool:
        return self.redact(url) != self.hide(url)

    def hide_reply(self, reply: Response) -> Response:
        """Its address and body, as they are archived."""
        url, body = self.hide(reply.url), self.hide_bytes(reply.body)
        if url != reply.url or body is not reply.body:
            reply = msgspec.structs.replace(reply, url=url, body=body)
        return without_issued_tokens(reply)

    def reveal_reply(self, reply: Response) -> Response:
        """An archived reply as the site sent it, so that it gives the same values again."""
        url, body = self.reveal(reply.url), self.reveal_bytes(reply.body)
        headers = {name: self.reveal(value) for name, value in reply.headers.items()}
        return msgspec.structs.replace(reply, url=url, body=body, headers=headers)

    def _secrets(self, tables: Iterable[str]) -> Iterator[tuple[str, _Secret]]:
        for table in tables:
            for key, text in _texts(getattr(self._source, table), table):
                for secret in (*self._variables(key, text), *_typed_in(key, text)):
                    yield from ((key, part) for part in _with_parts(secret))

    def _variables(self, key: str, text: str) -> Iterator[_Secret]:
        under = [key.rpartition(".")[2]] if _is_named(key) else []
        for name in _VARIABLE.findall(text):
            if value := self._environ.get(name):
                in_address = [n for n, given in credentials_in(text) if f"env.{name}}}" in given]
                is_named = any(is_credential(n, value) for n in (name, *under, *in_address))
                yield _Secret(f"env.{name}", value, is_named or bool(_RANDOM.fullmatch(value)))

    def _fill_at(self, key: str, text: str) -> str:
        def value_of(mention: re.Match[str]) -> str:
            name = mention[1]
            if not (value := self._environ.get(name)):
                state = "not set" if value is None else "empty"
                problem = f"the environment variable {name} is {state}. Run: export {name}=..."
                raise SourceError(self._source.file, key, problem)
            before, after = text[: mention.start()], text[mention.end() :]
            in_password = re.fullmatch(r"\w+://[^/@]*", before) and re.match(r"[^/]*@", after)
            if key.endswith(_ADDRESS_KEYS) and ("?" in before or in_password):
                return quote(value, safe="")
            return value

        return _VARIABLE.sub(value_of, text)


def _is_named(key: str) -> bool:
    """Whether the key ends in a name that the site is sent, and not in one of our options."""
    return re.search(r"\.(?:headers|params|json|form)\.", key) is not None


def _typed_in(key: str, text: str) -> Iterator[_Secret]:
    """A credential belongs in the environment, but one in the file must not spread either."""
    found = [(f"{key}.{name}", value) for name, value in credentials_in(text) if "://" in text]
    if _is_named(key) and is_credential(key.rpartition(".")[2], text):
        found.append((key, text))
    for name, value in found:
        if "${" not in value and len(value) >= _DISTINCTIVE_LENGTH:
            yield _Secret(re.sub(r"[^\w.-]", "_", name, flags=re.ASCII), value, True)


def _with_parts(secret: _Secret) -> Iterator[_Secret]:
    """A site repeats the token alone, without the "Bearer" or the cookie's name before it."""
    value = secret.value
    parts = [part for _, part in credentials_in(value)] if "://" in value else []
    if secret.is_credential:
        pairs = _PAIR.findall(value)
        parts += [v for n, v in pairs if is_credential(n, v) or len(v) >= _UNMISTAKABLE_LENGTH]
        if scheme := _SCHEME.fullmatch(value):
            parts.append(scheme[1])
        if scheme and value.lower().startswith("basic "):
            with suppress(ValueError):
                parts.append(base64.b64decode(scheme[1]).decode().partition(":")[2])
    yield secret
    for at, part in enumerate(parts, 1):
        if len(part) >= _DISTINCTIVE_LENGTH:
            yield _Secret(f"{secret.name}|{at}", part, True)


class _Replacer:
    """Replaces many strings in one pass, the longest first."""

    def __init__(self, pairs: dict[str, str]) -> None:
        """One that begins with "=" is replaced only as a whole value in a query."""
        self._text = pairs
        self._bytes = {old.encode(): new.encode() for old, new in pairs.items()}
        pattern = "|".join(
            re.escape(old) + (r"(?![^&#\s\"'<>])" if old.startswith("=") else "")
            for old in sorted(pairs, key=len, reverse=True)
        )
        self._text_pattern, self._bytes_pattern = re.compile(pattern), re.compile(pattern.encode())

    def in_text(self, text: str) -> str:
        for old in self._text:
            if old in text:  # far quicker than the pattern, and nearly always false
                return self._text_pattern.sub(lambda found: self._text[found[0]], text)
        return text

    def in_bytes(self, body: bytes) -> bytes:
        for old in self._bytes:
            if old in body:
                return self._bytes_pattern.sub(lambda found: self._bytes[found[0]], body)
        return body


def _texts(value: Any, key: str) -> list[tuple[str, str]]:
    found: list[tuple[str, str]] = []

    def note(where: str, text: str) -> str:
        found.append((where, text))
        return text

    _map_text(value, key, note)
    return found


def _map_text(value: Any, key: str, change: Callable[[str, str], str]) -> Any:
    """Apply `change(key, text)` to every text in a table. A changed table checks itself again."""
    if isinstance(value, str):
        return change(key, value)
    if isinstance(value, list | tuple):
        return type(value)(_map_text(entry, key, change) for entry in value)
    if isinstance(value, dict):
        return {name: _map_text(entry, f"{key}.{name}", change) for name, entry in value.items()}
    if not isinstance(value, Table):
        return value
    before = msgspec.structs.asdict(value)
    after = _map_text(before, key, change)
    try:
        return value if after == before else type(value)(**after)
    except Mistake as mistake:
        raise Mistake(f"{key}.{mistake.key}", mistake.problem) from None
