"""The web app and the export, with no browser. See test_collection_live.py for one."""

import asyncio
import re
import socket
import sqlite3
import subprocess
import sys
import textwrap
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from html import unescape
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from ils_experiments import export, simulate, status
from ils_experiments.collection.app import make_app
from ils_experiments.collection.batches import Batches
from ils_experiments.collection.design import design_of_tasks
from ils_experiments.collection.links import Link, fill
from ils_experiments.collection.pages import paragraphs, shortcuts
from ils_experiments.collection.refusal import Refusal
from ils_experiments.collection.study import Input, Study
from ils_experiments.collection.study_file import read_study_file
from ils_experiments.output.destinations import claim_file
from ils_gym import InputError, make_task, task_ids

LOW, MEDIUM, HIGH = (f"ILS/Landslide{level}-v0" for level in ("Low", "Medium", "High"))
MATCHING, IOWA = "ILS/Matching-v0", "ILS/IowaGambling-v0"
CERTAIN = {"human_weight": 1, "mitigation": 0}  # a landslide in every round


class Person:
    """Sends what the page's script would send."""

    def __init__(self, app, link="/", *, beside=None):
        self.client = beside.client if beside else TestClient(app, "https://lab.test")
        self.link = link
        self.reload()

    def reload(self):
        self.response = self.client.get(self.link)
        return self

    def attribute(self, name):
        return re.search(f'data-{name}="(.*?)"', self.response.text)[1]

    def send(self, step, **fields):
        form = {name: self.attribute(name) for name in ("browser", "game", "trial")}
        self.response = self.client.post(self.link, data=form | {"step": step} | fields)
        return self

    def start(self):
        return self.send("agree").send("begin")

    def answer(self, **answers):
        return self.send("answer", **{f"answer-{name}": text for name, text in answers.items()})

    def choose(self, *choices):
        for choice in choices:
            self.send("choose", choice=choice, response_time="0.25")
        return self

    @property
    def text(self):
        return " ".join(unescape(re.sub("<.*?>", " ", self.response.text)).split())


@pytest.fixture
def data(tmp_path):
    return tmp_path / "study.db"


@pytest.fixture
def open_study(data):
    """Opens a study of some tasks, or of a study file's text."""
    studies = []

    def open_study(*tasks, data=data, code=None, seed=0, consent=None, rules=None, **settings):
        if "[arm." not in tasks[0]:
            design = design_of_tasks(tasks, settings, rules)
            design = replace(design, consent=consent, completion_code=code)
        else:
            data.with_name("study.toml").write_text(tasks[0], encoding="utf-8")
            design = read_study_file(data.with_name("study.toml"))
        studies.append(Study(design, data, seed))
        return studies[-1]

    yield open_study
    for study in studies:
        study.close()


@pytest.fixture
def site(open_study):
    return lambda *tasks, **keywords: make_app(open_study(*tasks, **keywords))


def sql(data, script):
    with closing(sqlite3.connect(data)) as database:
        database.executescript(script)


def games(data):
    with closing(sqlite3.connect(data)) as database:
        return database.execute("SELECT arm, seed FROM games ORDER BY id").fetchall()


def test_a_wrong_choice_gets_a_message_and_uses_up_no_round(site, data):
    person = Person(site(LOW)).start().choose("300")
    assert person.response.status_code == 422
    assert "Round 1 of 30" in person.text
    assert "Type an amount from 0 to 292." in person.text
    assert "Round 2 of 30" in person.choose("146").text
    assert export(data)[["trial", "action", "investment"]].to_numpy().tolist() == [[1, 5, 146]]
    other = Person(site(IOWA, data=data.with_name("iowa.db"))).start().choose("E")
    assert "Trial 1 of 100" in other.text
    assert "Choose one of A, B, C, D." in other.text


def test_the_page_says_which_damages_struck(site):
    app = site(HIGH, **CERTAIN, p_property=1, p_injury=1, p_fatality=0)
    text = Person(app).start().choose("92").text
    assert "A landslide struck in round 1." in text
    assert "Your property was damaged, and is now worth 10 000 000." in text
    assert "injured" in text
    assert "killed" not in text
    assert "You lost 10 000 029.2" in text
    assert "Total wealth 10 000 170.8" in text  # 20,000,000 + 200 − 10,000,029.2


@pytest.mark.parametrize(("delay", "alike"), [(0, 0), (2, 2), ("never", 4)])
def test_hidden_damage_leaves_no_trace_in_the_page(site, tmp_path, delay, alike):
    def pages(chance):
        damages = dict.fromkeys(["p_property", "p_injury", "p_fatality"], chance)
        settings = CERTAIN | damages | {"rounds": 4, "feedback_delay": delay}
        app = site(HIGH if chance else LOW, data=tmp_path / f"{chance}.db", code="X", **settings)
        person = Person(app).start()
        return [
            person.choose("10").response.text.replace(person.attribute("browser"), "")
            for _ in range(4)
        ]

    same = [spared == struck for spared, struck in zip(pages(0), pages(1), strict=True)]
    assert same == [True] * alike + [False] * (4 - alike)


def test_pages_hold_neither_the_seed_nor_the_condition_nor_the_code(site, data):
    person = Person(site(HIGH, code="SECRETCODE"))
    sent = [person.response, *(person.send(step).response for step in ("agree", "begin"))]
    sent.append(person.choose("5").response)
    everything = "".join(response.text for response in sent).lower()
    for hidden in (str(export(data)["seed"][0]), "high", "secretcode"):
        assert hidden not in everything


