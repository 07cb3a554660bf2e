"""Paths into JSON, which tell a null from a missing member."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from msgspec import Struct

from stocktake.source.table import Mistake


class Every(Struct, frozen=True):
    """`[*]`, or with a name and a value `[name=value]`: those members of a list that have it.

    `!=` takes the others. `?=` prefers those that have it, and takes all if none does.
    """

    name: str | None = None
    value: str = ""
    test: str = "="


Step: TypeAlias = str | int | Every
Hit: TypeAlias = tuple[Any, dict[str, Any] | None]  # a value, and the object that holds it

_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_STEP = re.compile(
    rf"""(?:^|\.)(?P<name>[^.\[\]]+)
      | \.?\[\s*(?: (?P<index>-?[0-9]{{1,9}}) | (?P<quoted>{_QUOTED}) | \*?
        | (?P<member>[\w@-]+)\s*(?P<test>[!?]?=)=?\s*(?P<wanted>{_QUOTED}|[^\]"'=]+) )\s*\]""",
    re.VERBOSE,
)


def parse_path(text: str) -> tuple[Step, ...]:
    steps: list[Step] = []
    at = 0
    while at < len(text):
        step = _STEP.match(text, at)
        if not step:
            raise Mistake(
                "",
                f"can't read the path {text!r} from {text[at:]!r} on. Write one like "
                '`hits.hits`, `variants[0].price`, `tags[*]` or `meta["a.b"]`.',
            )
        steps.append(_step(step))
        at = step.end()
    return tuple(steps)


def _step(step: re.Match[str]) -> Step:
    if step["name"]:
        return Every() if step["name"] == "*" else step["name"]
    if step["index"]:
        return int(step["index"])
    if step["quoted"]:
        return step["quoted"][1:-1]
    if step["member"]:
        return Every(step["member"], step["wanted"].strip().strip("\"'"), step["test"])
    return Every()


def follow(
    start: Any, steps: tuple[Step, ...], resolve: Callable[[Any], Any] | None = None
) -> list[Hit]:
    """Everything at the end of a path. With `resolve` the data is JSON-LD.

    There a value may be a reference to another node, and one value stands for a list of one.
    """
    hits: list[Hit] = [(start, None)]
    for step in steps:
        hits = [hit for value, _ in hits for hit in _take(value, step, resolve)]
        if resolve:
            # A node is entered once, however many references lead to it.
            resolved = ((resolve(value), owner) for value, owner in hits)
            unique = {
                id(h[0]) if isinstance(h[0], dict) else -at: h for at, h in enumerate(resolved)
            }
            hits = list(unique.values())
    return hits


def _take(value: Any, step: Step, resolve: Callable[[Any], Any] | None) -> list[Hit]:
    if isinstance(step, str):
        if isinstance(value, dict):
            return [(value[step], value)] if step in value else []
        if not isinstance(value, list | tuple):
            return []
        if not (step.isdecimal() and len(step) < 10):
            members = {id(one): one for one in map(resolve, value)}.values() if resolve else value
            return [(one[step], one) for one in members if isinstance(one, dict) and step in one]
        step = int(step)
    return _entries(value, step, is_linked=resolve is not None)


def _entries(value: Any, step: int | Every, *, is_linked: bool) -> list[Hit]:
    if not isinstance(value, list | tuple):
        if is_linked or (isinstance(step, Every) and step.name):
            value = [value]
        elif isinstance(step, Every) and isinstance(value, dict):
            value = list(value.values())
        else:
            return []
    if isinstance(step, int):
        return [(value[step], None)] if -len(value) <= step < len(value) else []
    return [(one, None) for one in _chosen(value, step)]


def _chosen(members: Sequence[Any], step: Every) -> Sequence[Any]:
    if step.name is None:
        return members
    wanted = step.test != "!="
    chosen = [one for one in members if _has(one, step.name, step.value) == wanted]
    return members if step.test == "?=" and not chosen else chosen


def _has(member: Any, name: str, wanted: str) -> bool:
    if not isinstance(member, dict) or isinstance(member.get(name, []), dict | list):
        return False
    value = member[name]
    return (str(value).lower() if isinstance(value, bool) else str(value)) == wanted
