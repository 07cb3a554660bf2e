"""Field coverage: too many of a field's values are unknown, or many more than usual."""

from collections.abc import Iterator
from math import sqrt

from msgspec.structs import replace

from stocktake.decide.gates.gate import MANY, NEARLY_ALL, RECENT, Gate
from stocktake.model.alerts import Alert, Tell
from stocktake.model.report import FieldCounts

_OF_CONTENT = "invalid", "selector_missing", "conflict", "wrong_item", "not_found"
_RETRY = "The site or the network had a bad day.", "Try `stocktake run --retry`."
# By the commonest reason: the likely cause, and the next step.
_ADVICE = {
    "timeout": (
        "The site is slow.",
        "Raise `timeout` or lower `concurrency` under [http], then `stocktake run --retry`.",
    ),
    "selector_missing": (
        "The site may have been redesigned.",
        "Look for a proved selector with `stocktake repair`.",
    ),
    "invalid": (
        "The site may write the value another way.",
        "See what was read with `stocktake why`; a `pattern` or `locale` may be needed.",
    ),
    "conflict": ("One of its selectors may be stale.", "Compare them with `stocktake why`."),
    "auth_wall": ("The login may have expired.", "Check the credentials, or add a [login] table."),
    "blocked": ("The site refuses the collector.", "Lower `rate`, or ask its owner for access."),
    "rate_limited": (
        "The site asks for a slower pace.",
        "Lower `rate` under [http], then `stocktake run --retry`.",
    ),
    "robots": (
        "The site's robots.txt forbids these pages, or could not be read.",
        "See which with `stocktake why`.",
    ),
    "not_found": ("The pages are not there.", "Check the routes with `stocktake try`."),
    "wrong_item": (
        "The key may not tell the items apart.",
        "See where the addresses lead with `stocktake why`, and check the key.",
    ),
}
_OF_ROWS = (
    "The scraper may have broken.",
    "Check the scraper's output; `stocktake why` shows what was read.",
)


class Blanks(Gate):
    def learn(self, counts: FieldCounts) -> Iterator[Alert]:
        field = self.field
        # A held value has a finding of its own.
        reasons = {reason: n for reason, n in counts.reasons.items() if reason != "held"}
        unknown = sum(reasons.values())
        if counts.coverage is None:
            return
        due = max(1, counts.known + counts.unknown)
        if not field.run.full and counts.coverage < 1:
            due = round(counts.unknown / (1 - counts.coverage))
        allowed = (1 - field.source.contract.field_floor) * due + 1e-9
        failed = sum(n for reason, n in reasons.items() if reason not in _OF_CONTENT)
        usual = self._usual((unknown - failed) / due)
        if unknown > allowed:
            floor = field.source.contract.field_floor
            alert = self._finding(reasons, due, f"below the floor of {floor * 100:g}%")
            is_fact = (
                failed > allowed or unknown >= NEARLY_ALL * due or self._is_broken(allowed, due)
            )
            tell: Tell = "always" if is_fact else "once"
            yield replace(alert, tell=tell if field.spec.required else "never")
        elif field.spec.required and unknown - failed - usual * due >= max(MANY, allowed / 2):
            yield self._finding(reasons, due, f"where {_percent(1 - usual)} is usual")

    def _is_broken(self, allowed: float, due: int) -> bool:
        """Rows from outside may just be patchy. Pages that gave a value before can be repaired."""
        field = self.field
        return not field.run.full or field.lost > (allowed if field.source.routes else due / 2)

    def _usual(self, share: float) -> float:
        """The share that is unreadable as a rule, with room for its wobble."""
        shares = self.remembered or []
        if not self.field.run.full:
            return 1
        self.remembered = [*shares, round(share, 4)][-RECENT:]
        return max(shares[-1], 2 * sorted([0, 0, *shares])[-3]) if shares else 1

    def _finding(self, reasons: dict[str, int], due: int, against: str) -> Alert:
        field, unknown = self.field, sum(reasons.values())
        why, step = _ADVICE.get(next(iter(reasons)), _RETRY) if field.source.routes else _OF_ROWS
        if field.unread:
            why += f" It affects {', '.join(field.unread)}{' and others' * (unknown > 3)}."
        why += " Known values were kept."
        told = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        share = _percent(1 - unknown / due)
        return Alert(
            kind="field_coverage",
            field=field.name,
            message=f"{field.name} was observed on {share} of items, {against} ({told}). {why}",
            next_step=step,
            keys=tuple(field.unread),
            level=unknown / due,
            noise=max(0.02, 2 * sqrt(unknown) / due),
            reason=next(iter(reasons)) if field.source.routes else None,
            brief=f"{field.name} on {share} ({told})",
            why=why,
        )


def _percent(share: float) -> str:
    return f"{int(share * 1000 + 1e-6) / 10:g}%"
