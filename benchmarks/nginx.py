"""Debian's nginx on loopback, serving one folder."""

import getpass
import shutil
import socket
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import ToolFailed

ECHO_MODULE = "/usr/lib/nginx/modules/ngx_http_echo_module.so"
CONFIGURATION = """
{modules}
daemon off;
user {user};
pid nginx.pid;
worker_rlimit_nofile 8192;
events {{ worker_connections 4096; }}
http {{
  types {{ text/html html; application/xml xml; application/json json; text/plain txt; }}
  charset utf-8;
  log_format status $status;
  access_log access.log status;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  sendfile on;
  gzip_static always;  # a page is kept as NAME.gz, so that compressing it takes no tool's core
  keepalive_requests 1000000;
  server {{
    {listen}
    root www;
    add_header Cache-Control max-age=0;  # a cache may keep a page, but must ask about it
    location = /api {{
      etag off; if_modified_since off;
      try_files /api/$arg_page.json /api/end.json;
    }}
    {delayed}
  }}
}}
"""
DELAYED = """location /p/ {{ echo_sleep {delay}; echo_exec @page; }}
    location @page {{ }}"""


@dataclass(frozen=True)
class Site:
    urls: list[str]  # each port is a host of its own, with the same pages
    folder: Path

    @property
    def url(self):
        return self.urls[0]

    @property
    def root(self):
        return self.folder / "www"

    def statuses(self):
        """How many replies had each status since the last call."""
        log = self.folder / "access.log"
        counts = Counter(map(int, log.read_text().split()))
        log.write_text("")
        return counts


@contextmanager
def serve(folder, delay=0.0, hosts=1):
    """Serve folder/www, with pages under /p/ late by `delay` seconds."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        raise ToolFailed("nginx is missing. On Debian: apt install nginx libnginx-mod-http-echo")
    with ExitStack() as held:
        free = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(hosts)]
        ports = [one.getsockname()[1] for one in free]
    site = Site([f"http://127.0.0.1:{port}" for port in ports], folder)
    site.root.mkdir()
    (site.root / "robots.txt").write_text("User-agent: *\nDisallow: /basket\n")
    (folder / "nginx.conf").write_text(
        CONFIGURATION.format(
            modules=f"load_module {ECHO_MODULE};" if delay else "",
            delayed=DELAYED.format(delay=delay) if delay else "",
            user=getpass.getuser(),
            listen=" ".join(f"listen 127.0.0.1:{port};" for port in ports),
        )
    )
    server = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
    try:
        while not (folder / "nginx.pid").exists():  # written once it listens
            if server.poll() is not None:
                raise ToolFailed(f"nginx did not start: {(folder / 'error.log').read_text()}")
            time.sleep(0.02)
        yield site
    finally:
        server.terminate()
        server.wait()
