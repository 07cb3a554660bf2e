"""Sources that are fed with rows, and an inbox for their messages."""

import json

from support.server import Reply, Server

import stocktake

FIELDS = """
item.key = "sku"
[fields]
sku = {}
title = {}
gtin = { type = "gtin", required = false }
price = { type = "price" }
availability = { type = "availability" }
"""


class Market:
    def __init__(self, folder):
        self.folder = folder

    def path(self, name):
        return self.folder / f"{name}.toml"

    def offer(self, name, *rows, extra="", fields=FIELDS, **options):
        """Each row is a sku, a GTIN, a price and an availability, and then a dict of more."""
        self.path(name).write_text(f'name = "{name}"\n{fields}\n{extra}', encoding="utf-8")
        names = "sku", "gtin", "price", "availability"
        records = [
            {"title": f"Kettle {row[0]}"} | dict(zip(names, row[:4], strict=True)) | dict(*row[4:])
            for row in rows
        ]
        return stocktake.ingest(self.path(name), records, **options)

    def compare(self, *names, on="gtin", **options):
        found = stocktake.compare(*map(self.path, names), on=on, **options)
        return {row.key: row for row in found}


class Inbox(Server):
    def __enter__(self):
        super().__enter__()
        self.messages, self.longest = [], float("inf")
        self.address = self.url.replace("http://", "json://") + "/hook"
        self.on("*", self._receive)
        return self

    def _receive(self, seen):
        message = json.loads(seen.body)
        if len(message["title"] + message["message"]) > self.longest:
            return Reply(status=400)
        self.messages.append(message)
        return Reply(status=200)
