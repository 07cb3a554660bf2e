"""Sends messages: alerts that opened or cleared, watched changes, and digests."""
