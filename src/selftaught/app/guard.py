"""Only this app's own page may talk to it. Other sites in the same browser, and whoever lacks the address, may not."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = ("127.0.0.1", "localhost")
MOST_BYTES = 2**22  # of a request; enough to name half a million samples
SAFE_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    """Every path starts with the token, so the page's relative links carry it, and there is no cookie."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFE_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = self.app if refusal is None else PlainTextResponse(*refusal, headers={"connection": "close"})
        await app(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if host.partition(":")[0] not in LOOPBACK_NAMES:  # any port will do, since a tunnel may change it
            return "This app answers only as 127.0.0.1 or localhost.", 403
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "This app answers only its own page.", 403
        offered = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(offered.encode(errors="replace"), self.token.encode()):
            return "Open the whole address that selftaught label printed.", 403
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BYTES:
            return "The request is too large, or does not say how large it is.", 413
        return None
