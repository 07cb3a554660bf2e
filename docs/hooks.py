"""The site has only docs/, so a link to another file of the repository is shown as its path."""

import re

_LINK_OUT = re.compile(r"\[([^\]]+)\]\(\.\./([^)#]+)[^)]*\)")


def on_page_markdown(markdown: str, **_: object) -> str:
    return _LINK_OUT.sub(r"\1 (`\2` in the repository)", markdown)
