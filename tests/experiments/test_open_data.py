"""Every test names a folder or a mirror on this machine, so that none reaches the real host."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

from ils_experiments import open_data
from ils_experiments.data.open_data import SETS
from ils_experiments.data.reading import read_dataset
from ils_gym import InputError

MADE_UP = b"subject_id,n_trials,source_study,trial,choice,win,loss\n1,95,Maia,1,2,100,-1250\n"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A served folder. iowa617 is pinned to MADE_UP."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("ILS_DATA", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("ILS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pinned = SETS["iowa617"]._replace(sha256=hashlib.sha256(MADE_UP).hexdigest())
    monkeypatch.setitem(SETS, "iowa617", pinned)
    yield folder
    server.shutdown()
    server.server_close()


def test_a_download_is_cached_and_credited(mirror, ils):
    (mirror / "igt_long.csv").write_bytes(MADE_UP)
    printed = ils("data", "iowa617", "--out", "iowa.csv")
    assert "Cite: Steingroever" in printed
    assert "CC BY-SA 4.0" in printed
    assert pd.read_csv("iowa.csv").iloc[0, :5].tolist() == ["t95-001", 1, 1, 100, 1250]
    (mirror / "igt_long.csv").unlink()
    assert len(open_data("iowa617")) == 1


def test_a_failed_download_and_a_wrong_hash(mirror, ils):
    assert "Could not download" in ils("data", "iowa617", "--out", "iowa.csv", fails=True)
    (mirror / "igt_long.csv").write_bytes(MADE_UP + b"\n")
    assert "SHA-256" in ils("data", "iowa617", "--out", "iowa.csv", fails=True)
    assert not list(mirror.with_name("cache").iterdir())
    assert "iowa617, restless965" in ils("data", "iowa", "--out", "iowa.csv", fails=True)


def test_a_folder_is_checked_too(mirror, monkeypatch):
    monkeypatch.setenv("ILS_DATA", str(mirror))
    with pytest.raises(InputError, match=r"has no igt_long.csv"):
        open_data("iowa617")
    (mirror / "igt_long.csv").write_bytes(MADE_UP + b"\n")
    with pytest.raises(InputError, match="hash differs"):
        open_data("iowa617")


@pytest.fixture
def published(shared, monkeypatch):
    monkeypatch.setenv("ILS_DATA", str(shared / "data"))
    return lambda name: read_dataset(open_data(name))


def test_iowa617(published, shared):
    data, raw = published("iowa617"), pd.read_csv(shared / "data/igt617.csv")
    columns = ["participant", "study", "payoffs"]
    assert data.people[columns].values.tolist() == raw[columns].drop_duplicates().values.tolist()
    assert (data.wins - data.losses).tolist() == (raw.win + raw.loss).tolist()
    assert set(data.people.task) == {"ILS/IowaGambling-v0"}


def test_restless965(published):
    data = published("restless965")
    assert (len(data.people), len(data.table), data.people.n_missed.sum()) == (965, 139_816, 4_934)
    assert (data.payoffs[data.table.index, data.table.action] == data.wins).all()


def test_bandit101(published):
    data = published("bandit101")
    sizes = data.groups().labels.value_counts().to_dict()
    assert sizes == {"Healthy": 34, "Depression": 34, "Bipolar": 33}
    assert (len(data.table), data.action_labels) == (132_251, ("R1", "R2"))
    assert (data.table.game_trial == 1).sum() == 101 * 12
