"""Which task a request is for, and which team makes it."""

import os
from collections.abc import Sequence
from http import HTTPStatus
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from evaluator.server.boards import Boards
from evaluator.server.errors import Denied
from evaluator.server.live import LiveTask, Team
from evaluator.server.teams import team_of_token
from evaluator.server.web.guards import Bodies, Rate
from schemas import limits
from schemas.errors import suggestion


class Service:
    """What a process keeps between requests."""

    def __init__(self, tasks: Sequence[LiveTask], upload_limit: int) -> None:
        self.tasks = {live.address: live for live in tasks}
        self.boards = {live: Boards(live) for live in tasks}
        self.bodies = Bodies(upload_limit)
        self.requests = Rate(limits.REQUESTS_A_MINUTE, "requests")
        self.uploads = Rate(limits.UPLOADS_A_MINUTE, "uploads")
        # Each has threads of its own, so that a rush of uploads holds up no page, and a rush of
        # readers no upload before its time is taken.
        self._admitting = CapacityLimiter(4)
        self.scoring = CapacityLimiter(min(max(2, os.cpu_count() or 1), 4))

    async def team(self, live: LiveTask, token: str | None) -> Team | None:
        if not token:
            return None
        team = await to_thread.run_sync(team_of_token, live, token, limiter=self._admitting)
        if team:
            self.requests.admit((live, team))
        return team


def cookie_name(live: LiveTask) -> str:
    return f"sharedtask-{live.address}"


def no_entry(*, had_token: bool) -> Denied:
    if had_token:
        cause = "it is wrong, revoked or for another task"
        return Denied(HTTPStatus.UNAUTHORIZED, "the token", cause, "Ask the organizers for one.")
    remedy = "Sign in, or send it in the header `Authorization: Bearer TOKEN`."
    return Denied(HTTPStatus.UNAUTHORIZED, "the request", "this needs a team's token", remedy)


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _bearer(
    sent: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> str | None:
    return sent.credentials if sent else None


Served = Annotated[Service, Depends(_service)]
Bearer = Annotated[str | None, Depends(_bearer)]


async def _live(
    service: Served, task: Annotated[str, Path(description="The task's `address`.")]
) -> LiveTask:
    if task not in service.tasks:
        remedy = suggestion(task, service.tasks)
        raise Denied(HTTPStatus.NOT_FOUND, "the server", "there is no such task", remedy)
    return service.tasks[task]


Live = Annotated[LiveTask, Depends(_live)]


async def _reader(request: Request, service: Served, live: Live, token: Bearer) -> Team | None:
    """A cookie whose token is revoked only signs its browser out."""
    team = await service.team(live, token or request.cookies.get(cookie_name(live)))
    if token and not team:
        raise no_entry(had_token=True)
    return team


Reader = Annotated[Team | None, Depends(_reader)]


async def _member(team: Reader) -> Team:
    if team is None:
        raise no_entry(had_token=False)
    return team


Member = Annotated[Team, Depends(_member)]
