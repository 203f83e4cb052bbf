"""`ils serve`, played in a real browser."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import gymnasium as gym
import httpx2
import pandas as pd
import pytest
import uvicorn
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from ils_experiments import export, status
from ils_experiments.collection.app import make_app
from ils_experiments.collection.database import connect
from ils_experiments.collection.study import Study
from ils_experiments.collection.study_file import read_study_file

LANDSLIDE, MATCHING, IOWA = "ILS/LandslideHigh-v0", "ILS/Matching-v0", "ILS/IowaGambling-v0"
PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=30_000)


class Server:
    """The command, in a process of its own."""

    def __init__(self, data):
        self.data, self.process, self.port = data, None, 0

    def start(self, *arguments):
        command = [Path(sys.executable).with_name("ils"), "serve", *arguments]
        self.process = subprocess.Popen(
            [*command, "--data", self.data, "--port", str(self.port)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.link = self.process.stdout.readline().strip()
        assert self.link.startswith("http://127.0.0.1:"), self.link
        self.port = httpx2.URL(self.link).port
        return self.link

    def stop(self, how=signal.SIGKILL):
        """Returns what the server printed after its link."""
        self.process.send_signal(how)
        self.process.wait(30)
        with self.process.stdout as printed:
            return printed.read()


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path / "study.db")
    yield server
    if server.process and server.process.returncode is None:
        server.stop()


class Line(ThreadingHTTPServer):
    """A proxy on loopback that can delay, hold back or lose answers.

    With no server behind it, it stands in for a recruitment service, and notes each address.
    """

    def __init__(self, behind=None):
        super().__init__(("127.0.0.1", 0), Relay)
        self.behind, self.link = behind, f"http://127.0.0.1:{self.server_port}/"
        self.delay, self.answers_to_lose, self.asked = 0, 0, []
        self.open = threading.Event()
        self.open.set()


class Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        line = self.server
        line.asked.append(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        code, headers, answer = 200, [("Content-Type", "text/html")], b"Credit granted"
        time.sleep(line.delay / 2)
        if line.behind:
            with closing(HTTPConnection(*line.behind)) as server:
                server.request(self.command, self.path, body, dict(self.headers))
                reply = server.getresponse()
                code, headers, answer = reply.status, reply.getheaders(), reply.read()
        time.sleep(line.delay / 2)
        line.open.wait(30)
        if line.answers_to_lose:
            line.answers_to_lose -= 1
            return
        with suppress(OSError):  # the page has gone
            self.send_response_only(code)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def data(tmp_path):
    return tmp_path / "study.db"


@pytest.fixture
def lines():
    with ExitStack() as stack:

        def start(behind=None):
            line = stack.enter_context(Line(behind))
            threading.Thread(target=line.serve_forever, args=(0.01,)).start()
            stack.callback(line.shutdown)
            stack.callback(line.open.set)
            return line

        yield start


@pytest.fixture
def serve(data, lines):
    """Serves a study file from a thread, and returns the line that leads to it."""
    with ExitStack() as stack:

        def serve(task=None, settings="", top="", bottom=""):
            arm = f'[arm.a]\ntask = "{task}"\nsettings = {{ {settings} }}\n' if task else ""
            data.with_name("study.toml").write_text(f"{top}\n{arm}{bottom}", encoding="utf-8")
            study = Study(read_study_file(data.with_name("study.toml")), data, seed=0)
            server = uvicorn.Server(uvicorn.Config(make_app(study), log_config=None, ws="none"))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return lines(listener.getsockname())

        yield serve


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(chromium, request):
    with chromium.new_context(**getattr(request, "param", {})) as context:
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
    assert errors == []


def begin(page, link):
    page.goto(link)
    for next_page in ("instructions", "game"):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.wait_for_selector(f"[data-page={next_page}]")


def await_trial(page, trial):
    page.wait_for_function("trial => !unanswered.length && main.dataset.trial == trial", arg=trial)


def press(page, name):
    page.get_by_role("button", name=name).click()


def set_clock(page, milliseconds):
    """The page's clock, and that of its events, stand still, so a busy machine changes nothing."""
    page.evaluate(
        """now => {
            performance.now = () => now;
            Object.defineProperty(Event.prototype, "timeStamp", {value: now, configurable: true});
        }""",
        milliseconds,
    )


# pandas before 3.1 reads floats inexactly, and these must replay to the last bit.
FLOATS = "share win loss income investment investment_ratio p_landslide property wealth fraction_a"


