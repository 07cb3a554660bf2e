"""Keeps text from being read as a formula when a spreadsheet opens a CSV file."""

import re

# Apostrophes that are already there count too, so that `restore` can tell ours from the site's.
_FORMULA = re.compile(r"'*[\s\x00]*[=+\-@＝＋－＠]|'*[\t\r]")
_FORMULA_START = re.compile(r"\n(?:['\x00=+\-@＝＋－＠]|[^\S\n])")


def defuse(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def may_hold_formula(lines: str) -> bool:
    """A quick look at many cells, one on each line. False means that none needs `defuse`."""
    return _FORMULA_START.search(f"\n{lines}") is not None