@pytest.mark.parametrize("shown", [False, True])
def test_the_share_of_a_is_shown_only_on_request(site, shown):
    text = Person(site(MATCHING, observe_fraction=shown)).start().choose("A", "A").text
    assert "Total 1.2" in text
    assert "Button A earned 0.6." in text
    assert ("52.5" in text) == shown  # 21 of the last 40


def test_a_trial_is_played_once(site, data):
    person = Person(site(IOWA, trials=3)).start().choose("A", "B")
    for trial in ("1", "2", "4", "", "three"):
        person.send("choose", choice="D", trial=trial)
        assert (person.response.status_code, person.attribute("trial")) == (409, "3")
    assert "completion code is" in person.choose("C", "D").text
    assert export(data)["action"].tolist() == [0, 1, 2]


def test_a_result_that_could_not_be_stored_is_not_shown(site, data, caplog):
    person = Person(site(IOWA), "/?id=ann").start().choose("A")
    sql(data, "CREATE TRIGGER jam BEFORE INSERT ON trials BEGIN SELECT raise(FAIL, 'full'); END")
    assert person.choose("B").response.status_code == 503
    assert "won" not in person.text
    assert "The data file failed: full" in caplog.text
    sql(data, "DROP TRIGGER jam")
    assert "Trial 2 of 100" in person.reload().text
    person.choose("C")
    assert export(data)["action"].tolist() == [0, 2]


def test_choices_that_arrive_together_are_stored_together_or_not_at_all(open_study, data):
    study = open_study(IOWA)
    batches = Batches(study.transaction)
    for name in ("ann", "bob"):
        study.start(name, Link(name))

    def choose(name):
        study.play(study.find(name, None), Input(1, "A"))
        return name

    async def together():
        answers = [batches.run(partial(choose, name)) for name in ("ann", "bob")]
        return await asyncio.gather(*answers, return_exceptions=True)

    jam = "BEFORE INSERT ON trials WHEN new.game = 2 BEGIN SELECT raise(FAIL, 'full'); END"
    sql(data, f"CREATE TRIGGER jam {jam}")
    assert [str(answer) for answer in asyncio.run(together())] == ["full", "full"]
    sql(data, "DROP TRIGGER jam")
    assert asyncio.run(together()) == ["ann", "bob"]
    assert export(data)["participant"].tolist() == ["ann", "bob"]


@pytest.mark.parametrize("clock", ["", "nan", "-1", "inf", "soon"])
def test_a_faulty_clock_loses_no_choice(site, data, clock):
    Person(site(IOWA)).start().send("choose", choice="A", response_time=clock).choose("B")
    assert export(data)["response_time"].fillna(-9).tolist() == [-9, 0.25]


@pytest.mark.parametrize(
    "name", ["PROLIFIC_PID", "workerId", "participant", "id", "survey_code", "SONA_ID"]
)
def test_the_id_comes_from_the_link(site, data, name):
    Person(site(IOWA), f"/?STUDY_ID=5&{name}=007").start().choose("A")
    assert export(data)["participant"].tolist() == ["007"]


@pytest.mark.parametrize("id", ["x" * 129, "a%0Ab", "a%00"])
def test_an_unfit_id_is_refused(site, id):
    person = Person(site(IOWA), f"/?id={id}")
    assert person.response.status_code == 400
    assert "at most 128 characters" in person.text


def test_knowing_an_id_opens_no_game(site, data):
    app = site(IOWA)
    early = Person(app, "/?id=ann")
    ann = Person(app, "/?id=ann").start().choose("A")
    late = Person(app, "/?id=ann")
    playing = Person(app, "/?id=ann").send("choose", choice="B", trial="2")
    for other in (early.send("agree"), late, playing):
        assert other.response.status_code == 403
        assert "already been used" in other.text
        assert "Trial" not in other.text
    late.send("choose", choice="B", trial="2", browser=ann.attribute("browser"))
    assert late.response.status_code == 403
    assert export(data)["action"].tolist() == [0]


def test_a_second_consent_page_gives_no_second_game(site):
    app = site(IOWA)
    first = Person(app)
    second = Person(app, beside=first)
    first.start().choose("A")
    assert "Is this your game?" in second.send("agree").text
    assert "Trial 2 of 100" in second.send("resume").text
    assert "Trial 2 of 100" in second.send("leave").text


def test_looking_at_the_link_uses_up_nothing(site, data):
    app = site(LOW, HIGH)
    Person(app, "/?id=ann")
    TestClient(app).head("/?id=ann")
    without_cookies = Person(app, "/?id=ann")
    without_cookies.client.cookies.clear()
    assert "Allow the cookie" in without_cookies.send("agree").text
    assert "set-cookie" not in without_cookies.response.headers
    assert games(data) == []


def test_two_people_with_ids_share_a_computer(site, data):
    app = site(IOWA)
    ann = Person(app, "/?id=ann").start().choose("A")
    bob = Person(app, "/?id=bob", beside=ann)
    assert "holds a game under another id" in bob.text
    assert "please open your own link" in ann.reload().text
    assert "Trial 2 of 100" in ann.send("resume").text
    bob.start().choose("B")
    assert ann.choose("C").response.status_code == 403
    assert ann.reload().response.status_code == 403
    assert export(data)[["participant", "action"]].to_numpy().tolist() == [["ann", 0], ["bob", 1]]


