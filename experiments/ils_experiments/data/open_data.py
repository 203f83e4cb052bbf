"""`ils data`: public data sets, fetched from pinned addresses and laid out as trial tables."""

import json
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pooch

from ils_experiments.output.destinations import PathLike, claim_file
from ils_experiments.output.files import run_record, write_table
from ils_experiments.output.result import Contents, Result
from ils_gym import InputError
from ils_gym.checks import unknown

_HOST = "https://raw.githubusercontent.com/"
_PAYOFFS_BY_STUDY = {
    **dict.fromkeys(["Fridberg", "Maia", "Worthy"], "bechara1994"),
    **dict.fromkeys(["Kjome", "Premkumar", "Wood"], "bechara2002"),
    **dict.fromkeys(["Horstmann", "SteingroverInPrep", "Steingroever2011", "Wetzels"], "shuffled"),
}


def _iowa617(file: Path) -> pd.DataFrame:
    raw = pd.read_csv(file)
    number = raw["subject_id"].astype(str).str.zfill(3)  # it starts again for each length
    columns = {
        "participant": "t" + raw["n_trials"].astype(str) + "-" + number,
        "trial": raw["trial"],
        "action": raw["choice"] - 1,
        "win": raw["win"].round(6),  # the source has 55.00000000000001
        "loss": raw["loss"].abs(),
        "study": raw["source_study"],
        "payoffs": raw["source_study"].map(_PAYOFFS_BY_STUDY),
        "task": "ILS/IowaGambling-v0",
    }
    return pd.DataFrame(columns)


def _restless965(file: Path) -> pd.DataFrame:
    raw = pd.read_csv(file)
    columns = {
        "participant": raw["user"].astype(str),
        "trial": raw.groupby("user").cumcount() + 1,
        "action": raw["choice"].astype("Int64") - 1,  # empty on a missed trial
        "win": raw["reward"],
        "loss": raw["reward"] * 0,
        **{f"payoff_{arm}": raw[f"reward_{arm}"] for arm in range(1, 5)},
        "payoff_structure": raw["payoff_structure"],
        "task": "ILS/RestlessBandit-v0",
        "response_time": raw["time"],
    }
    return pd.DataFrame(columns)


def _bandit101(file: Path) -> pd.DataFrame:
    with zipfile.ZipFile(file) as archive, archive.open("choices_diagno.csv") as member:
        raw = pd.read_csv(member)
    columns = {
        "participant": raw["ID"],
        "trial": raw.groupby("ID").cumcount() + 1,
        "game": raw["trial"],
        # The source's `choice` is recoded by which arm was better. The button is what was chosen.
        "action": raw["key"].map({"R1": 0, "R2": 1}),
        "win": raw["reward"].astype(float),
        "loss": 0.0,
        "group": raw["diag"],
        "mania": raw["Mania"],
        "depression": raw["Depression"],
        "action_labels": json.dumps(["R1", "R2"]),
    }
    return pd.DataFrame(columns)


class OpenSet(NamedTuple):
    about: str
    citation: str
    licence: str
    file: str
    address: str
    sha256: str
    trials: Callable[[Path], pd.DataFrame]


SETS = {
    "iowa617": OpenSet(
        "Healthy people on the Iowa Gambling Task, from ten studies.",
        "Steingroever et al. (2015). Data from 617 healthy participants performing the Iowa "
        "Gambling Task. Journal of Open Psychology Data.",
        "reported as CC BY-SA 4.0. The copy is from github.com/orfadida2000/igt-model-comparison.",
        "igt_long.csv",
        "orfadida2000/igt-model-comparison/ef9cf50cf4817f122b7a38ad4684649a3941c27a/"
        "assets/data/processed/igt_long.csv",
        "9b9c328e331b49fdbe963c6eca42de08d07d44bb14f15391627d0544d06b78e0",
        _iowa617,
    ),
    "restless965": OpenSet(
        "People on a restless four-armed bandit, with what each arm would have paid.",
        "Bahrami and Navajas (2020). 4 Arm Bandit Task Dataset. osf.io/f3t2a.",
        "not verified, so see the original before you pass the data on. The copy is from "
        "github.com/oomcth/Deep-learning-Multi-armed-bandits.",
        "bahrami2020.csv",
        "oomcth/Deep-learning-Multi-armed-bandits/a835fc396f0eab2b618a2df7acf45302c2b906c6/"
        "DataAllSubjectsRewards.csv",
        "3f0664d85dfef5220410cac0a162dedd4fa25939fbef21a2e7e0099c3ecc1bdf",
        _restless965,
    ),
    "bandit101": OpenSet(
        "Healthy people, and people with depression or bipolar disorder, in 12 games each of a "
        "two-armed bandit.",
        "Dezfouli, Griffiths, Ramos, Dayan and Balleine (2019). Models that learn how humans "
        "learn. PLoS Computational Biology.",
        "Apache-2.0, from github.com/adezfouli/rnn_beh.",
        "dezfouli2019.csv.zip",
        "adezfouli/rnn_beh/99d942f9c6d6232b57b6dbb9f75aad60512740e8/data/BD/choices_diagno.csv.zip",
        "4c88203aaa14303adeff1239d19b246a01f69b0376d7cbbed64b996f17fdf928",
        _bandit101,
    ),
}


def _fetch(data: OpenSet) -> Path:
    mirror = os.environ.get("ILS_DATA", "")
    if mirror and not mirror.startswith(("http://", "https://")):
        return _from_folder(data, Path(mirror).expanduser())
    url = f"{mirror.rstrip('/')}/{data.file}" if mirror else _HOST + data.address
    cache = os.environ.get("ILS_CACHE") or pooch.os_cache("ils-gym")
    try:
        return Path(pooch.retrieve(url, data.sha256, data.file, cache))
    except OSError as error:
        raise InputError(
            f"Could not download {url} to {cache}: {error}\nTry again, or save it as {data.file} "
            "in a folder, and set ILS_DATA to that folder."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{url} is not the published file: its SHA-256 hash is not {data.sha256}. It was not "
            "kept. Try again, or set ILS_DATA to another mirror or to a folder."
        ) from error


def _from_folder(data: OpenSet, folder: Path) -> Path:
    file = folder / data.file
    advice = f"Save {_HOST}{data.address} there under that name, or unset ILS_DATA."
    if not file.is_file():
        raise InputError(f"ILS_DATA is {folder}, which has no {data.file}. {advice}")
    if pooch.file_hash(str(file)) != data.sha256:
        raise InputError(f"{file} is not the published file: its SHA-256 hash differs. {advice}")
    return file


def open_data(name: str, *, out: PathLike | None = None, overwrite: bool = False) -> Result:
    """A public data set as a trial table: iowa617, restless965 or bandit101.

    It is downloaded once, and kept in the user's cache or in the folder ILS_CACHE. If ILS_DATA is
    set, it comes from that folder or mirror.
    """
    data = SETS.get(name.lower())
    if data is None:
        raise unknown("data set", name, SETS)
    with claim_file(out, overwrite):
        table = data.trials(_fetch(data))
        if out is not None:
            write_table(table, out)
    findings = [
        f"{data.about} {table['participant'].nunique():,} people made "
        f"{table['action'].count():,} choices.",
        f"Cite: {data.citation}",
        f"Licence: {data.licence}",
    ]
    record = run_record("data", {"name": name, "sha256": data.sha256})
    return Result.of(Contents(name, record, {"trials": table}, lambda _: findings))
