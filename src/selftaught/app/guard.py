"""Only this app's own page may talk to it. Other sites in the same browser, and whoever lacks the address, may not."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = ("127.0.0.1", "localhost")
MAX_BYTES = 2**22  # of a request; enough to name half a million samples
NO_TOKEN = "Open the whole address that selftaught label printed.", 403
SAFE_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    """Every path starts with the token, so the page's relative links carry it, and there is no cookie.

    Other users can read a browser's command line. So the browser is started with a ticket, which leads to the token
    once, and is worth nothing after.
    """

    def __init__(self, app: ASGIApp, token: str, ticket: str | None = None) -> None:
        self.app, self.token, self.ticket = app, token, ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFE_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = self.app if refusal is None else PlainTextResponse(*refusal, headers={"connection": "close"})
        if refusal == NO_TOKEN and self.ticket is not None and _starts_with(scope, self.ticket):
            app, self.ticket = RedirectResponse(f"/{self.token}/", 303, {"cache-control": "no-store"}), None
        await app(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if host.partition(":")[0] not in LOOPBACK_NAMES:  # any port will do, since a tunnel may change it
            return "This app answers only as 127.0.0.1 or localhost.", 403
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "This app answers only its own page.", 403
        if not _starts_with(scope, self.token):
            return NO_TOKEN
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BYTES:
            return "The request is too large, or does not say how large it is.", 413
        return None


def _starts_with(scope: Scope, secret: str) -> bool:
    offered = scope["path"].removeprefix("/").partition("/")[0]
    return secrets.compare_digest(offered.encode(errors="replace"), secret.encode())