def test_two_people_without_ids_share_a_computer(site, data):
    computer = Person(site(IOWA, trials=1)).start().choose("A")
    code = export(data)["completion_code"][0]
    assert code not in computer.reload().text
    assert f"completion code is {code}" in computer.send("resume").text
    assert code not in computer.send("leave").reload().text
    computer.start().choose("B")
    assert export(data)[["participant", "completion_code"]].nunique().tolist() == [2, 2]


def test_a_class_starts_together_in_equal_groups(open_study, data):
    study = open_study(LOW, MEDIUM, HIGH)
    for number in range(200):
        study.start(f"browser {number}", Link())
    tasks, seeds = zip(*games(data), strict=True)
    assert sorted(Counter(tasks).values()) == [66, 67, 67]
    assert len(set(tasks[::3])) == 3  # the tasks do not simply take turns
    assert len(set(seeds)) == 200


@pytest.mark.parametrize("seed", [None, 5])
def test_only_a_seed_makes_two_studies_alike(open_study, tmp_path, seed):
    for name in "ab":
        open_study(LOW, HIGH, data=tmp_path / name, seed=seed).start("browser", Link())
    assert (games(tmp_path / "a") == games(tmp_path / "b")) == (seed is not None)


def test_the_rate_of_new_games_is_limited(open_study, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    study = open_study(IOWA)
    app = make_app(study)
    playing = Person(app, "/?id=ann").start()
    for number in range(599):
        study.start(f"browser {number}", Link())
    newcomer = Person(app, "/?id=bob", beside=playing).send("agree")
    assert newcomer.response.status_code == 429
    assert "Too many people" in newcomer.text
    assert "Trial 2 of 100" in playing.choose("A").text
    monkeypatch.setattr(time, "time", lambda: 1060.0)
    assert "Trial 1 of 100" in newcomer.start().text


def test_request_size_is_limited(site):
    person = Person(site(LOW), "/?id=ann").start().choose("0" * 3900)
    assert person.choose("0" * 4096).response.status_code == 413
    assert person.client.post("/", content=b"\xff\x00%%&=").status_code == 403
    assert "Round 2 of 30" in person.reload().text


@pytest.mark.parametrize("path", ["/study.db", "/export", "/static/", "/static/%2e%2e/app.py"])
def test_no_url_serves_the_data(site, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    assert TestClient(site(IOWA)).get(path).status_code == 404


def test_under_a_sub_path_of_an_https_site(site):
    person = Person(Starlette(routes=[Mount("/study", site(IOWA))]), "/study/?id=ann")
    (cookie,) = person.client.cookies.jar
    assert (cookie.path, cookie.secure) == ("/study", True)
    assert cookie.has_nonstandard_attr("HttpOnly")
    links = re.findall(r'(?:href|src)="(?!data:)(.*?)"', person.response.text)
    files = [person.client.get(person.response.url.join(link)) for link in links]
    assert [file.status_code for file in files] == [200, 200]
    assert "Trial 2 of 100" in person.start().choose("A").text


def test_text_stays_text(open_study, ils, data):
    markup = "<b>{{ 7 * 7 }}</b>"
    study = open_study(
        IOWA, trials=1, code=f"={markup}", rules=f"Rules {markup}", consent=f"Terms {markup}"
    )
    person = Person(make_app(study), "/?id==1%2B1")
    assert f"Terms {markup}" in person.text
    assert f"Rules {markup}" in person.send("agree").text
    assert f"code is ={markup}" in person.send("begin").choose("A").text
    ils("export", data, "--out", "trials.csv")
    row = pd.read_csv("trials.csv").iloc[0]
    assert (row["participant"], row["completion_code"]) == ("'=1+1", f"'={markup}")


@pytest.fixture
def three_people(site, data):
    app = site(LOW, HIGH, rounds=2)
    Person(app, "/?id=ann").start().choose("29.2", "0")
    Person(app, "/?id=bob").start().choose("292")
    Person(app, "/?id=cat").start()
    return data


def test_the_export_has_simulates_columns_and_says_who_finished(three_people, ils):
    said = ils("export", three_people, "--out", "trials.csv")
    assert "1 finished, 1 part of the way, 1 yet to make a choice" in said
    table = pd.read_csv("trials.csv")
    assert set(simulate(LOW, "random", 1)) < set(table)
    assert table["action"].tolist() == [1, 0, 9]
    assert table["finished"].tolist() == [True, True, False]
    assert table["completion_code"].isna().tolist() == [False, False, True]
    assert set(table["condition"]) == {"low", "high"}
    assert table["arm"].equals(table["condition"])
    assert set(export(three_people, task=HIGH)["condition"]) == {"high"}


def test_files_that_hold_codes_are_as_private_as_the_database(three_people, tmp_path):
    result = export(three_people, out=tmp_path / "trials.csv")
    assert result.tables["people"]["participant"].tolist() == ["ann", "bob", "cat"]
    result.save(tmp_path / "all")
    files = [three_people, tmp_path / "trials.csv", *(tmp_path / "all").iterdir()]
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}


def test_an_export_does_not_write_where_another_run_is_writing(three_people, tmp_path):
    with claim_file(tmp_path / "trials.csv", False), ThreadPoolExecutor(1) as pool:
        other = pool.submit(export, three_people, out=tmp_path / "trials.csv")
        assert "Another run is writing" in str(other.exception())


def test_analyses_leave_out_people_who_did_not_finish(three_people, ils):
    ils("export", three_people, "--out", "trials.csv")
    said = ils("read", "trials.csv", "--task-set", "rounds=2", "--out", "read.csv")
    assert re.search(r"\b1 .*finish", said)
    assert set(pd.read_csv("read.csv")["participant"]) == {"ann"}


def test_an_export_replaces_nothing_unasked(three_people, ils, data):
    ils("export", data, "--out", "trials.csv")
    assert "already exists" in ils("export", data, "--out", "trials.csv", fails=True)
    assert "study itself" in ils("export", data, "--out", data, "--overwrite", fails=True)


def test_nothing_to_export_is_an_error(open_study, data):
    open_study(IOWA)
    with pytest.raises(InputError, match="no trials yet"):
        export(data)
    with pytest.raises(InputError, match=f"Choose from: {IOWA}"):
        export(data, task=LOW)


def test_a_studys_design_is_fixed_once_somebody_starts(open_study):
    open_study(IOWA)
    open_study(LOW, HIGH, rounds=5).start("browser", Link("ann"))
    for tasks, settings in [([LOW], {"rounds": 5}), ([LOW, HIGH], {})]:
        with pytest.raises(InputError, match=f"{HIGH} {LOW} --task-set rounds=5"):
            open_study(*tasks, **settings)
    assert open_study(HIGH, LOW, rounds=5).find("browser", None).link.participant == "ann"


@pytest.fixture
def format_1(data):
    sql(data, Path(__file__).with_name("study_format_1.sql").read_text())
    return data


def test_a_file_of_format_1_opens_and_goes_on(format_1, open_study):
    assert export(format_1)[["win", "loss"]].to_numpy().tolist() == [[100, 0], [100, 0]]
    study = open_study(IOWA, trials=3)
    study.play(study.find("a-hash", "scripted-1"), Input(3, "A"))
    last = export(format_1).iloc[-1]
    assert (last["loss"], last["finished"]) == (150, True)  # deck A's third card


def test_a_game_whose_rules_have_changed_is_not_continued(format_1, open_study):
    sql(format_1, "UPDATE trials SET info = replace(info, '100', '75') WHERE trial = 2")
    study = open_study(IOWA, trials=3)
    for _ in range(2):
        with pytest.raises(Refusal, match="task has changed"):
            study.find("a-hash", None)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: sql(data, "PRAGMA user_version = 3"), "has format 3"),
        (lambda data: sql(data, "PRAGMA application_id = 0"), "not made by `ils serve`"),
        (lambda data: data.write_text("participant,trial\n" * 50), "not a database"),
    ],
)
def test_other_files_are_refused_untouched(format_1, ils, spoil, message):
    spoil(format_1)
    before = format_1.read_bytes()
    assert message in ils("serve", IOWA, "--data", format_1, "--port", 0, fails=True)
    assert message in ils("export", format_1, "--out", "trials.csv", fails=True)
    assert format_1.read_bytes() == before
    assert list(format_1.parent.iterdir()) == [format_1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([LOW, LOW], "each of them once"),
        ([LOW, "--task-set", "trials=5"], "Unknown task keyword 'trials'"),
        ([LOW, "--task-set", "continuous=false"], "always type an amount"),
        ([IOWA, "--task-set", "trials=2001"], "at most 2,000 trials"),
        ([IOWA, "--consent", "latin.txt"], "not plain text in UTF-8"),
        ([IOWA, "--instructions", "empty.txt"], "must hold some text"),
        ([], "or give a --study file"),
        ([IOWA, "--study", "latin.txt"], "belong in that file"),
        ([IOWA, "--seed", -1], "seed must be"),
    ],
)
def test_mistakes_are_refused_before_a_file_is_made(ils, data, arguments, message):
    Path("latin.txt").write_bytes(b"caf\xe9")
    Path("empty.txt").touch()
    assert message in ils("serve", *arguments, "--data", data, "--port", 0, fails=True)
    assert not data.exists()


