"""Logs in through a site's own form, and again when the session has expired."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import turbohtml

from stocktake.fetch.breakers import delay_before
from stocktake.fetch.client import Client
from stocktake.fetch.robots import resolve
from stocktake.model.http import Request, Response
from stocktake.model.observation import Unknown
from stocktake.source.http import Http, Login

# Once this many logins have not opened the page that prompted them, some pages are just closed
# to this user, and a wall means expiry only if a page that was open has closed too.
_FUTILE_LOGINS = 2


class Form(NamedTuple):
    action: str
    preset: dict[str, str]  # hidden inputs such as a CSRF token, ticked boxes, the first button


def find_form(page: Response, login: Login) -> Form | None:
    """The form that has the most of the login's inputs. One that registers has more besides."""
    best, best_score = None, (0, 0)
    for form in turbohtml.parse(page.body).select("form"):
        preset, typed = _inputs(form)
        score = len(typed & login.form.keys()), -len(typed)
        if score > best_score:
            best, best_score = Form(resolve(page.url, form.attr("action") or ""), preset), score
    return best


def _inputs(form: turbohtml.Element) -> tuple[dict[str, str], set[str]]:
    """The values that a form sends by itself, and the names of those that a person types."""
    preset: dict[str, str] = {}
    typed, pressed = set(), False
    for control in form.select("input[name], button[name], select[name]"):
        name, value = control.attr("name") or "", control.attr("value")
        kind = (control.attr("type") or ("submit" if control.tag == "button" else "")).lower()
        if kind == "hidden" or (kind == "submit" and not pressed):
            preset[name] = value or ""
            pressed |= kind == "submit"
        elif kind in ("checkbox", "radio") and control.attr("checked") is not None:
            preset[name] = value or "on"
        elif kind not in ("submit", "button", "reset", "checkbox", "radio"):
            typed.add(name)
    return preset, typed


def sent_to_login(response: Response, login: Login | None) -> bool:
    if not (login and response.redirected):
        return False
    asked, landed = urlsplit(login.url), urlsplit(response.url)
    if asked.path in ("", "/") and not asked.query:
        return False  # removed items are sent to the home page too
    return landed.path == asked.path and asked.query in landed.query


class Session:
    def __init__(self, login: Login, http: Http, client: Client) -> None:
        self.logins = 0
        self._login, self._http, self._client = login, http, client
        self._lock = asyncio.Lock()
        self._failure: Unknown | None = None
        self._futile = 0
        # Asks again for the last page that was read since the login: is it walled now?
        self._has_closed: Callable[[], Awaitable[bool]] | None = None

    async def objection(self) -> Unknown | None:
        """Waits for a login. Without one nothing is fetched: a guest may be shown other prices."""
        async with self._lock:
            if not self.logins:
                await self._log_in()
        return self._failure

    def page_read(self, has_closed: Callable[[], Awaitable[bool]]) -> None:
        self._has_closed = has_closed

    def login_was_futile(self) -> None:
        self._futile += 1

    async def renew(self, logins_seen: int, again: bool) -> bool:
        """Log in again, unless that is no use or another page has. True if this call did."""
        async with self._lock:
            # A refused password is never sent twice, since that gets accounts locked.
            if self._failure or self.logins != logins_seen:
                return False
            if not self._has_closed:
                if self.logins > 1:
                    return False
            elif self._futile >= _FUTILE_LOGINS and (again or not await self._has_closed()):
                return False
            await self._log_in()
            return True

    async def _log_in(self) -> None:
        for retry in range(self._http.retries + 1):
            if retry:
                await asyncio.sleep(delay_before(retry, self._http.backoff))
            failure, transient = await self._submit()
            if not transient:
                break
        self._failure = failure and Unknown(failure.reason, f"the login failed: {failure.detail}")
        self.logins += 1
        self._has_closed = None

    async def _submit(self) -> tuple[Unknown | None, bool]:
        page = await self._client.get(Request(self._login.url), crawling=False)
        if page.failure and (page.status is None or page.status >= 500 or page.status == 429):
            return page.failure, page.transient
        form = find_form(page, self._login) or Form(self._login.url, {})
        origin = "{0.scheme}://{0.netloc}".format(urlsplit(page.url))
        headers = {
            "content-type": "application/x-www-form-urlencoded",
            "origin": origin,  # CSRF checks want these two
            "referer": page.url,
        }
        body = urlencode(form.preset | self._login.form).encode()
        reply = await self._client.get(
            Request(form.action, body, tuple(headers.items())), crawling=False
        )
        refused = "check `form` in [login]"
        if reply.status in (400, 401, 403, 422):
            return Unknown("auth_wall", f"HTTP {reply.status}; {refused}"), False
        if reply.failure and not (reply.redirected and reply.status == 404):
            return Unknown("auth_wall", reply.failure.detail), reply.transient
        # Other pages may have a login box whoever looks at them.
        asked_at = {urlsplit(url).path for url in (page.url, form.action)}
        if urlsplit(reply.url).path in asked_at and find_form(reply, self._login):
            return Unknown("auth_wall", f"the site showed its form again; {refused}"), False
        return None, False
