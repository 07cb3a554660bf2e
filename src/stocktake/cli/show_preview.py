"""A trial of a source file, on a terminal."""

from rich.console import Console
from rich.text import Text

from stocktake.cli.show_routes import show_routes
from stocktake.cli.text import plain, shown, table
from stocktake.freshness.cost import in_words
from stocktake.model.observation import Unknown
from stocktake.model.preview import Preview, PreviewItem
from stocktake.model.text import some

_COLUMN_WIDTH = 22


def show_preview(console: Console, preview: Preview) -> None:
    console.print(
        Text.assemble(
            (f"{plain(preview.source)}: a preview", "bold"),
            (f" ({some(preview.requests, 'request')}, nothing written)\n", "dim"),
        )
    )
    read = [item for item in preview.items if not item.failure]
    # A column per item, since a source often has more fields than a terminal has room for.
    across = max(1, console.width // _COLUMN_WIDTH - 1)
    for start in range(0, len(read), across):
        items = read[start : start + across]
        grid = table("field", *(f"item {start + at + 1}" for at in range(len(items))))
        for name in preview.fields:
            grid.add_row(plain(name), *(_cell(preview, item, name) for item in items))
        console.print(grid, "")
    for problem in _problems(preview):
        console.print(Text(plain(problem), "yellow"))
    finished = {n: r.outcome for n, r in preview.routes.items() if not r.stopped_early}
    if finished:
        show_routes(console, finished)
    for name, route in preview.routes.items():
        outcome = route.outcome
        if route.stopped_early:
            claim = "" if outcome.claimed is None else f", of {outcome.claimed:,} that it claims"
            start_of = f"in its first {some(outcome.requests, 'request')}"
            console.print(f"{plain(name)}: {some(outcome.found, 'item')} {start_of}{claim}")
    if preview.cost:
        console.print(in_words(preview.cost))


def _cell(preview: Preview, item: PreviewItem, name: str) -> Text:
    why = item.unknown.get(name)
    if why is None or (why.reason == "selector_missing" and name not in preview.required):
        return shown(item.values.get(name))
    return Text(f"? {why.reason}", "yellow")


def _said(why: Unknown) -> str:
    return f"{why.reason} ({why.detail})" if why.detail else why.reason


def _problems(preview: Preview) -> list[str]:
    problems = [f"{i.address}: {_said(i.failure)}" for i in preview.items if i.failure]
    for name in preview.fields:
        reasons = [item.unknown[name] for item in preview.items if name in item.unknown]
        if unreadable := [why for why in reasons if why.reason != "selector_missing"]:
            problems.append(f"{name}: {_said(unreadable[0])}")
        elif reasons and name in preview.unread:
            problems.append(f"{name}: its selector matches on none of these items.")
    for name, route in preview.routes.items():
        if not route.outcome.found:
            why = _said(route.failure) if route.failure else "check its address and selectors"
            problems.append(f"The route {name} listed nothing: {why}.")
    return problems + preview.notices