def test_a_port_in_use_is_named(ils, data):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "another --port" in ils("serve", IOWA, "--data", data, "--port", port, fails=True)


def test_only_serving_needs_the_extra(format_1, tmp_path):
    def ils_without_extra(*arguments):
        hide = "import sys; sys.modules.update(starlette=None, uvicorn=None)"
        program = f"{hide}; from ils_experiments.cli import main; main()"
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stderr

    assert "ils-gym[serve]" in ils_without_extra("serve", IOWA, "--data", format_1)
    assert "Wrote 2 rows" in ils_without_extra("export", format_1, "--out", "trials.csv")


def test_inputs_that_are_sent_again_count_once(site, data):
    person = Person(site(IOWA)).start()
    for count in (2, 1, 3, 3):
        inputs = {"choice": list("ABC")[:count], "input": list("xyz")[:count]}
        assert person.send("choose", trial="1", **inputs).response.status_code == 200
    person.send("choose", trial="3", choice=["C", "D"], input=["other", "tab"])
    assert "already been played" in person.text
    assert export(data)["action"].tolist() == [0, 1, 2]


def test_a_page_of_the_last_person_does_not_play_the_next_ones_game(site, data):
    app = site(IOWA)
    ann = Person(app).start()
    Person(app, beside=ann).send("new").start()
    assert "Is this your game?" in ann.choose("A").text
    assert status(data)["started"].tolist() == [2]
    with pytest.raises(InputError, match="no trials yet"):
        export(data)


