"""Shows each route in the terminal: what it found, why its walks stopped, and what is left."""

from collections import Counter

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from stocktake.cli.text import plain
from stocktake.model.routes import RouteOutcome, SliceOutcome

_MOST_SLICES = 8  # listed one by one; `--json` has them all
_STOPS = {
    "total": "reached the total",
    "end": "reached the end",
    "split": "covered by subcategories",
    "cap": "hit the cap",
    "round": "stopped on a round number",
    "more": "left a paging control unfollowed",
    "shrunk": "shrank to what may be a cap",
    "moved": "repeated rows",
    "short": "ended short of the total",
    "gap": "left a gap",
    "error": "ended on an error",
    "failed": "failed",
    "stuck": "did not advance",
    "empty": "listed nothing",
    "limit": "hit a limit",
    "budget": "ran out of budget",
    "unfinished": "not walked to the end",
}


def show_routes(console: Console, routes: dict[str, RouteOutcome]) -> None:
    if not routes:
        return
    table = Table(box=None, header_style="bold", pad_edge=False)
    table.add_column("Route", overflow="fold")
    for heading in "Found", "Claimed", "Requests":
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("Result", overflow="fold")
    for name, route in routes.items():
        counts = f"{route.found:,}", _claim(route), f"{route.requests:,}"
        table.add_row(Text(plain(name)), *counts, _result(route))
    console.print(table)
    for name, route in routes.items():
        _show_unresolved(console, name, [part for part in route.unresolved if _is_fault(part)])


def _claim(route: RouteOutcome) -> str:
    if route.claimed is None:
        return "–"
    mark = "" if route.claim_exact else "≥" if route.found > route.claimed else "~"
    return f"{mark}{route.claimed:,}"


def _result(route: RouteOutcome) -> Text:
    if route.complete:
        state = Text("complete", "green")
    elif any(map(_is_fault, route.unresolved)):
        state = Text("incomplete", "yellow")
    else:
        state = Text("a sample")
    stops = Counter(_STOPS[part.stop] for part in route.slices).most_common()
    if len(route.slices) == 1:
        facts = [stops[0][0]]
    else:
        facts = [f"{count:,} {_noun(route, count)} {stop}" for stop, count in stops]
    if route.cap:
        facts.append(f"cap {route.cap:,}")
    if route.duplicates:
        facts.append(f"{route.duplicates:,} rows repeated")
    return Text.assemble(state, f": {'; '.join(facts)}" if facts else "")


def _noun(route: RouteOutcome, count: int) -> str:
    return ("file" if route.kind == "sitemap" else "slice") + "s" * (count != 1)


def _is_fault(part: SliceOutcome) -> bool:
    return part.stop not in ("budget", "unfinished")


def _show_unresolved(console: Console, name: str, parts: list[SliceOutcome]) -> None:
    if not parts:
        return
    lines = []
    for part in parts[:_MOST_SLICES]:
        claim = "" if part.claimed is None else f" of {part.claimed:,}"
        said = f" ({part.found:,}{claim} found): {plain(part.detail)}"
        lines.append(Text.assemble((plain(part.slice), "bold"), said))
    if len(parts) > _MOST_SLICES:
        lines.append(Text(f"and {len(parts) - _MOST_SLICES:,} more, which --json lists", "dim"))
    steps = dict.fromkeys(part.next_step for part in parts if part.next_step)
    lines += [Text.assemble(("Next: ", "cyan"), plain(step)) for step in steps]
    console.print(Text(f"Unresolved in {plain(name)}", "yellow"))
    console.print(Padding(Text("\n").join(lines), (0, 0, 0, 2), expand=False))
