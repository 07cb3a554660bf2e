"""Answers for a person who is waiting: a screenful at a time, in a bounded time at any size."""
