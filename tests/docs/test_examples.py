"""Runs each page of the manual, top to bottom, in an empty folder beside a practice shop."""

import os
import re
import shlex
import sqlite3
import subprocess
import sys
import textwrap
import tomllib
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import click
import pytest
from support.shop import Shop

import stocktake
from stocktake.source import load_source

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^( *)(`{3,})(\w*)([^\n`]*)\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
SET_UP = re.compile(
    r"^(?:pip|uv|git|pytest|cd stocktake|python3? -m (?:pip|venv|pytest))\b.*$"
    r"|^(?:\.|source) \S*activate.*$",
    re.MULTILINE,
)
SHOP = re.compile(
    r"https://shop\.example|http://127\.0\.0\.1:38369"
)  # the second is the tutorial's
# Any command may end with 3, which is a finished run with alerts.
STRICT = """set -o pipefail -E\ntrap 's=$?; [ $s = 3 ] || exit $s' ERR\n"""


class Block(NamedTuple):
    line: int
    language: str
    title: str | None
    text: str


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    for fence in FENCE.finditer(text):
        title = re.search(r'title="([^"]+)"', fence[4])
        line = text.count("\n", 0, fence.start()) + 1
        yield Block(line, fence[3], title and title[1], textwrap.dedent(fence[5]))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with Shop(60) as running:
        running.source(tmp_path, routes=("search", "sitemap"))
        yield running


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, shop, request):
    namespace, market = {"__name__": "__main__"}, None
    for block in blocks_of(page):
        try:
            if block.text == "$ stocktake demo --market\n":
                market = open_market(request)
            elif market and block.text.startswith("Day 2"):
                print(file=market.stdin, flush=True)
                assert block.text in market.stdout
            run(block, SHOP.sub(shop.url, block.text), namespace)
        except Exception as error:
            error.add_note(f"in the example at {page.relative_to(ROOT)}:{block.line}")
            raise


def open_market(request):
    """The reader's other terminal."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    market = subprocess.Popen(["stocktake", "demo", "--market"], **pipes)
    request.addfinalizer(lambda: (market.kill(), market.communicate()))
    assert "watch.csv" in market.stdout.readline()
    return market


def run(block, text, namespace):
    if block.language == "toml" and "name" in (document := tomllib.loads(text)):
        assert "extends" in document or load_source(document)
    if block.title:
        Path(block.title).parent.mkdir(parents=True, exist_ok=True)
        Path(block.title).write_text(text, encoding="utf-8")
    elif block.language in ("sh", "bash"):
        script = STRICT + SET_UP.sub("", text)
        done = subprocess.run(
            ["bash", "-c", script], capture_output=True, stdin=subprocess.DEVNULL, timeout=240
        )
        assert done.returncode in (0, 3), done.stderr.decode()[-2_000:]
        assert b"Traceback" not in done.stderr, done.stderr.decode()[-2_000:]
    elif block.language == "python":
        exec(compile(text, f"the example at line {block.line}", "exec"), namespace)
    elif block.language == "sql":
        with closing(sqlite3.connect("file:shop.db?mode=ro", uri=True)) as ledger:
            ledger.executescript(text)
    elif block.language == "console":
        for command in re.findall(r"^\$ (.*)", text.replace("\\\n", " "), re.MULTILINE):
            check_command(command)
    else:
        assert block.language, "Name the block's language: `text`, if it is output."


def check_command(line):
    """For a command that can't run here: it exists, and takes these options."""
    from stocktake.cli import main

    for call in re.findall(r"(?:^|[|;&] *|\w=\S* )stocktake ([^|;&<>]*)", line):
        name, *words = shlex.split(call, comments=True)
        command = main.get_command(click.Context(main), name)
        if not name.startswith("-"):
            assert command, f"There is no command `{name}`."
            command.make_parser(click.Context(command)).parse_args(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_key_and_every_call_is_in_the_reference():
    schema = stocktake.schema()
    keys = {key for table in schema["definitions"].values() for key in table.get("properties", ())}
    named = (ROOT / "docs/source.md").read_text(encoding="utf-8")
    assert {key for key in keys if f"`{key}`" not in named} == set()

    calls = {name.removesuffix("_async") for name in stocktake.__all__ if name.islower()}
    named = (ROOT / "docs/calls.md").read_text(encoding="utf-8")
    assert {call for call in calls if f"`{call}(" not in named} == set()