def exported(ils, data):
    ils("export", data, "--out", "trials.csv")
    return pd.read_csv("trials.csv", converters=dict.fromkeys(FLOATS.split(), float))


def assert_replays(trials):
    """Each person's rows are exactly what the env gives."""
    for _, rows in trials.groupby("participant"):
        first, typed = rows.iloc[0], "share" in rows
        settings = json.loads(first["task_settings"]) | ({"continuous": True} if typed else {})
        env = gym.make(first["task"], **settings)
        env.reset(seed=int(first["seed"]))
        for row in rows.to_dict("records"):
            *_, terminated, _, info = env.step(row["share" if typed else "action"])
            assert info == {name: row[name] for name in info}
        assert terminated == first["finished"]


def check_finished_game(page, data, ils, length):
    trials = exported(ils, data)
    assert trials["trial"].tolist() == list(range(1, length + 1))
    assert trials["finished"].all()
    assert set(trials["completion_code"]) == {page.inner_text("#code")}
    assert_replays(trials)
    return trials


def test_eighty_quick_presses_on_a_slow_line_are_eighty_trials(page, serve, data, ils):
    line = serve(MATCHING, "trials = 80")
    begin(page, line.link + "?PROLIFIC_PID=scripted")
    line.delay = 0.25
    for trial in range(80):
        page.keyboard.press("aB12b"[trial % 5])
        if trial % 8 == 7:  # as many as may be on their way
            await_trial(page, trial + 2)
    trials = check_finished_game(page, data, ils, 80)
    assert trials["action"].tolist() == [0, 1, 0, 1, 1] * 16
    assert (trials["early"] | (trials["response_time"] >= 0.1)).all()
    ils("fit", "trials.csv", "--task", MATCHING, "--model", "q-learning", "--jobs", 1, "--out", "f")
    fits = pd.read_csv("f/fits.csv").query("model == 'q-learning'")
    assert fits[["participant", "n_trials"]].to_numpy().tolist() == [["scripted", 80]]


def test_presses_that_cannot_count_are_refused_in_words(page, serve, data):
    line = serve(IOWA, "trials = 9")
    begin(page, line.link)
    line.open.clear()
    page.keyboard.type("abcdabcda")
    expect(page.get_by_role("alert")).to_contain_text("That did not count")
    line.open.set()
    await_trial(page, 9)
    line.open.clear()
    page.keyboard.type("ba")
    line.open.set()
    expect(page.get_by_role("alert")).to_contain_text("did not count")
    assert export(data)["action"].tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 1]


def test_a_response_time_is_true_or_marked(page, serve, data):
    line = serve(MATCHING)
    begin(page, line.link)
    set_clock(page, 10**6)
    page.keyboard.press("a")
    await_trial(page, 2)
    line.open.clear()
    set_clock(page, 10**6 + 1234)
    page.keyboard.type("bb")  # the second comes before the first one's result
    line.open.set()
    await_trial(page, 4)
    set_clock(page, 10**6 + 1234 + 30)  # too soon to be a response to it
    page.keyboard.press("a")
    await_trial(page, 5)
    page.reload()
    expect(page.get_by_role("heading")).to_have_text("Trial 5 of 240")
    page.keyboard.press("a")
    await_trial(page, 6)
    trials = export(data).iloc[1:]
    assert trials["response_time"].fillna(-1).tolist() == [1.234, -1, 0.03, -1]
    assert trials["early"].tolist() == [False, True, True, False]


def test_an_amount_typed_ahead_arrives_whole(page, serve, data):
    injuries = "human_weight = 1, mitigation = 0, p_injury = 1, p_fatality = 0"
    line = serve(LANDSLIDE, f"feedback_delay = 2, {injuries}")
    page.goto(line.link)
    press(page, "I agree")
    page.wait_for_selector("#begin")
    line.open.clear()
    press(page, "Start")
    page.keyboard.type("1")  # before the game is on the screen
    line.open.set()
    page.wait_for_selector("#amount")
    page.keyboard.type("20")
    line.open.clear()
    press(page, "Invest")
    page.keyboard.type("1")
    line.open.set()
    await_trial(page, 2)
    page.keyboard.type("50\n")
    await_trial(page, 3)

    line.open.clear()
    page.keyboard.type("7,5\n\n999\n8\n")
    line.open.set()
    expect(page.get_by_role("alert")).to_contain_text("What you entered after that did not count")
    expect(page.locator("#amount")).to_have_value("999")
    page.keyboard.type("9\n")
    await_trial(page, 5)
    trials = export(data)
    assert trials["typed_amount"].tolist() == [120, 150, 7.5, 9]
    assert trials["investment"][1] == pytest.approx(135)  # of an income that had fallen, unseen
    assert trials["early"][:2].all()


