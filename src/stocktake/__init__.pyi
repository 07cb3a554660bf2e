from .api.backtest import backtest
from .api.collect import preview, preview_async
from .api.copy import copy
from .api.deliver import deliver, proof, verify
from .api.estimate import estimate
from .api.export import export
from .api.history import changes, history, page, why
from .api.ingest import ingest, ingest_async
from .api.init import init, init_async, schema
from .api.market import compare, digest
from .api.mending import repair, replay
from .api.record import Recording, record
from .api.review import review
from .api.runs import run, run_async, run_every
from .api.status import status
from .api.upkeep import backup, check, prune, revert
from .coverage.planning import plan_route
from .decide.table import Decision, decide
from .deliver.feed import Changes
from .deliver.rows import Export, Rows
from .ledger.copy import Copied
from .market.comparison import Comparison
from .market.digest import Digest
from .model.alerts import Alert
from .model.contract import Contract, Verification
from .model.coverage import Coverage, Plan
from .model.errors import (
    Interrupted,
    LedgerBusy,
    LedgerError,
    SourceError,
    StocktakeError,
    UsageError,
)
from .model.freshness import Freshness
from .model.http import Request, Response, Transport
from .model.mending import Edit, Mend, Repair, Replay
from .model.observation import Complete, Unknown
from .model.preview import Preview
from .model.report import Progress, Report
from .model.results import Backtest, Change, Review, Why
from .model.status import SourceStatus
from .operate.many import Reports
from .proofs.claim import Proof
from .source import Source, load_source
from .source.parser import PageParser
from .web.server import Dashboard, serve

__all__ = [
    "Alert",
    "Backtest",
    "Change",
    "Changes",
    "Comparison",
    "Complete",
    "Contract",
    "Copied",
    "Coverage",
    "Dashboard",
    "Decision",
    "Digest",
    "Edit",
    "Export",
    "Freshness",
    "Interrupted",
    "LedgerBusy",
    "LedgerError",
    "Mend",
    "PageParser",
    "Plan",
    "Preview",
    "Progress",
    "Proof",
    "Recording",
    "Repair",
    "Replay",
    "Report",
    "Reports",
    "Request",
    "Response",
    "Review",
    "Rows",
    "Source",
    "SourceError",
    "SourceStatus",
    "StocktakeError",
    "Transport",
    "Unknown",
    "UsageError",
    "Verification",
    "Why",
    "backtest",
    "backup",
    "changes",
    "check",
    "compare",
    "copy",
    "decide",
    "deliver",
    "digest",
    "estimate",
    "export",
    "history",
    "ingest",
    "ingest_async",
    "init",
    "init_async",
    "load_source",
    "page",
    "plan_route",
    "preview",
    "preview_async",
    "proof",
    "prune",
    "record",
    "repair",
    "replay",
    "revert",
    "review",
    "run",
    "run_async",
    "run_every",
    "schema",
    "serve",
    "status",
    "verify",
    "why",
]
