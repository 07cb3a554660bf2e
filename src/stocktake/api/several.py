"""What the dashboard needs of several sources."""

from stocktake.ledger.opening import check_shared

__all__ = ["check_shared"]
