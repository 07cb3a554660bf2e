"""The values that a script spells out. What it would have to compute is left out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from stocktake.extract.jsonld import NOT_JSON, whole_json
from stocktake.extract.state.trees import UNREAD, Tree

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_CODE = 5_000_000  # characters
_Scope: TypeAlias = dict[str, Any]
_NAMING = {
    "variable_declarator": ("name", "value"),
    "assignment_expression": ("left", "right"),
    "call_expression": ("function", "arguments"),
}
_GLOBAL = re.compile(r"^(?:window|self|globalThis)\.")
_NAME = re.compile(r"[\w$]+(?:\.[\w$]+){0,20}")
_BRACKETED = re.compile(r"""\[["']([\w$]+)["']\]""")
_CONSTANTS = {"true": True, "false": False, "null": None, "!0": True, "!1": False}
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,99}|(?=\.))(\.\d*)?(e[+-]?\d{1,3})?", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(?:u\{(\w{1,6})\}|u(\w{4})|x(\w\w)|(\r\n|.))", re.DOTALL)
_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | {"\n": "", "\r\n": ""}


@cache
def _language() -> "Language":
    import tree_sitter
    import tree_sitter_javascript

    return tree_sitter.Language(tree_sitter_javascript.language())


def named_values(code: str) -> Iterator[tuple[list[str], Any]]:
    """What is assigned to each name, and the arguments with which each is called."""
    from tree_sitter import Parser

    source = code.encode(errors="replace") if len(code) <= MAX_CODE else b""
    waiting = [Parser(_language()).parse(source).root_node]
    while waiting:
        node = waiting.pop()
        name, written = _naming(node)
        value = _whole_value(written) if written else UNREAD
        if value is not UNREAD:
            yield name.split("."), value
        # Arguments may be functions, with assignments of their own.
        if value is UNREAD or node.type == "call_expression":
            waiting += reversed(node.named_children)


def _naming(node: "Node") -> "tuple[str, Node | None]":
    # A cut script may have lost the end of a number or of a list.
    if node.type not in _NAMING or node.has_error:
        return "", None
    target, written = map(node.child_by_field_name, _NAMING[node.type])
    if target is None or target.end_byte - target.start_byte > 200:
        return "", None
    name = _GLOBAL.sub("", _BRACKETED.sub(r".\1", _text(target)))
    return name, written if _NAME.fullmatch(name) else None


def _whole_value(node: "Node") -> Any:
    if node.type in ("object", "array") and (data := whole_json(_text(node))) is not NOT_JSON:
        return data
    with suppress(ValueError, ArithmeticError, RecursionError, OSError):
        return Tree().of(_value(node, {}))
    return UNREAD


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _parts(node: "Node") -> "list[Node]":
    return [part for part in node.named_children if not part.is_extra]


def _value(node: "Node", scope: _Scope) -> Any:
    kind = node.type
    if kind == "object":
        pairs = (_parts(pair) for pair in node.named_children if pair.type == "pair")
        return {_key(key): _value(value, scope) for key, value in pairs}
    if kind in ("array", "arguments"):
        return _entries(node, scope)
    if kind in ("string", "template_string"):
        is_filled = kind != "string" and "${" in _text(node)
        return UNREAD if is_filled else _unescaped(_text(node)[1:-1])
    if kind == "parenthesized_expression":
        return _value(_parts(node)[0], scope)
    if kind in ("call_expression", "new_expression"):
        return _result(_parts(node), scope)
    if kind == "identifier":
        return scope.get(_text(node), UNREAD)
    return _plain(_text(node)) if node.end_byte - node.start_byte < 200 else UNREAD


def _entries(node: "Node", scope: _Scope) -> Any:
    """A list with `...others` in it is only a part of the list."""
    parts = _parts(node)
    is_part = any(part.type == "spread_element" for part in parts)
    return UNREAD if is_part else [_value(part, scope) for part in parts]


def _plain(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        return Decimal(text) if number[1] or number[2] else int(text)
    return _CONSTANTS.get(text, UNREAD)


def _key(node: "Node") -> str:
    return _unescaped(_text(node)[1:-1]) if node.type == "string" else _text(node)


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2] or escape[3]
        return chr(int(code, 16)) if code else _ESCAPED.get(escape[4], escape[4])

    if "\\" not in text:
        return text
    halves = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "replace")


def _result(call: "list[Node]", scope: _Scope) -> Any:
    """Of the few calls that serializers write."""
    function = call[0]
    while function.type == "parenthesized_expression":
        function = _parts(function)[0]
    given = _entries(call[-1], scope) if call[-1].type == "arguments" else UNREAD
    if given is UNREAD:
        return UNREAD
    if function.type == "function_expression":
        return _returned(function, given)
    match _text(function), given:
        case "JSON.parse", [str(text)]:
            return UNREAD if (data := whole_json(text)) is NOT_JSON else data
        case "Date", [int(milliseconds)]:
            return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
        case "Array", [int()]:
            return []  # filled in by index
        case (("Set" | "Object.freeze"), [value]):
            return value
    return UNREAD


def _returned(function: "Node", given: list[Any]) -> Any:
    """Nuxt 2 passes repeated values as arguments: `function(a,b){a.x=b;return {p:a}}({},5)`."""
    parameters, body = _parts(function)[-2:]
    scope = dict(zip(map(_text, _parts(parameters)), given, strict=False))
    for statement in _parts(body):
        inner = _parts(statement)[:1]
        if statement.type == "return_statement" and inner:
            return _value(inner[0], scope)
        if statement.type != "expression_statement" or not _carried_out(inner[0], scope):
            break
    return UNREAD


def _carried_out(step: "Node", scope: _Scope) -> bool:
    """Whether it only fills in one of the arguments. Any other step could change a value."""
    if step.type == "call_expression":
        return bool(re.match(r"[\w$]+\.(?:add|set)\(", _text(step)))  # of a Set or Map, unread
    if step.type != "assignment_expression":
        return False
    target, written = _parts(step)
    if target.type not in ("member_expression", "subscript_expression"):
        return False
    name, place = _parts(target)[:2]
    holder, key = scope.get(_text(name)), _key(place)
    if isinstance(holder, dict):
        holder[key] = _value(written, scope)
    elif isinstance(holder, list) and key == str(len(holder)):
        holder.append(_value(written, scope))
    else:
        return False
    return True
