"""The checks before every request, and the headers after it."""

import secrets
from typing import Any
from urllib.parse import quote, urlencode

from flask import Flask, Response, abort, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue

from stocktake.web.access import Access, is_same

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",
}
_OPEN = ("static", "sign_in")
_PAGES = ("/s/", "/digest", "/compare")


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Any) -> bool:
        # Behind a proxy that ends TLS, only the browser knows the scheme.
        return (request.origin or request.referrer or "").startswith("https://")


def _own(path: str) -> str:
    """A redirect never leaves the dashboard."""
    return path if path.startswith(_PAGES) and path.isprintable() else url_for("sources")


def guard(app: Flask, access: Access, port: int) -> None:
    # Browsers share cookies between the ports of a host, so a cookie would be no proof of origin.
    # The forms carry a secret that only this server's pages hold.
    form_secret = secrets.token_urlsafe(32)
    app.secret_key = secrets.token_bytes(32)
    app.session_interface = _Sessions()
    app.config.update(SESSION_COOKIE_NAME=f"stocktake-{port}", SESSION_COOKIE_SAMESITE="Lax")
    app.jinja_env.globals.update(form_secret=form_secret, read_only=access.read_only)

    def is_signed_in() -> bool:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return "signed_in" in session or access.is_token(bearer)

    @app.before_request
    def check() -> ResponseReturnValue | None:
        if not access.answers_to(request.headers.get("Host", "")):
            said = "The dashboard does not answer to this host name. Add it with --allow-host.\n"
            return Response(said, 400, mimetype="text/plain")
        changes = request.method not in ("GET", "HEAD")
        if changes and request.headers.get("Sec-Fetch-Site") not in (None, "same-origin"):
            abort(403, "This form was sent from another site. Nothing was changed.")
        if request.endpoint in _OPEN:
            return None
        if not changes and access.is_token(request.args.get("token", "")):
            session["signed_in"] = True
            if request.headers.get("Sec-Fetch-Mode") == "navigate":  # out of the address bar
                rest = [pair for pair in request.args.items(multi=True) if pair[0] != "token"]
                return redirect(f"{_own(quote(request.path))}?{urlencode(rest)}".rstrip("?"), 303)
        if not is_signed_in():
            wanted = url_for("sources") if changes else request.full_path.rstrip("?")
            return render_template("sign_in.html", wanted=wanted), 401
        if changes and access.read_only:
            abort(403, "This dashboard is read-only.")
        if changes and not is_same(request.form.get("csrf", ""), form_secret):
            abort(403, "This form is out of date, and nothing was changed. Reload its page.")
        return None

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.endpoint != "static":
            response.headers["Cache-Control"] = "no-store"
        return response

    @app.post("/sign-in")
    def sign_in() -> ResponseReturnValue:
        wanted = _own(request.form.get("wanted", ""))
        if not access.is_token(request.form.get("token", "").strip()):
            return render_template("sign_in.html", wanted=wanted, is_wrong=True), 401
        session["signed_in"] = True
        return redirect(wanted, 303)
