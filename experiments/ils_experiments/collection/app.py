"""The web app. All pages share one URL, so the browser's history holds no earlier trial.

Requests are carried out one at a time, and no page is sent until what it shows has been committed.
A page sends its form until it gets an answer, so every step must be safe to repeat.
"""

import hashlib
import logging
import secrets
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from itertools import zip_longest

from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ils_experiments.collection.batches import Batches
from ils_experiments.collection.links import Link, read_link
from ils_experiments.collection.pages import Pages
from ils_experiments.collection.questions import MAX_ANSWER_LENGTH
from ils_experiments.collection.refusal import Refusal
from ils_experiments.collection.study import Input, Player, Study

logger = logging.getLogger(__name__)

MAX_BODY_BYTES = 4096
_BYTES_A_QUESTION = 10 * MAX_ANSWER_LENGTH  # a form spells one character in up to nine bytes
_FLAGS = {"true": True, "false": False}
_YEAR = 365 * 24 * 3600
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def _seconds(text: str | None) -> float | None:
    """A faulty clock is no reason to lose a choice."""
    with suppress(ValueError):
        if 0 <= (seconds := float(text or "")) < _YEAR:
            return seconds
    return None


def _inputs(form: QueryParams) -> Iterator[Input]:
    """A form holds every input that its page has had no answer to, from `trial` on."""
    first = form.get("trial", "")
    start = int(first) if first.isdecimal() and len(first) < 9 else 0
    fields = zip_longest(*map(form.getlist, ("choice", "response_time", "early", "input")))
    for trial, (reply, seconds, early, id) in enumerate(fields, start):
        yield Input(trial, reply or "", _seconds(seconds), _FLAGS.get(early), id)


class _Visit:
    """One request, from a browser that is known by the secret in its cookie."""

    def __init__(self, study: Study, pages: Pages, request: Request) -> None:
        self._study, self._pages, self._request = study, pages, request
        self._cookie = f"ils-{study.id}"  # studies on one host share a cookie jar
        self._secret = request.cookies.get(self._cookie) or secrets.token_urlsafe()
        self._browser = hashlib.sha256(self._secret.encode()).hexdigest()

    def respond(self, form: QueryParams | None) -> Response:
        try:
            link = read_link(self._request.query_params, self._study.design.kept_parameters)
            # The form's copy shows that it came from us.
            if form is not None and form.get("browser") != self._browser:
                raise Refusal(
                    "This page is out of date, or your browser blocks this site's cookie. "
                    "Allow the cookie, and reload the page.",
                    HTTPStatus.FORBIDDEN,
                )
            player = self._study.find(self._browser, link.participant)
            if form is None:
                return self._arrive(player, link)
        except Refusal as refusal:
            return self._page("notice", refusal=refusal)
        try:
            return self._act(form, player, link)
        except Refusal as refusal:
            return self._resume(player, refusal, begun=True)

    def _arrive(self, player: Player | None, link: Link) -> Response:
        if not player:
            return self._welcome()
        if player.in_doubt or link.participant != player.link.participant:
            return self._ask_whose(player, link, player.in_doubt)
        return self._resume(player)

    def _ask_whose(self, player: Player, link: Link, in_doubt: bool) -> Response:
        own_link = link.participant == player.link.participant
        return self._page("whose", player, in_doubt=in_doubt, own_link=own_link)

    def _welcome(self) -> Response:
        self._study.expect_another(self._browser)
        return self._page("consent")

    def _resume(
        self, player: Player | None, refusal: Refusal | None = None, begun: bool = False
    ) -> Response:
        if not player:
            name = "consent"
        elif self._study.questions_for(player):
            name = "questions"
        elif player.game.finished:
            name = "game-over"
        else:
            name = "game" if begun or player.game.played else "instructions"
        return self._page(name, player, refusal)

    def _act(self, form: QueryParams, player: Player | None, link: Link) -> Response:
        step = form.get("step")
        if player and form.get("game", str(player.id)) != str(player.id):
            # The page is older than this game. It is the same person's only if nothing came since.
            if step == "agree" and not player.game.played and not player.answers:
                return self._resume(player)
            return self._ask_whose(player, link, True)
        stranger = not player or link.participant != player.link.participant
        if step == "agree" and stranger and (not player or player.in_doubt):
            return self._start(form, link)
        if not player:
            return self._page("notice" if step == "leave" and link.participant else "consent")
        match step:
            case "ask":
                return self._ask_whose(player, link, True)
            case "new" if stranger:
                return self._welcome()
            case "resume":
                self._study.set_doubt(player, False)
            case "answer" if form.get("trial") == str(player.game.played + 1):
                self._study.answer(player, form)
            case "choose":
                for given in _inputs(form):
                    self._study.play(player, given)
            case "leave" if player.game.finished and not self._study.questions_for(player):
                self._study.hand_over(self._browser)
                return self._page("notice" if link.participant else "consent")
        return self._resume(player, begun=step == "begin")

    def _start(self, form: QueryParams, link: Link) -> Response:
        try:
            if form.get("consent", self._study.consent_version) != self._study.consent_version:
                raise Refusal("This form has just been changed. Please read it again.")
            self._study.start(self._browser, link)
        except Refusal as refusal:
            return self._page("consent", refusal=refusal)
        return self._resume(self._study.find(self._browser, link.participant))

    def _page(
        self,
        name: str,
        player: Player | None = None,
        refusal: Refusal | None = None,
        **values: object,
    ) -> Response:
        values |= {
            "browser": self._browser,
            "game_id": player.id if player else self._study.game_in(self._browser),
            "message": str(refusal or ""),
        }
        html = self._pages.render(name, player, **values)
        response = HTMLResponse(html, refusal.status if refusal else HTTPStatus.OK, _HEADERS)
        # A form that came without the cookie may be another site's, and must not replace it.
        if self._request.method == "GET" and not self._request.cookies.get(self._cookie):
            # With no path, the cookie belongs to whatever folder a proxy serves the study under.
            secure = self._request.url.scheme == "https"
            response.set_cookie(
                self._cookie, self._secret, _YEAR, path=None, secure=secure, httponly=True
            )
        return response


def make_app(study: Study) -> Starlette:
    design, pages, batches = study.design, Pages(study), Batches[Response](study.transaction)
    pictures = {p.name: p for arm in design.arms.values() for p in arm.pictures.values()}

    async def visit(request: Request) -> Response:
        try:
            form = QueryParams(await request.body()) if request.method == "POST" else None
            return await batches.run(lambda: _Visit(study, pages, request).respond(form))
        except ClientDisconnect:
            return Response(status_code=HTTPStatus.BAD_REQUEST)
        except sqlite3.Error as error:
            logger.error("The data file failed: %s. Open pages will keep trying.", error)
            return Response("Try again in a moment.", HTTPStatus.SERVICE_UNAVAILABLE, _HEADERS)

    async def picture(request: Request) -> Response:
        if not (found := pictures.get(request.path_params["name"])):
            return Response(status_code=HTTPStatus.NOT_FOUND)
        headers = _HEADERS | {"Cache-Control": f"max-age={_YEAR}, immutable"}
        return Response(found.content, headers=headers, media_type=found.media_type)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        study.close()  # folds SQLite's side files into the data file

    routes = [
        Route("/", visit, methods=["GET", "POST"]),
        Route("/pictures/{name}", picture),
        Mount("/static", StaticFiles(packages=[("ils_experiments.collection", "static")])),
    ]
    most = MAX_BODY_BYTES + _BYTES_A_QUESTION * max(len(design.before), len(design.after))
    return Starlette(routes=routes, lifespan=lifespan, max_body_size=most)