def test_a_restart_keeps_the_texts_and_the_code_that_it_leaves_out(site, data, ils):
    own = {"consent": "Approved form.", "rules": "Our rules.", "code": "OURS"}
    Person(site(IOWA, trials=1, **own), "/?id=ann").start().choose("A")
    bob = Person(site(IOWA, trials=1), "/?id=bob")
    assert "Approved form." in bob.text
    assert "Our rules." in bob.send("agree").text
    assert "code is OURS" in bob.choose("A").text
    assert "Approved form." in ils("status", data, "--texts")


def test_each_person_is_recorded_with_the_texts_that_they_saw(site, data):
    first = site(IOWA, consent="First form.", rules="First rules.")
    ann, bob = Person(first, "/?id=ann").start().choose("A"), Person(first, "/?id=bob")
    old_version = re.search('name="consent" value="(.*?)"', bob.response.text)[1]
    second = site(IOWA, consent="Second form.", rules="Second rules.")
    for person in (ann, bob):
        person.client = TestClient(second, "https://lab.test", cookies=person.client.cookies)
    assert "First rules." in ann.reload().text
    assert "Second form. I agree" in bob.send("agree", consent=old_version).text
    assert "just been changed" in bob.text
    bob.start().choose("B")
    trials = export(data)
    texts = trials.tables["texts"].set_index("version")["text"]
    assert texts[trials["consent_version"]].tolist() == ["First form.", "Second form."]
    assert texts[trials["instructions_version"]].tolist() == ["First rules.", "Second rules."]


@pytest.mark.parametrize("delay", [0, 2, "never"])
def test_the_typed_amount_is_exported_exactly(site, data, delay):
    app = site(HIGH, **CERTAIN, p_injury=1, p_fatality=0, feedback_delay=delay)
    Person(app).start().choose("100", "0,1", "77.7", "33")
    assert export(data)["typed_amount"].tolist() == [100, 0.1, 77.7, 33]


def test_digits_with_a_stray_space_are_not_an_amount(site):
    assert "Type an amount" in Person(site(LOW)).start().choose("1 5").text


@pytest.mark.parametrize(
    "query",
    ["PROLIFIC_PID={{%PROLIFIC_PID%}}", "sona_id=%SURVEY_CODE%", "id=${e://Field/id}", "id={id}"],
)
def test_an_unfilled_link_starts_no_game(site, query):
    person = Person(site(IOWA), f"/?{query}")
    assert "placeholder where your id should be" in person.text
    assert person.send("agree").response.status_code == 400


def test_link_parameters_become_columns(site, data):
    app = site(f'keep_parameters = ["Class"]\n[arm.a]\ntask = "{IOWA}"')
    Person(app, "/?workerId=w&assignmentId=007&class=%3D1&ip=1").start().choose("A")
    Person(app, "/?id=p&STUDY_ID=s&SESSION_ID={{%SESSION_ID%}}").start().choose("A")
    assert export(data).filter(like="link_").to_dict("list") == {
        "link_assignmentid": ["007", ""],
        "link_class": ["=1", ""],
        "link_study_id": ["", "s"],
    }


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_an_id_stays_one_value_of_the_completion_url(id):
    url = urlsplit(fill("https://lab.test/done?id={participant}&x=1", {"participant": id}))
    assert (url.netloc, parse_qs(url.query)) == ("lab.test", {"id": [id], "x": ["1"]})


CONSENT = (
    "This study is run by the University of Somewhere, and approved by its Ethics Board. Taking "
    "part is voluntary, and you may stop at any time. I know that Prolific pays me for it. It "
    "lasts 10 minutes. Your data will be kept for 10 years, in the Open Science Framework."
)


@given(st.integers(40, 120))
def test_wrapped_text_is_whole_again(width):
    wrapped = textwrap.fill(CONSENT, width)
    assert paragraphs(f"{wrapped}\n \n{wrapped}\n") == [[CONSENT], [CONSENT]]


def test_lists_and_addresses_keep_their_lines():
    parts = [
        ["I confirm that:", "- I am 18", "- I agree"],
        ["Dr A. Name", "Department of Psychology", "Email: a@lab.test"],
    ]
    text = "\n\n".join([textwrap.fill(CONSENT, 72), *map("\n".join, parts)])
    assert paragraphs(text) == [[CONSENT], *parts]


@pytest.mark.parametrize(
    ("labels", "keys"),
    [
        ("ab", [["A", "1"], ["B", "2"]]),
        (["safe", "risky"], [["1"], ["2"]]),
        ("01", [["0"], ["1"]]),
        ("aA", [["1"], ["2"]]),
    ],
)
def test_no_key_stands_for_two_buttons(labels, keys):
    assert shortcuts(labels) == keys


