"""A recurring job against the practice shop, on a calendar of its own."""

import json
import subprocess
import sys
import time

import stocktake
from stocktake.model.times import DAY

COMMAND = [sys.executable, "-c", "from stocktake.cli import main; main()"]


class Job:
    def __init__(self, shop, folder, db=None, **source):
        self.shop, self.folder, self.db = shop, folder, db
        self.source = shop.source(folder, **source)
        self.ahead = 0.0

    def clock(self):
        return time.time() + self.ahead

    def edit(self, **source):
        self.shop.source(self.folder, **source)

    def run(self, after_days=1, **options):
        self.ahead += after_days * DAY
        self.shop.visits.clear()
        return stocktake.run(self.source, db=self.db, clock=self.clock, **options)

    def quiet_run(self, **options):
        """A run of ordinary trade: no alert, and the export is the truth."""
        report = self.run(**options)
        assert report.alerts == []
        assert self.differences() == {}
        return report

    def rows(self, **options):
        return {row["sku"]: row for row in stocktake.export(self.source, db=self.db, **options)}

    def statuses(self):
        """Of the items that are not live."""
        rows = self.rows(everything=True)
        return {sku: row["_status"] for sku, row in rows.items() if row["_status"] != "live"}

    def differences(self, truth=None, **options):
        return self.shop.differences(self.rows(**options).values(), truth)

    def why(self, sku, field="price"):
        return stocktake.why(self.source, sku, field, db=self.db).observations

    def changes(self, since):
        return list(stocktake.changes(self.source, since=since, db=self.db))

    def accept(self, **which):
        return stocktake.review(
            self.source, db=self.db, verdict="accept", clock=self.clock, **which
        )

    def reject(self, **which):
        return stocktake.review(
            self.source, db=self.db, verdict="reject", clock=self.clock, **which
        )

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        db = ["--db", self.db] if self.db else []
        return subprocess.Popen([*COMMAND, *arguments, str(self.source), *db], **pipes, **options)

    def command(self, *arguments, **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=120)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def reported(self, *arguments):
        return json.loads(self.command(*arguments, "--json").stdout)


def kinds(findings):
    return {finding.kind for finding in findings}


def causes(report):
    parts = (part for alert in report.alerts for part in alert.each)
    return {(part.field, part.cause) for part in parts if part.kind == "held"}
