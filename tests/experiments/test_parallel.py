import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

from ils_agents import model_class
from ils_experiments import fit, simulate
from ils_experiments.inference import estimates
from ils_experiments.jobs.checkpoints import Checkpoints
from ils_experiments.jobs.parallel import workers
from ils_gym import InputError

IOWA = "ILS/IowaGambling-v0"
MODELS = ["ev", "pvl", "pvl2", "q-learning"]


@pytest.fixture(scope="module")
def people():
    return simulate(IOWA, "pvl", 30, task_settings={"trials": 50})


def test_one_worker_two_workers_and_a_cluster_that_loses_a_worker_agree(people):
    alone = fit(people, IOWA, MODELS)
    pd.testing.assert_frame_equal(fit(people, IOWA, MODELS, jobs=2), alone, check_exact=True)

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        interrupted = []

        def kill_a_busy_worker():
            nanny = cluster.workers[0]
            deadline = time.monotonic() + 60
            while not interrupted and time.monotonic() < deadline:
                interrupted.extend(client.processing()[nanny.worker_address])
            nanny.process.process._process.kill()

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        on_cluster = fit(people, IOWA, MODELS, scheduler=cluster.scheduler_address)
        killer.join()
        assert interrupted
        pd.testing.assert_frame_equal(on_cluster, alone, check_exact=True)

        pooled = [
            fit(people, IOWA, "q-learning", method="hierarchical", holdout=True, **where)
            for where in ({}, {"scheduler": cluster.scheduler_address})
        ]
        pd.testing.assert_frame_equal(*pooled, check_exact=True)


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach.*{address}"), workers(1, address):
            pass


SEARCHES = []
real_search = estimates.maximum_likelihood


def search_that_is_interrupted_once(*arguments):
    SEARCHES.append(arguments[0].model.name)
    if len(SEARCHES) == 3:
        raise KeyboardInterrupt
    return real_search(*arguments)


def test_an_interrupted_job_resumes_from_its_finished_parts(ils, people, monkeypatch):
    expected = fit(people, IOWA, MODELS, holdout=False)
    people.to_csv("people.csv", index=False)
    command = ["fit", "people.csv", "--task", IOWA, "--model", *MODELS, "--no-holdout", "--jobs", 1]
    monkeypatch.setattr(estimates, "maximum_likelihood", search_that_is_interrupted_once)
    assert "Aborted" in ils(*command, fails=True)
    assert [path.name for path in Path("results/fit").iterdir()] == [".unfinished"]

    assert "Resuming" in ils(*command)
    assert SEARCHES == ["ev", "pvl", "pvl2", "pvl2", "q-learning"]
    assert not Path("results/fit/.unfinished").exists()
    assert pd.read_csv("results/fit/fits.csv")["nll"].tolist() == pytest.approx(expected["nll"])


def test_an_edited_model_does_not_resume_from_its_old_results(tmp_path):
    def key(factor):
        source = f"from ils_agents.models.expectancy import PVL\nFACTOR = {factor}\n"
        source += "class Mine(PVL):\n    def utility(self, trial): return FACTOR * trial.net\n"
        (tmp_path / "mine.py").write_text(source)
        return Checkpoints(tmp_path).key(model_class(str(tmp_path / "mine.py")))

    assert key(1) == key(1) != key(10)


@pytest.mark.parametrize(
    "source",
    [
        "class Mine(PVL):\n    weights = np.load(FILE)\n",
        "TABLE = {'w': [np.load(FILE)]}\nclass Mine(PVL):\n"
        "    @property\n    def weights(self): return TABLE['w']\n",
    ],
)
def test_a_model_whose_arrays_changed_does_not_resume(tmp_path, source):
    def key(value):
        np.save(tmp_path / "weights.npy", np.insert(np.zeros(5000), 2500, value))
        return Checkpoints(tmp_path).key(model_class(f"{tmp_path / 'mine.py'}+lapse"))

    imports = "import numpy as np\nfrom ils_agents.models.expectancy import PVL\n"
    (tmp_path / "mine.py").write_text(f"{imports}FILE = r'{tmp_path / 'weights.npy'}'\n{source}")
    assert key(1) == key(1) != key(2)


def test_workers_end_with_a_run_that_is_killed():
    code = (
        "import os, time; from ils_experiments.jobs.parallel import Workers\n"
        "Workers(2).map(lambda: print(os.getpid(), flush=True) or time.sleep(120), [(), ()], '')"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as run:
        busy = [psutil.Process(int(run.stdout.readline())) for _ in range(2)]
        run.kill()
        run.communicate(timeout=30)  # the pipe closes once every worker has gone
    assert not any(map(is_working, busy))


def is_working(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_SLEEPING


@pytest.mark.parametrize("size", [0, 5])
def test_a_part_that_a_crash_cut_short_is_not_finished(tmp_path, size):
    store = Checkpoints(tmp_path)
    for key in "ab":
        store.save(key, "result")
    (store.folder / "a").write_bytes((store.folder / "a").read_bytes()[:size])
    assert store.finished(["a", "b", "c"]) == {1: "result"}


def test_being_terminated_winds_down_like_ctrl_c(ils, monkeypatch):
    monkeypatch.setattr(estimates, "screen_for", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert "Aborted" in ils("recover", IOWA, "--model", "ev", "-n", 3, fails=True)


def test_a_cluster_of_one_worker_does_the_work_and_its_failure_is_named():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=1, scheduler_kwargs={"allowed_failures": 0}, **options) as cluster,
        pytest.raises(ConnectionError, match=r"The cluster at tcp://.* failed"),
        workers(1, cluster.scheduler_address) as pool,
    ):
        assert os.getpid() not in pool.map(os.getpid, [(), ()], "")
        pool.map(os._exit, [(1,)], "")
