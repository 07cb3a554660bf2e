"""Fetching only what changed: which pages to skip, and how current that leaves the catalog."""