def test_a_whole_landslide_game_by_keyboard(page, serve, data, ils):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    link = serve(LANDSLIDE, "rounds = 10").link
    begin(page, link)
    page.keyboard.type("293\n")
    expect(page.get_by_role("alert")).to_have_text("Type an amount from 0 to 292.")
    for trial in range(10):
        income = re.search(r"to (.*)\?", page.inner_text("label"))[1]
        page.keyboard.type("1,5\n" if trial % 2 else f"{income}\n")
        await_trial(page, trial + 2)
    curves = [line.get_attribute("points").split() for line in page.locator("polyline").all()]
    assert [len(curve) for curve in curves] == [10, 10, 10]
    assert all(url.startswith(link) for url in requested)
    trials = check_finished_game(page, data, ils, 10)
    assert trials["share"][::2].tolist() == [1] * 5
    assert trials["investment"][1::2].tolist() == pytest.approx([1.5] * 5)
    wealth = "".join(page.locator("dd").last.inner_text().split())
    assert float(wealth) == pytest.approx(trials["wealth"].iloc[-1], abs=0.006)


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_taps_count_as_keys_do(page, serve, data):
    line = serve(IOWA)
    begin(page, line.link)
    line.delay = 0.1
    for number, deck in enumerate("ABCDDD"):
        set_clock(page, 10**6 + 200 * number)
        page.get_by_role("button", name=f"Deck {deck}").tap()
    page.keyboard.type("ab")
    await_trial(page, 9)
    for _ in range(2):  # the clock stands still
        page.get_by_role("button", name="Deck C").tap()
    page.keyboard.type("cc")
    await_trial(page, 13)
    assert export(data)["action"].tolist() == [0, 1, 2, 3, 3, 3, 0, 1, 2, 2, 2, 2]


def test_keys_work_on_russian_and_azerty_layouts(page, serve, data):
    begin(page, serve(IOWA).link)
    keyboard = page.context.new_cdp_session(page)
    russian = [("ф", "KeyA"), ("и", "KeyB"), ("с", "KeyC"), ("В", "KeyD")]
    azerty = [("q", "KeyA"), ("a", "KeyQ"), ("é", "Digit2"), ('"', "Digit3"), ("4", "Numpad4")]
    for key, code in russian + azerty:
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": code})
    await_trial(page, 9)
    assert export(data)["action"].tolist() == [0, 1, 2, 3, 0, 1, 2, 3]


def test_no_slip_of_the_hand_plays_another_trial(page, serve, data):
    link = serve(IOWA).link + "?id=ann"
    begin(page, link)

    # A double click whose second half comes after the answer to its first.
    set_clock(page, 0)
    page.get_by_role("button", name="Deck B").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        await_trial(page, 2)
    expect(page.get_by_role("alert")).to_have_text("A double click counts once.")

    for trial, key in enumerate(["c", "Enter"], 3):  # Enter presses deck B, which has the focus
        for _ in range(4):
            page.keyboard.down(key)
            await_trial(page, trial)
        page.keyboard.up(key)

    page.reload()
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_role("heading")).to_have_text("Trial 4 of 100")

    second_tab = page.context.new_page()
    second_tab.goto(link)
    second_tab.keyboard.press("a")
    await_trial(second_tab, 5)
    page.bring_to_front()
    page.keyboard.press("d")
    expect(page.get_by_role("alert")).to_contain_text("already been played")
    expect(page.get_by_role("status")).to_contain_text("Deck A")
    assert export(data)["action"].tolist() == [1, 2, 1, 0]


def test_a_double_click_on_consent_does_not_skip_the_instructions(page, serve):
    page.goto(serve(IOWA).link)
    set_clock(page, 0)
    press(page, "I agree")
    page.get_by_role("button", name="Start").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_function("() => !stepping")
    expect(page.get_by_role("heading")).to_have_text("How to play")


