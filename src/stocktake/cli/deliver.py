"""`stocktake deliver`, `proof` and `verify`."""

import hashlib
import os
import sys
from typing import Any

import click
from rich.table import Table
from rich.text import Text

from stocktake.api import deliver as api
from stocktake.cli.options import (
    ALERTS,
    PATH,
    as_of_option,
    db_option,
    json_option,
    print_json,
    source_argument,
)
from stocktake.cli.show_coverage import show_coverage
from stocktake.cli.text import console, plain


@click.command()
@source_argument
@click.option(
    "--output", "-o", type=PATH, required=True, metavar="DIR", help="A folder, or s3://BUCKET/PATH."
)
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "parquet", "xlsx"]),
    default="jsonl",
    help="Of the data file. The default is jsonl.",
)
@click.option("--since", metavar="RUN", help="Only the rows that differ from that run's delivery.")
@as_of_option
@db_option
@json_option
def deliver(source: str, output: str, as_json: bool, **options: Any) -> None:
    """Write the data with its coverage contract, as a page and as JSON.

    A delivery that misses its terms is written too. It says so, and the exit status is 3.
    """
    contract = api.deliver(source, output, **options)
    if as_json:
        print_json(contract)
    else:
        from stocktake.deliver.contract import holding
        from stocktake.deliver.contract_files import CONTRACT, PAGE, document_of

        terminal = console()
        files = ", ".join([*contract.files, PAGE, CONTRACT])
        terminal.print(plain(f"Wrote run {contract.run} to {output}: {files}"))
        if contract.increment or contract.coverage.counts.unseen:
            terminal.print(plain(holding(contract).partition(" The run")[0]))
        show_coverage(terminal, contract.coverage)
        for shortfall in contract.shortfalls:
            terminal.print(Text.assemble(("Not met: ", "red"), plain(shortfall)))
        if contract.met:
            terminal.print(Text("The contract's terms are met.", "green"))
        digest = hashlib.sha256(document_of(contract)).hexdigest()
        terminal.print(f"SHA-256 of {CONTRACT}: {digest}", soft_wrap=True)
    sys.exit(0 if contract.met else ALERTS)


@click.command()
@source_argument
@click.argument("key")
@click.argument("field")
@click.option("--output", "-o", type=PATH, required=True, metavar="FILE.zip", help="The new proof.")
@as_of_option
@db_option
@json_option
def proof(source: str, key: str, field: str, output: str, as_json: bool, **options: Any) -> None:
    """Pack one value with its pages and the rule that read it, for `verify` to read again.

    Exits with 3 if the rule doesn't give the value, as for one that your own code read.
    """
    claim = api.proof(source, key, field, output, **options)
    failed = [check.message for check in api.verify(output).checks if not check.ok]
    if as_json:
        print_json(claim)
    else:
        said = [f"Wrote {output}.", claim.statement, *(f"It will not verify: {m}" for m in failed)]
        click.echo("\n".join(map(plain, said)))
    sys.exit(ALERTS if failed else 0)


@click.command()
@click.argument("folder", type=PATH, metavar="DIR_OR_PROOF")
@json_option
def verify(folder: str, as_json: bool) -> None:
    """Check a delivery or a proof, as its buyer. It needs nothing else.

    Exits with 3 when a file differs, a figure doesn't follow from the counts, a floor is missed or
    the estimate has expired.
    """
    result = api.verify(folder)
    if as_json:
        print_json(result)
    else:
        table = Table.grid(padding=(0, 2))
        for check in result.checks:
            mark = Text("ok", "green") if check.ok else Text("FAILED", "bold red")
            table.add_row(mark, check.name, plain(check.message))
        terminal = console()
        if result.ok:
            terminal.print(plain(result.statement))
        terminal.print(table)
        hashed = "the proof" if os.path.isfile(folder) else "contract.json"
        terminal.print(f"SHA-256 of {hashed}: {result.sha256}", soft_wrap=True)
    sys.exit(0 if result.ok else ALERTS)
