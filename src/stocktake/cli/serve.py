"""`stocktake serve`."""

import os
import signal
import sys
import tempfile
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

from stocktake.cli.options import PATH, db_option
from stocktake.web.server import DEFAULT_PORT, serve


@click.command("serve")
@click.argument("sources", type=PATH, metavar="SOURCE...", nargs=-1, required=True)
@click.option("--port", default=DEFAULT_PORT, show_default=True, help="0 takes any free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--token",
    envvar="STOCKTAKE_TOKEN",
    show_envvar=True,
    help="What visitors sign in with. By default, a new one in the printed address.",
)
@click.option(
    "--allow-host",
    "allow_hosts",
    metavar="NAME",
    multiple=True,
    help="A further host name to answer to, such as a proxy's. Needs a token.",
)
@click.option("--read-only", is_flag=True, help="Show held changes, but take no verdicts.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@db_option
def serve_command(
    sources: tuple[str, ...],
    port: int,
    host: str,
    token: str | None,
    allow_hosts: tuple[str, ...],
    read_only: bool,
    no_browser: bool,
    db: str | None,
) -> None:
    """Show the dashboard, until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    dashboard = serve(
        sources,
        host=host,
        port=port,
        token=token,
        allow_hosts=allow_hosts,
        read_only=read_only,
        db=db,
    )
    with dashboard, tempfile.TemporaryDirectory() as private, suppress(KeyboardInterrupt):
        click.echo(f"The dashboard is at {dashboard.url} (Ctrl-C stops it)")
        if not no_browser and _has_desktop():
            _open(dashboard.url, Path(private))
        dashboard.wait()


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    has_display = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    return sys.stdout.isatty() and bool(has_display)


def _open(url: str, private: Path) -> None:
    """Through a file, since other users can read a browser's command line."""
    page = private / "stocktake.html"
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}">', "utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
