"""The ./run script, with a stand-in for Python that records what it is asked to do."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
STAND_IN = """#!/usr/bin/env bash
case "$*" in
  -c*) exit {too_old} ;;
  "-m venv --clear "*) rm -rf "$4"; mkdir -p "$4/{programs}"; cp "$0" "$4/{programs}/python" ;;
  "-m pip config list") echo "{config}" ;;
  *) echo "$*" >>"{log}" ;;
esac
"""


@pytest.fixture
def run(tmp_path):
    for name in ("run", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)

    def start(too_old=0, programs="bin", config=""):
        python, log = tmp_path / "stand-in", tmp_path / "log"
        python.write_text(STAND_IN.format(**locals()))
        python.chmod(0o755)
        log.write_text("")
        environment = os.environ | {"PYTHON": str(python)}
        command = [tmp_path / "run", "python", "the-command"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        return done, log.read_text()

    return start


@pytest.mark.parametrize("programs", ["bin", "Scripts"])
def test_an_old_python_is_named_and_leaves_nothing_broken(run, programs):
    done, _ = run(too_old=1)
    assert done.returncode and "Python 3.11 or later" in done.stderr
    done, log = run(programs=programs)
    assert done.returncode == 0 and log.endswith("the-command\n")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, PyPI's torch has no CUDA")
@pytest.mark.parametrize(("config", "cpu_build"), [("", True), ("global.index-url='x'", False)])
def test_torch_is_the_cpu_build_unless_pip_has_an_index(run, config, cpu_build):
    assert ("/whl/cpu" in run(config=config)[1]) == cpu_build