def test_clicks_meant_for_the_game_leave_the_code_alone(page, serve, data):
    begin(page, serve(IOWA, "trials = 1").link)
    decks = page.locator(".choices").bounding_box()
    press(page, "Deck A")
    page.wait_for_selector("#code")
    for down in range(5, int(decks["height"]) + 150, 30):
        page.mouse.click(decks["x"] + 60, decks["y"] + down)
    page.wait_for_function("() => !stepping")
    assert page.inner_text("#code") == export(data)["completion_code"][0]

    page.reload()
    page.get_by_text("Is this a shared computer?").click()
    page.get_by_label("I have noted my code").check()
    press(page, "Hand over")
    page.wait_for_selector("#agree")
    page.reload()
    expect(page.get_by_role("heading")).to_have_text("Before you take part")


def test_the_next_person_does_not_continue_an_abandoned_game(page, serve, data):
    link = serve(IOWA).link
    begin(page, link)
    page.keyboard.press("a")
    await_trial(page, 2)
    page.goto(link)
    page.wait_for_function("() => !stepping")
    press(page, "That was me")
    page.wait_for_selector("#choose")
    page.evaluate("lastActive -= AWAY_MS")  # the page has been left open
    expect(page.get_by_role("heading")).to_have_text("Is this your game?")

    page = page.context.new_page()
    page.goto(link)
    page.keyboard.press("d")
    for button in ("I am a new participant", "I agree", "Start", "Deck B"):
        press(page, button)
    await_trial(page, 2)
    trials = export(data)
    assert trials[["trial", "action"]].to_numpy().tolist() == [[1, 0], [1, 1]]
    assert trials["participant"].nunique() == 2


@pytest.mark.parametrize("trials", [1, 2], ids=["finished", "abandoned"])
def test_back_from_the_next_persons_consent_page_shows_nothing(page, serve, data, trials):
    link = serve(IOWA, f"trials = {trials}").link
    begin(page, link + "?id=ann")
    page.keyboard.press("a")
    await_trial(page, 2)
    page.goto(link + "?id=bob")
    page.go_back()
    expect(page.get_by_role("heading")).to_have_text(re.compile("You cannot go on|Is this your"))
    page.wait_for_function("() => !stepping")
    assert page.locator("#code, #figures, #feedback").count() == 0


def test_a_lost_answer_uses_up_no_id_and_plays_no_trial_twice(page, serve, data):
    line = serve(IOWA)
    begin(page, line.link + "?id=ann")
    page.goto(line.link + "?id=bob")
    page.evaluate("const wait = setTimeout; void (setTimeout = (next) => wait(next, 10))")
    for button in ("I agree", "Start", "Deck C"):
        line.answers_to_lose = 1
        press(page, button)
        page.wait_for_function("() => !stepping && !unanswered.length")
        assert line.answers_to_lose == 0
    expect(page.get_by_role("alert")).to_be_empty()
    assert export(data)[["participant", "action"]].to_numpy().tolist() == [["bob", 2]]
    assert status(data)["started"].tolist() == [2]


@pytest.mark.parametrize(
    ("arrival", "completion", "expected"),
    [
        (
            "PROLIFIC_PID=5f0a&STUDY_ID=61b2&SESSION_ID=63c4",
            "submissions/complete?cc=C1ABCDEF",
            {"participant": "5f0a", "link_study_id": "61b2", "link_session_id": "63c4"},
        ),
        (
            "sona_id=48213",
            "webstudy_credit.aspx?experiment_id=123&credit_token=4e48&survey_code={participant}",
            {"participant": "48213"},
        ),
    ],
    ids=["Prolific", "SONA"],
)
def test_people_come_from_a_service_and_go_back_to_it(
    page, serve, lines, data, arrival, completion, expected
):
    service = lines()
    question = '[after.age]\ntype = "number"\ntext = "Age?"\nmin = 18'
    link = serve(
        IOWA, "trials = 1", f'completion_url = "{service.link}{completion}"', question
    ).link
    page.goto(f"{link}?id={{{{%PROLIFIC_PID%}}}}")
    expect(page.locator("main")).to_contain_text("placeholder")
    begin(page, f"{link}?{arrival}")
    page.evaluate("const wait = setTimeout; void (setTimeout = (next) => wait(next, 10))")
    page.keyboard.press("a")
    page.get_by_label("Age?").fill("3")
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("at least 18")
    assert service.asked == []
    page.get_by_label("Age?").press_sequentially("3")
    press(page, "Continue")
    page.wait_for_url(service.link + "**")
    assert service.asked[0] == "/" + completion.format(**expected)
    assert export(data)[[*expected, "age"]].to_dict("records") == [expected | {"age": 33}]


