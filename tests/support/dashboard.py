"""A visitor to a running dashboard, with no browser."""

import http.client
import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode, urlsplit

import turbohtml

import stocktake


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @cached_property
    def document(self):
        return turbohtml.parse(self.body.decode())

    def texts(self, selector):
        return [" ".join(found.text.split()) for found in self.document.select(selector)]

    def values(self, selector, attribute):
        return [found.attrs[attribute] for found in self.document.select(selector)]

    @property
    def text(self):
        return self.texts("main")[0]


class Visitor:
    """Starts a dashboard on a free port of loopback."""

    def __init__(self, sources, **options):
        self.dashboard = stocktake.serve(sources, port=0, **options)
        self.url, _, token = self.dashboard.url.partition("/?token=")
        self.cookie = ""
        if token:
            self.get("/nothing", token=token)

    def send(self, method, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if self.cookie:
            headers["Cookie"] = self.cookie
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        try:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            self.cookie = reply.headers.get("Set-Cookie", self.cookie).partition(";")[0]
            return Answer(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def get(self, path, **query):
        return self.send("GET", f"{path}?{urlencode(query)}" if query else path)

    def post(self, path, form, **headers):
        kind = "application/x-www-form-urlencoded"
        return self.send("POST", path, urlencode(form), Content_Type=kind, **headers)

    def whole(self, path, **query):
        """A page that comes in parts, once it has them all."""
        while (answer := self.get(path, **query)).texts("[data-working]"):
            pass
        return answer

    def press(self, page, label):
        """Send the form of the first button whose name begins so, and follow the redirect."""
        answer = self.post(*form_of(page, label))
        assert answer.status == 303
        return self.get(answer.headers["Location"])

    def crawl(self, most_alike=3):
        """Every page that links lead to, but only a few with the same parameters."""
        waiting, seen, kinds = ["/"], {"/"}, {}
        while waiting:
            path = waiting.pop(0)
            yield path, (answer := self.get(path))
            if "Content-Disposition" in answer.headers:
                continue
            for link in answer.values("a[href]", "href"):
                link = link.partition("#")[0]
                parts = urlsplit(link)
                kind = (
                    re.sub(r"\d+", "", parts.path),
                    *(pair.partition("=")[0] for pair in parts.query.split("&")),
                )
                if link and link not in seen and kinds.setdefault(kind, 0) < most_alike:
                    kinds[kind] += 1
                    seen.add(link)
                    waiting.append(link)


def form_of(page, label):
    for form in page.document.select("form[method=post]"):
        for button in form.select("button"):
            if button.attrs.get("aria-label", button.text).lower().startswith(label.lower()):
                given = {one.attrs["name"]: one.attrs["value"] for one in form.select("input")}
                return form.attrs["action"], given | {"verdict": button.attrs.get("value", "")}
    raise AssertionError(f"There is no button {label!r}")
