"""Talking to a live task's server."""

from __future__ import annotations

import json
import os
import re
import time
from dataclasses import dataclass, field
from email.message import Message
from http.client import HTTPException
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlencode

from schemas.addresses import is_loopback, plain_address
from schemas.errors import Fault, InputError, refusal
from schemas.progress import Progress, silent

TOKEN = "SHAREDTASK_TOKEN"
_TIMEOUT_SECONDS = 120
_PAUSES = (0.5, 1, 2, 4)
_REPLY_BYTES = 50_000_000
_WORTH_A_RETRY = (502, 503, 504)


class _NoRedirect(request.HTTPRedirectHandler):
    """A redirect would take the token along."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


@dataclass(frozen=True)
class Client:
    url: str
    token: str = field(repr=False)
    progress: Progress = silent

    def ask(
        self, path: str, body: bytes | None = None, **query: str | None
    ) -> tuple[dict[str, Any], Message]:
        """The reply and its headers. Every request is safe to repeat, so a lost one is."""
        given = urlencode({key: value for key, value in query.items() if value}, errors="replace")
        asked = request.Request(f"{self.url}/api/{path}?{given}".removesuffix("?"), body)
        asked.add_header("Authorization", f"Bearer {self.token}")
        asked.add_header("Content-Type", "application/octet-stream")
        proxies = request.ProxyHandler({} if is_loopback(self.url) else None)
        opener, pauses = request.build_opener(_NoRedirect, proxies), list(_PAUSES)
        while True:
            try:
                with opener.open(asked, timeout=_TIMEOUT_SECONDS) as reply:
                    return self._record(reply.read(_REPLY_BYTES), reply.status), reply.headers
            except HTTPError as error:
                if error.code not in _WORTH_A_RETRY or not pauses:
                    raise self._refused(error) from None
                trouble = f"status {error.code}"
            except (OSError, HTTPException) as error:
                reason = getattr(error, "reason", error)
                trouble = getattr(reason, "strerror", None) or str(reason)
                if not pauses:
                    remedy = "Check the address and try again. The same file never counts twice."
                    raise refusal(self.url, f"no answer came ({trouble})", remedy) from None
            self.progress(f"No answer from the server ({trouble}). Trying again.")
            time.sleep(pauses.pop(0))

    def _refused(self, error: HTTPError) -> InputError:
        faults = self._record(error.read(_REPLY_BYTES), error.code).get("faults")
        if not isinstance(faults, list) or faults == ["Not Found."]:
            return self.stranger(error.code)
        parts = (str(fault).partition(": ") for fault in faults)
        return InputError(
            *(Fault(where, what) if what else Fault(self.url, where) for where, _, what in parts)
        )

    def _record(self, content: bytes, status: int) -> dict[str, Any]:
        try:
            record = json.loads(content)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise self.stranger(status)
        return record

    def stranger(self, status: int) -> InputError:
        cause = f"the answer, with status {status}, is not from a sharedtask server"
        remedy = "Check the address. A redirect is not followed, and a proxy may limit uploads."
        return refusal(self.url, cause, remedy)


def connect(server: str, token: str | None, allow_http: bool, progress: Progress) -> Client:
    """``server`` may be the address of any of its tasks' pages."""
    token = (os.environ.get(TOKEN, "") if token is None else token).strip()
    if not (token.isascii() and token.isprintable() and token):
        cause = "the token holds odd characters" if token else "there is no token"
        raise refusal(TOKEN, cause, "Set this variable to the token that the organizers gave you.")
    if not plain_address(server):
        remedy = f"Give one such as https://tasks.example.org, and your token in {TOKEN}."
        raise refusal("--server", "this is not a plain http or https address", remedy)
    if server.lower().startswith("http:") and not (allow_http or is_loopback(server)):
        remedy = "Use the https address or, on a network that you trust, give --allow-http."
        raise refusal(server, "over http, others on the network could read your token", remedy)
    return Client(re.sub(r"(/tasks/[\w-]+(/board)?)?/*$", "", server, count=1), token, progress)
