"""What every case needs: a scale, scratch folders, and the tools as measured child processes."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.json import decode

HERE = Path(__file__).parent
PEERS = HERE / "peers"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PEERS_CACHE = _CACHE / "stocktake" / "benchmark-peers"
STOCKTAKE = Path(sys.executable).with_name("stocktake")
NO_TELEMETRY = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DO_NOT_TRACK": "1"}


class ToolFailed(Exception):
    pass


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


@dataclass(eq=False)
class Bench:
    scratch: Path
    peers_venv: Path | None = None  # one that the user made, which is left as it is
    scale: float = 1.0
    real_pages: Path | None = None
    alone: bool = False  # leave the peers out
    earlier: Path | None = None  # the `stocktake` command of an earlier version

    def scaled(self, count):
        return max(round(count * self.scale), 30)

    def folder(self, name):
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.scratch))

    def stocktake(self, folder, *arguments):
        """Exit status 3 is a finished command with alerts, which some inputs here deserve."""
        return measure(folder, STOCKTAKE, *arguments, finished=(0, 3))

    def earlier_stocktake(self, folder, *arguments):
        return measure(folder, self.earlier.absolute(), *arguments, finished=(0, 3))

    def peer(self, folder, script, *arguments):
        return measure(folder, self.peers_python, PEERS / script, *arguments)

    def exported(self, folder):
        """The rows in the ledger of the folder's source.toml."""
        self.stocktake(folder, "export", "source.toml", "--output", "items.jsonl")
        return items_in(folder)

    @cached_property
    def peers_python(self):
        if self.peers_venv:
            return self.peers_venv.absolute() / "bin" / "python"
        python = PEERS_CACHE / "bin" / "python"
        wanted, installed = HERE / "requirements.txt", PEERS_CACHE / "requirements.txt"
        if not installed.exists() or installed.read_text() != wanted.read_text():
            print(f"Installing the peers into {PEERS_CACHE}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", PEERS_CACHE], check=True)
            subprocess.run([python, "-m", "pip", "install", "-q", "-r", wanted], check=True)
            installed.write_text(wanted.read_text())
        return python


def measure(folder, *command, finished=(0,)):
    """Run a command in a folder. The cost includes its start-up and its own child processes."""
    result, errors = folder / "cost.json", folder / "stderr.txt"
    environment = os.environ | NO_TELEMETRY | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # no tool is to compile itself at each start
    with (folder / "stdout.txt").open("wb") as out, errors.open("wb") as err:
        status = subprocess.run(
            [sys.executable, "-IS", HERE / "stopwatch.py", result, *map(str, command)],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
        ).returncode
    if status not in finished:
        said = errors.read_text(errors="replace")[-1500:]
        raise ToolFailed(f"{' '.join(map(str, command))} exited with {status}:\n{said}")
    return Cost(**json.loads(result.read_text()))


def items_in(folder):
    with (folder / "items.jsonl").open("rb") as lines:
        yield from map(decode, lines)


def ledger_bytes(folder):
    files = [*folder.glob("bench.db*"), *folder.glob("bench.*/**/*")]
    return sum(path.stat().st_size for path in files if path.is_file())
