"""Reads the past again: proved selectors for a redesigned site, and a replay of its archive."""
