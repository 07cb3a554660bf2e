"""The slips that people make at a command line: each is named, and nothing is lost."""

import io
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner
from support.job import COMMAND

import stocktake
from stocktake.cli import main

SOURCE = """
name = "shop"
[item]
key = "sku"
segment = "aisle"
[fields]
sku = {}
aisle = {}
price = { type = "price" }
"""
ROWS = "sku,aisle,price\nA1,café,5\nB2,kitchen,\n"


@pytest.fixture(autouse=True)
def _shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shop.toml").write_text(SOURCE)
    Path("rows.csv").write_text(ROWS, encoding="utf-8")
    stocktake.ingest("shop.toml", "rows.csv")


def command(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def files():
    kept = (path for path in Path().iterdir() if not path.name.endswith(("-wal", "-shm")))
    return {path.name: path.read_bytes() for path in kept}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("exprot shop.toml", "Did you mean 'export'?"),
        ("export shop", "Did you mean shop.toml?"),
        ("export shp.toml", "Did you mean shop.toml?"),
        ("export shop.db", "its ledger with --db"),
        ("run https://shop.example", "stocktake init URL"),
        ("ingest rows.csv shop.toml", "The source file comes first"),
        ("init shop.toml", "--page FILE"),
        ("export shop.toml -o copy.bak", "is a ledger"),
        ("export shop.toml -o shop.db-wal", "part of a ledger"),
        ("backup shop.toml shop.db-wal", "part of a ledger"),
        ("export shop.toml -o out/", "is a folder"),
        ("backup shop.toml out/", "is a folder"),
        ("export shop.toml -o items.xls", "not a .xls file"),
        ("export shop.toml -o items.csv.gz", "not a .gz file"),
        ("changes shop.toml --position shop.db", "not a position file"),
        ("changes shop.toml --position nowhere/position", "missing or read-only"),
        ("review shop.toml --segment kitchn --accept", "Did you mean `kitchen`?"),
        ("why shop.toml a1", "Did you mean 'A1'?"),
        ("why shop.toml KEY", "unknown value: 'B2'."),
    ],
)
def test_a_slip_is_named_and_changes_no_file(line, said):
    shutil.copy("shop.db", "copy.bak")
    before = files()
    done = command(line)
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in done.stderr
    assert len(done.stderr) < 300
    assert files() == before


def test_a_named_format_may_have_any_ending():
    assert command("export shop.toml -o items.xls --format csv").exit_code == 0
    assert Path("items.xls").read_text(encoding="utf-8-sig").startswith("sku,")


def test_a_snapshot_spares_the_ledger_and_the_source_too():
    rows = stocktake.export("shop.toml")
    for output, said in ("shop.db", "ledger"), ("shop.toml", "source"), (io.StringIO(), "binary"):
        with pytest.raises(stocktake.UsageError, match=said):
            rows.write(output)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("scope = “All”", "left double quotation mark"),
        ('scope =\xa0"All"', "no-break space"),
        ('scope = "\\d+"', "single quotes"),
        ("scope = All", "Text goes in quotes"),
        ("```toml", "backticks"),
        (" ", "is empty"),
    ],
)
def test_bad_toml_comes_with_its_cure(line, said):
    Path("bad.toml").write_text(f"\n{line}\n", encoding="utf-8")
    assert said in command("try bad.toml").stderr


def test_advice_names_the_ledger_that_was_given():
    done = command("ingest shop.toml rows.csv --db other.db")
    assert "`stocktake why shop.toml --db other.db B2`" in done.stdout
    assert "`stocktake review shop.toml --accept`" in command("review shop.toml").stdout


@pytest.mark.parametrize("line", ["export shop.toml", "status shop.toml", "changes shop.toml"])
def test_a_full_disk_is_one_line(line):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*COMMAND, *line.split()], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr == b"Error: The output can't be written (No space left on device).\n"


def test_a_locale_that_lacks_a_character_spells_it_out():
    plain = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "why", "shop.toml", "A1"], env=plain, capture_output=True)
    assert done.returncode == 0
    assert rb"caf\xe9" in done.stdout


@pytest.mark.parametrize(
    "line", ["ingest shop.toml", "export shop.toml -o", "run --db", "verify", "serve", "estimate"]
)
def test_the_shell_completes_paths(line):
    offered = ShellComplete(main, {}, "stocktake", "").get_completions(line.split(), "")
    assert [item.type for item in offered] == ["file"]