def test_the_landslide_page_says_what_is_at_stake_and_what_its_graphs_show(site):
    settings = {"initial_property": 1000, "initial_income": 50, "p_property": 1, "norm": [0.8, 0.3]}
    person = Person(site(HIGH, human_weight=1, mitigation=0.5, **settings)).send("agree")
    for words in ("property worth 1 000", "starts at 50", "Investing lowers it"):
        assert words in person.text
    assert "Other people invested 80%" in person.send("begin").text
    text = person.choose("0").text
    assert "Other people invested 30%" in text
    assert "probability Round 1: 100%" in text
    assert "Property Round 1: 500 " in text


def test_instructions_give_each_persons_own_amounts(site, data):
    app = site(HIGH, initial_income={"range": [100, 900]})
    told = [Person(app).send("agree") for _ in range(2)]
    incomes = [float(re.search(r"starts at ([\d.]*\d)", person.text)[1]) for person in told]
    for person in told:
        person.choose("1")
    assert export(data)["income"].tolist() == pytest.approx(incomes, abs=0.005)
    assert incomes[0] != incomes[1]


OWN_TASK = """
from dataclasses import dataclass
import numpy as np
import ils_gym

@dataclass(kw_only=True)
class Doors(ils_gym.Task):
    horizon = 2
    action_labels = ("<left>", "right")
    features = {"action": 1, "win": 3, "loss": 0}

    def start(self):
        return (), (0, 0.0, 0.0)

    def step(self, state, action, luck):
        win = np.float32(1 + 2 * action)
        return (), (action, win, 0.0), win, {"win": win, "loss": 0 * win, "arm": np.int64(action)}
"""


@pytest.mark.parametrize("name", ["doors.py:Doors", "doors:Lab/Doors-v0"])
def test_a_users_own_task_gets_a_page_of_buttons(site, data, tmp_path, monkeypatch, name):
    register = "ils_gym.register('Lab/Doors-v0', 'doors:Doors')" if "/" in name else ""
    (tmp_path / "doors.py").write_text(OWN_TASK + register)
    if register:
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setitem(gym.registry, "Lab/Doors-v0", None)  # so that it is taken out again
        del gym.registry["Lab/Doors-v0"]
    person = Person(site(f'[arm.own]\ntask = "{name}"')).start()
    assert "Choose <left> or right." in person.text
    assert "you won 3" in person.choose("<left>", "right").text
    (tmp_path / "doors.py").unlink()  # an export needs no task
    assert export(data)[["win", "arm"]].to_numpy().tolist() == [[1, "own"], [3, "own"]]


@pytest.mark.parametrize("task", task_ids())
def test_every_task_can_be_played(site, data, task):
    rules = make_task(task)
    reply = "1" if rules.invests else rules.action_labels[-1]
    assert f"2 of {rules.horizon}" in Person(site(task)).start().choose(reply).text
    assert set(simulate(task, "random", 1)) < set(export(data))


QUESTIONS = f"""
[arm.only]
task = "{IOWA}"
settings = {{ trials = 1 }}

[before.age]
type = "number"
text = "Your <i>age</i>?"
min = 18
max = 2000

[before.home]
type = "choice"
text = "Where?"
options = ["<hills>", "plain"]

[after.worry]
type = "scale"
text = "Worried?"
max = 5

[after.remarks]
type = "text"
text = "Remarks?"
optional = true
"""


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"age": ""}, "“Your <i>age</i>?” Please answer this."),
        ({"age": "17"}, "from 18 to 2000"),
        ({"age": "2 5"}, "from 18 to 2000"),
        ({"age": "nan"}, "from 18 to 2000"),
        ({"age": "1,500"}, "Type 1500 or 1.5000."),
        ({"home": "moon"}, "“Where?” Choose one"),
    ],
)
def test_a_wrong_answer_is_told_why(site, answers, message):
    person = (
        Person(site(QUESTIONS)).send("agree").answer(**{"age": "20", "home": "plain"} | answers)
    )
    assert message in person.text
    assert person.attribute("page") == "questions"


def test_questions_cannot_be_skipped_and_their_answers_become_columns(site, data, ils):
    person = Person(site(QUESTIONS), "/?id=ann").start().choose("A")
    assert (person.attribute("page"), person.attribute("trial")) == ("questions", "1")
    person.answer(age=" 20,5", home="<hills>").answer(age="99", home="plain").choose("A")
    assert "completion code" not in person.send("leave").reload().text
    assert export(data)["completion_code"].tolist() == [""]
    remarks = '=HYPERLINK("x"),\n<b>ü</b>'
    assert "completion code is" in person.answer(worry="4", remarks=remarks).text
    ils("export", data, "--out", "trials.csv")
    row = pd.read_csv("trials.csv").iloc[0]
    assert row[["age", "home", "worry", "remarks"]].tolist() == [20.5, "<hills>", 4, f"'{remarks}"]


def test_whoever_leaves_at_the_final_questions_is_told_apart(site, data):
    app = site(QUESTIONS)
    assert status(data)["started"].tolist() == [0]
    stays, _ = (
        Person(app).send("agree").answer(age="20", home="plain").choose("A") for _ in range(2)
    )
    stays.answer(worry="4")
    arms, trials = status(data), export(data)
    assert arms[["started", "finished", "completed"]].to_numpy().tolist() == [[2, 2, 1]]
    assert trials[["finished", "completed"]].to_numpy().tolist() == [[True, True], [True, False]]
    assert (trials["completion_code"] != "").tolist() == [True, False]
    for result in (arms, trials):
        assert "1 left the final questions unanswered" in result.summary


