"""Keeps sources running: many at a time, on a schedule, and which of them need someone."""
