"""Sends a digest as a message."""

from collections.abc import Iterable

from stocktake.market.digest import Digest
from stocktake.market.digest_forms import headline, message_lines
from stocktake.model.errors import StocktakeError, UsageError
from stocktake.notify.targets import Message, targets_of
from stocktake.source import Source


def send_digest(digest: Digest, sources: Iterable[Source]) -> None:
    """Once to each address, however many of the sources name it."""
    targets = {target.id: (source, target) for source in sources for target in targets_of(source)}
    if not targets:
        raise UsageError('No source says where to send it. Add [alerts] notify = ["mailto://..."].')
    lines = list(message_lines(digest)) or ["Every source is healthy."]
    message = Message(f"Digest of {digest.made_at[:10]}: {headline(digest)}", lines)
    failed = [f"{s.file}: {t.key}" for s, t in targets.values() if not t.send(message)]
    if failed:
        raise StocktakeError(f"The digest could not be sent to {', '.join(failed)}.")