def test_the_longest_answer_fits_a_request(site, data):
    person = Person(site(QUESTIONS)).send("agree").answer(age="20", home="plain").choose("A")
    assert "at most 2,000" in person.answer(worry="1", remarks="語" * 2001).text
    person.answer(worry="1", remarks="語" * 2000)
    assert export(data)["remarks"].tolist() == ["語" * 2000]


def test_dropouts_are_replaced_after_the_stated_time(site, data, monkeypatch, ils):
    arm = f'task = "{IOWA}"\nsettings = {{ trials = 2 }}'
    app = site(f"replace_after_minutes = 30\n[arm.a]\n{arm}\n[arm.b]\n{arm}")
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    people = [Person(app).start().choose("A") for _ in range(6)]
    for person, (name, _) in zip(people, games(data), strict=True):
        if name == "a":
            person.choose("A")
    monkeypatch.setattr(time, "time", lambda: 1000.0 + 29 * 60)
    assert status(data).to_numpy().tolist() == [["a", 3, 3, 0, 0], ["b", 3, 0, 3, 0]]
    monkeypatch.setattr(time, "time", lambda: 1000.0 + 31 * 60)
    for _ in range(3):
        Person(app).start()
    assert status(data).to_numpy().tolist() == [["a", 3, 3, 0, 0], ["b", 6, 0, 3, 3]]
    for person in people:  # those who come back may finish
        person.choose("A")
    assert re.search(r"9 started, 6 finished.*b +6 +3 +3 +0", ils("status", data), re.S)


def test_a_study_file_that_changes_is_told_which_key(site):
    Person(site(QUESTIONS)).start()
    site("replace_after_minutes = 5\n" + QUESTIONS)
    with pytest.raises(InputError, match=r"arm\.only\.settings\.trials is 1\. Give the same"):
        site(QUESTIONS.replace("trials = 1", "trials = 2"))
    with pytest.raises(InputError, match=r"before\.age\.min is 18"):
        site(QUESTIONS.replace("18", "16"))


def test_the_manuals_study_file_is_served(site):
    manual = (Path(__file__).parents[2] / "docs/collect.md").read_text(encoding="utf-8")
    app = site(re.search("```toml\n(.*?)```", manual, re.S)[1])
    assert "How old are you?" in Person(app).send("agree").text


ARM = f'[arm.a]\ntask = "{HIGH}"\n'
ASK = ARM + '[after.q]\ntext = "Why?"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[arm.a\n", "not valid TOML"),
        ("# nothing", "key arm: A study needs an arm"),
        ("[[arm]]\n", "key arm: It must be a table"),
        (f'[arm]\ntask = "{HIGH}"', "key arm.task: It must be a table"),
        ("[arm.a]", "key arm.a.task: It is missing"),
        ('[arm.a]\ntask = "Chess"', "key arm.a.task: Unknown task"),
        ("complete_url = 'x'\n" + ARM, "key complete_url: It is unknown"),
        (ARM + "completion_url = 'x'", "key arm.a.completion_url: It belongs at the top"),
        (ARM + "settings = { norm = 8 }", "key arm.a.settings: norm must be"),
        (ARM + "settings = { nrom = 0.8 }", "key arm.a.settings: Unknown task keyword 'nrom'"),
        (ARM + "settings = { norm = 2020-01-01 }", "key arm.a.settings: Put a date"),
        (ARM + "graphs = 'no'", "key arm.a.graphs: It must be true or false"),
        (ARM + "instructions = 'rules.txt'", "key arm.a.instructions: It would be shown"),
        (ARM + "instructions_file = 'rules.txt'", "key arm.a.instructions_file: There is no file"),
        (ARM + "pictures.flood = 'a.png'", "key arm.a.pictures.flood: It is unknown"),
        (ARM + "pictures.injury = 'a.png'", "key arm.a.pictures.injury: There is no file"),
        (ARM + "pictures.injury = 'study.toml'", "is not a PNG"),
        (ARM + "settings.feedback_delay = 1\npictures.injury = 'a'", "never see which damage"),
        ("replace_after_minutes = 0\n" + ARM, "key replace_after_minutes: It must be more"),
        ("keep_parameters = 'a'\n" + ARM, "key keep_parameters: It must be a list"),
        ("completion_url = 'javascript:go()'\n" + ARM, "key completion_url: It must be an https"),
        ("completion_url = 'https://{participant}.test'\n" + ARM, "It must be an https"),
        ("completion_url = 'https://a.test/?x={pid}'\n" + ARM, "unknown placeholder"),
        ("completion_url = 'https://a.test/?survey_code=XXXX'\n" + ARM, "SONA needs"),
        ("completion_url = 'https://a.test/submissions/complete?cc={code}'\n" + ARM, "Prolific"),
        (ASK, "key after.q.type: It is missing"),
        (ASK + "type = 'slider'", "key after.q.type: 'slider' is unknown"),
        (ASK + "type = 'text'\nmax = 3", "key after.q.max: It is unknown"),
        (ASK + "type = 'choice'\noptions = ['a', 'a']", "key after.q.options: List two"),
        (ASK + "type = 'scale'\nmax = 100", "key after.q.max: It must be a whole number from 2"),
        (ASK + "type = 'number'\nmin = 5\nmax = 1", "key after.q.max: It must be a number from 5"),
        (ASK + "type = 'text'\n[before.Q]\ntype = 'text'\ntext = 'a'", "key after.q: That name"),
        *((ARM + f"[before.{name}]", "That name") for name in ("arm", "wealth", "choice")),
    ],
)
def test_a_bad_study_file_is_told_its_key_before_anything_is_made(ils, data, text, message):
    Path("study.toml").write_text(text)
    assert message in ils("serve", "--study", "study.toml", "--data", data, fails=True)
    assert not data.exists()


