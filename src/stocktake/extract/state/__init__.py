"""The data that a page carries for its own scripts. It is parsed, and never run."""

from functools import cached_property
from typing import Any

from turbohtml import Document, Element

from stocktake.extract.jsonld import NOT_JSON, embedded_json
from stocktake.extract.state import devalue, flight, javascript

_CODE = "script:not([src]):is(:not([type]),[type=''],[type=module i],[type*=javascript i])"


class State:
    """One page's scripts, each parsed at most once."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._data: dict[Element, Any] = {}
        self._variables: dict[Element, list[dict[str, Any]]] = {}

    @cached_property
    def code(self) -> dict[Element, str]:
        return {script: script.text for script in self._document.select(_CODE)}

    @cached_property
    def props(self) -> list[dict[str, Any]]:
        """Of each element in Next.js's flight data."""
        held = self._document.select("template[data-next-flight]")
        chunks = [embedded_json(one.attr("data-next-flight") or "") for one in held]
        chunks += [chunk for text in self.code.values() for chunk in flight.chunks_in(text)]
        return flight.props_in(chunks)

    def variables(self, name: str) -> list[dict[str, Any]]:
        """The assignments and calls of the scripts in which that name occurs."""
        named = (script for script, text in self.code.items() if name in text)
        return [one for script in named for one in self.variables_of(script)]

    def variables_of(self, script: Element) -> list[dict[str, Any]]:
        if script not in self._variables:
            self._variables[script] = [
                _nested(names, value) for names, value in javascript.named_values(script.text)
            ]
        return self._variables[script]

    def data_of(self, element: Element) -> Any:
        """The JSON in an element or, failing that, the first object that its code spells out."""
        if element not in self._data:
            data = embedded_json(element.text)
            if element.matches("#__NUXT_DATA__,[data-nuxt-data]"):
                data = devalue.unflattened(data)
            elif data is NOT_JSON and element.matches(_CODE):
                values = (value for _, value in javascript.named_values(element.text))
                data = next((v for v in values if v and isinstance(v, dict | list)), NOT_JSON)
            self._data[element] = data
        return self._data[element]


def _nested(names: list[str], value: Any) -> dict[str, Any]:
    for name in reversed(names[1:]):
        value = {name: value}
    return {names[0]: value}
