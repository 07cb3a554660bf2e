"""A request in, a response or a reason out: robots.txt, pacing, retries, logins and the browser."""

from stocktake.fetch.fetcher import Fetcher
from stocktake.fetch.pace import LocalPace, Pace
from stocktake.fetch.shared import shared_hosts

__all__ = ["Fetcher", "LocalPace", "Pace", "shared_hosts"]