@pytest.fixture
def stored(data):
    return lambda name: sql(data, Path(__file__).with_name(name).read_text(encoding="utf-8"))


def test_half_a_landslide_game_of_format_1_is_exported_untouched_and_goes_on(stored, site, data):
    stored("study_format_1_landslide.sql")
    before = data.read_bytes()
    old = export(data)
    assert old["typed_amount"].tolist() == [100, 0.1, 77.7]
    assert old["early"].isna().all()
    assert status(data).to_numpy().tolist() == [["high", 1, 0, 1, 0]]
    assert data.read_bytes() == before
    with pytest.raises(InputError, match="rounds=4"):
        site(HIGH)
    assert export(data).equals(old)

    client = TestClient(site(HIGH, rounds=4, feedback_delay=1), cookies={"ils-0a1b2c3d": "secret"})
    person = Person(None, "/?survey_code=123", beside=SimpleNamespace(client=client))
    assert "Round 4 of 4" in person.send("resume").text
    assert "code is BCDFGHJK" in person.choose("5").text
    same = old.columns.difference(["finished", "completion_code"])
    pd.testing.assert_frame_equal(export(data)[same].head(3), old[same])


def test_a_file_of_format_2_opens_and_goes_on(stored, open_study, data):
    stored("study_format_2.sql")
    row = export(data).iloc[0]
    assert row[["arm", "win", "early", "age", "link_study_id"]].tolist() == [
        "only",
        100,
        1,
        30,
        "s",
    ]
    study = open_study(QUESTIONS)
    assert study.consent == "Approved form."
    study.answer(study.find("a-hash", "scripted-1"), {"answer-worry": "2"})
    assert export(data)[["worry", "completion_code"]].to_numpy().tolist() == [[2, "BCDFGHJK"]]


THREE_ARMS = f"""
completion_url = "https://lab.test/done?code={{code}}&id={{participant}}"

[before.age]
type = "number"
text = "How old are you?"

[after.remarks]
type = "text"
text = "Remarks?"
optional = true

[arm.control]
task = "{HIGH}"
settings = {{ rounds = 8 }}

[arm.no_feedback]
task = "{HIGH}"
settings = {{ rounds = 8, feedback_delay = "never" }}
graphs = false

[arm.norm]
task = "{HIGH}"
settings = {{ rounds = 8, norm = 0.8 }}
"""


@pytest.fixture
def three_arms(site, data, ils):
    """Scripts read their pages: they follow a norm, and invest little without graphs."""
    app, chance = site(THREE_ARMS), np.random.default_rng(0)
    for number in range(12):
        person = Person(app, f"/?PROLIFIC_PID=script-{number}&STUDY_ID=s&SESSION_ID=s{number}")
        person.send("agree").answer(age=str(20 + number)).send("begin")
        share = 0.5 if "probability" in person.text else 0.2
        if norm := re.search(r"Other people invested (\d+)%", person.text):
            share = int(norm[1]) / 100
        for _ in range(8):
            income = float(re.search(r"from 0 to ([\d.]+)\?", person.text)[1])
            person.choose(f"{income * (share + chance.uniform(-0.1, 0.1)):.1f}")
        person.answer(remarks='Fine,\n"thanks"' if number % 2 else "")
        assert f"&amp;id=script-{number}" in person.response.text
    ils("export", data, "--out", "trials.csv")
    return export(data)


def test_three_arms_go_from_links_to_a_report_that_compares_them(three_arms, data, ils):
    assert status(data)["finished"].tolist() == [4, 4, 4]
    assert three_arms.groupby("arm")["norm"].count().tolist() == [0, 0, 32]
    ils("describe", "trials.csv", "--out", "described")
    ratios = pd.read_csv("described/measures.csv").groupby("arm")["investment_ratio"].mean()
    assert ratios.tolist() == pytest.approx([0.5, 0.2, 0.8], abs=0.06)
    report = Path("described/report.html").read_text(encoding="utf-8")
    assert "is lower in no_feedback than in norm" in report

    ils("read", "trials.csv", "--out", "read.csv")
    ils("fit", "read.csv", "--model", "ev", "--no-holdout", "--jobs", 1, "--out", "fit")
    fits = pd.read_csv("fit/fits.csv").query("model == 'ev'").set_index("participant")
    people = three_arms.tables["people"].set_index("participant")[["arm", "age"]]
    assert fits[["arm", "age"]].to_dict() == people.to_dict()
    ils("calibrate", "trials.csv", "--model", "ev", "--cohort", 64, "--jobs", 1, "--out", "curves")
    calibrated = pd.read_csv("curves/calibration.csv").groupby("condition")["data_mean_ratio"]
    assert calibrated.first().to_dict() == pytest.approx(ratios.to_dict())
    written = "".join(file.read_text(encoding="utf-8") for file in Path().glob("*/*.csv"))
    assert not any(code in written for code in three_arms["completion_code"].unique())
