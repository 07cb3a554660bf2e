"""What a site's robots.txt, or the lack of one, permits (RFC 9309)."""

import re
from urllib.parse import urljoin

from protego import Protego

from stocktake.model.http import Response
from stocktake.model.observation import Unknown
from stocktake.model.times import DAY

PRODUCT = "stocktake"
MAX_BYTES = 512_000  # section 2.5; the rest is ignored
_DISALLOWED = Unknown("robots", "robots.txt disallows this address")
_UNREACHABLE_FOR = 60.0
_TOKEN = re.compile(r"[a-z_-]+|\*(?![^\s#])", re.IGNORECASE)
_AGENT_FIELD = re.compile(r"user[- ]?agent[\s:]+", re.IGNORECASE)


class Robots:
    def __init__(self, reply: Response, agent: str) -> None:
        self.reply = reply
        self._unreachable = why_unreachable(reply)
        self._rules = Protego.parse(
            "" if reply.failure else _addressed_to(agent, _text(reply.body))
        )
        self.delay = self._rules.crawl_delay(PRODUCT) or 0.0
        self.lifetime = _UNREACHABLE_FOR if self._unreachable else DAY  # section 2.4

    def objection(self, url: str) -> Unknown | None:
        if self._unreachable:
            return self._unreachable
        return None if self._rules.can_fetch(url, PRODUCT) else _DISALLOWED

    def sitemaps(self) -> list[str]:
        found = (resolve(self.reply.url, address) for address in self._rules.sitemaps)
        return list(dict.fromkeys(filter(None, found)))


def resolve(base: str, link: str) -> str:
    """The absolute address of a site's link, or "" if it is none."""
    try:
        return urljoin(base, link)
    except ValueError:
        return ""


def _text(body: bytes) -> str:
    if len(body) > MAX_BYTES:  # half a rule would be another rule
        body = body[: max(body.rfind(end, 0, MAX_BYTES) for end in (b"\n", b"\r")) + 1]
    # What a damaged byte-order mark leaves would hide the first group.
    return body.decode("utf-8-sig", errors="replace").lstrip("\ufffd")


def _addressed_to(agent: str, text: str) -> str:
    """Rename each group as ours, everyone's or another's.

    Section 2.2.1 compares whole product tokens, where Protego lets "stock" stand for "stocktake".
    """
    names = {name.lower(): PRODUCT for name in _TOKEN.findall(agent)} | {"*": "*"}

    def renamed(line: str) -> str:
        field = _AGENT_FIELD.match(line.strip())
        if not field:
            return line
        token = _TOKEN.match(line.strip(), field.end())
        return f"user-agent: {names.get(token[0].lower() if token else '', 'another')}"

    return "\n".join(map(renamed, text.splitlines()))


def why_unreachable(reply: Response) -> Unknown | None:
    """Section 2.3.1: a 4xx allows everything, and no answer allows nothing. A 429 is no answer."""
    if reply.failure is None:
        return None
    if reply.status and 400 <= reply.status < 500 and reply.status not in (407, 429):
        return None
    reason = reply.failure.reason if reply.status in (None, 407, 429) else "robots"
    return Unknown(reason, f"nothing is fetched until robots.txt is read: {reply.failure.detail}")
