"""What macOS and Windows do differently, as far as it can be shown on any system."""

import os
import subprocess
import sys

from support.shop import Shop

from stocktake.model import systems

# Windows lacks these, and its files and pipes are cp1252 unless a program says otherwise.
SESSION = """
import os, signal, sys, warnings
warnings.filterwarnings("error", category=EncodingWarning, module="stocktake")
del os.fork, os.geteuid, os.getuid, os.sched_getaffinity, signal.SIGHUP
sys.modules["uvloop"] = sys.modules["resource"] = None
import asyncio, stocktake.collect.loop
stocktake.collect.loop.new_loop = asyncio.new_event_loop
from stocktake.cli import main
source = sys.argv[1]
for words in ["run"], ["changes"], ["why", "LS-1001"], ["status"], ["export"]:
    try:
        main([words[0], source, *words[1:]])
    except SystemExit as end:
        assert not end.code, words
"""


def test_commands_need_no_unix_call_and_no_utf_8_locale(tmp_path):
    (folder := tmp_path / "Мои каталоги #1").mkdir()
    with Shop(5) as shop:
        shop.products["LS-1001"].title = "Чайник 茶"
        strictly = "-X", "warn_default_encoding"
        done = subprocess.run(
            [sys.executable, *strictly, "-c", SESSION, shop.source(folder)],
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
            capture_output=True,
        )
    assert done.returncode == 0, done.stderr.decode("cp1252", "replace")
    assert '"title":"Чайник 茶"'.encode() in done.stdout


def test_a_shown_path_is_quoted_for_the_system_s_prompt(monkeypatch):
    assert systems.shell_word("my shop.toml") == "'my shop.toml'"
    monkeypatch.setattr(sys, "platform", "win32")
    assert systems.shell_word(r"C:\shops\a.toml") == r'"C:\shops\a.toml"'