def test_an_arm_shows_its_own_pictures_and_hides_the_graphs(page, serve, data):
    for width, kind in enumerate(["injury", "fatality"], 30):
        Image.new("RGB", (width, 20)).save(data.with_name(f"{kind}.png"))
    certain = "human_weight = 1, mitigation = 0, p_injury = 1, p_fatality = 0"
    arm = 'graphs = false\npictures = { injury = "injury.png", fatality = "fatality.png" }'
    begin(page, serve(LANDSLIDE, certain, bottom=arm).link)
    page.keyboard.type("5\n")
    expect(page.get_by_role("img")).to_have_js_property("naturalWidth", 30)
    assert page.locator("svg").count() == 0


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_each_task_fits_a_phone_and_takes_taps(page, serve, data):
    tasks = [LANDSLIDE, MATCHING, IOWA, "ILS/RestlessBandit-v0", "ILS/ReversalLearning-v0"]
    link = serve(top="".join(f'[arm.{n}]\ntask = "{task}"\n' for n, task in enumerate(tasks))).link
    for number in range(len(tasks)):
        begin(page, f"{link}?id={number}")
        if page.locator("#amount").count():
            page.fill("#amount", "20")
        page.locator("#choose button").last.tap()
        await_trial(page, 2)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert set(export(data)["task"]) == set(tasks)


def test_a_closed_terminal_and_a_restart_lose_nothing(page, server, tmp_path):
    consent = tmp_path / "consent.txt"
    consent.write_text("The approved form,\nwrapped.")
    begin(page, server.start(MATCHING, "--consent", consent))
    set_clock(page, 500)
    page.keyboard.press("a")
    await_trial(page, 2)
    with closing(connect(server.data)) as an_export:
        an_export.execute("SELECT * FROM study").fetchall()
        server.stop(signal.SIGHUP)
        assert an_export.execute("PRAGMA fullfsync").fetchone()[0] == 1
        subprocess.run(["cp", server.data, tmp_path / "copy.db"], check=True)
    assert len(export(tmp_path / "copy.db")) == 1

    set_clock(page, 1734)
    page.keyboard.press("b")
    expect(page.get_by_role("alert")).to_contain_text("new choices do not count")
    set_clock(page, 9999)
    page.keyboard.press("a")
    server.start(MATCHING)
    await_trial(page, 3)
    last = export(server.data).iloc[-1]
    assert (last["trial"], last["action"], last["response_time"]) == (2, 1, 1.234)
    page.goto(server.link + "?id=next")
    assert "The approved form, wrapped." in page.inner_text("main")


def test_every_acknowledged_trial_survives_a_kill(server, ils):
    arguments = (LANDSLIDE, "--task-set", "rounds=2000", "--task-set", "feedback_delay=2")
    link = server.start(*arguments)
    people = {f"p{n}": httpx2.Client(params={"id": f"p{n}"}, timeout=30) for n in range(4)}
    acknowledged = dict.fromkeys(people, 0)
    under_way = threading.Event()

    def play(name, until):
        client = people[name]
        form = dict(re.findall(r'data-(browser|trial)="(.*?)"', client.get(link).text))
        client.post(link, data=form | {"step": "agree"})
        for trial in range(int(form["trial"] or 1), until + 1):
            choice = {"step": "choose", "trial": trial, "choice": "0"}
            client.post(link, data=form | choice).raise_for_status()
            acknowledged[name] = trial
            if min(acknowledged.values()) >= 5:
                under_way.set()

    with ThreadPoolExecutor(len(people)) as pool:
        players = [pool.submit(play, name, 2000) for name in people]
        assert under_way.wait(60)
        printed = server.stop()
    assert all(isinstance(player.exception(), httpx2.TransportError) for player in players)

    server.start(*arguments)
    stored = export(server.data).groupby("participant")["trial"].agg(list)
    for name, count in acknowledged.items():
        # A trial may have been stored just before the kill, with its answer never sent.
        assert stored[name] in (list(range(1, count + 1)), list(range(1, count + 2)))
        play(name, count + 5)
        people[name].close()
    printed += server.stop(signal.SIGINT)

    assert server.process.returncode == 0
    assert list(server.data.parent.iterdir()) == [server.data]
    assert "127.0.0.1" not in printed + server.data.read_text(encoding="latin-1")
    trials = exported(ils, server.data)
    assert trials["participant"].value_counts().to_dict() == acknowledged
    assert_replays(trials)
