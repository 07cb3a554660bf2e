"""Declarative shadow DOM, put where a browser draws it, so that selectors need not know of it."""

from turbohtml import Element, Node

_ROOT = "template:is([shadowrootmode=open i],[shadowrootmode=closed i])"


def flatten(page: Node) -> None:
    # Inner roots first, so that the slots which are left in a root are its own.
    for template in reversed(page.select(_ROOT)):
        if isinstance(host := template.parent, Element):
            _draw(host, template)


def _draw(host: Element, template: Element) -> None:
    light: dict[str, list[Node]] = {}
    for child in host.children:
        if child != template:
            name = child.attr("slot") if isinstance(child, Element) else None
            light.setdefault(name or "", []).append(child)
    for slot in template.select("slot"):
        if given := light.pop(slot.attr("name") or "", None):
            slot.replace_with(*given)
    # What no slot takes is not drawn, though its attributes and scripts may still be wanted.
    if unslotted := [node for nodes in light.values() for node in nodes if _is_more(node)]:
        host.append(hidden := Element("span", {"hidden": ""}))
        hidden.extend(unslotted)
    template.replace_with(*template.children[0].children)


def _is_more(node: Node) -> bool:
    return isinstance(node, Element) or bool(node.text.strip())
