"""What the dashboard needs to open a ledger."""

from stocktake.ledger.opening import Location, locate, reading

__all__ = ["Location", "locate", "reading"]
