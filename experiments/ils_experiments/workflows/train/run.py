"""`ils train`: a baseline's policy, its learning curve and its score."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from ils_agents import zoo
from ils_agents.baselines.record import RECORD_FILE, SEED_FOLDERS, WEIGHTS_FILE
from ils_agents.baselines.settings import planned_steps, settings_for
from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.scoring import MAX_SEEDS, Exam
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import (
    FOLDER_FILES,
    PathLike,
    claim_folder,
    existing,
    staged,
)
from ils_experiments.output.files import run_record
from ils_experiments.output.result import Contents, Result
from ils_experiments.workflows.train import report
from ils_gym.checks import check_whole, unknown

if TYPE_CHECKING:
    from ils_agents.baselines.policy import PolicyAgent

logger = logging.getLogger(__name__)

OTHER_SEEDS = (f"{SEED_FOLDERS}/{RECORD_FILE}", f"{SEED_FOLDERS}/{WEIGHTS_FILE}")
FILES = ("summary.csv", "learning_curve.csv", RECORD_FILE, WEIGHTS_FILE, *OTHER_SEEDS)
# Shares of a run. They are closer together early on, where the score changes fastest.
_CHECKPOINTS = np.linspace(0, 1, 13) ** 2
# Good landslide policies differ by 0.005 in return, which takes 100,000 episodes to resolve.
_FINAL_TRIALS = 3_000_000


class _Run(NamedTuple):
    curve: list[dict[str, Any]]  # a row for each checkpoint
    returns: np.ndarray  # of the final policy, in the whole exam
    files: dict[str, bytes]


def train(
    task: str,
    algorithm: str,
    *,
    settings: Mapping[str, Any] | None = None,
    task_settings: Mapping[str, Any] | None = None,
    episodes: int | None = None,
    seeds: int = 1,
    seed: int = 0,
    jobs: int = 1,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """Train `seeds` policies. Returns a row for each: its mean return and score on new episodes.

    `out` gets the first policy, and a folder seed-N for each other one. They are saved at every
    checkpoint, so an interrupted run leaves policies that work.
    """
    asked = dict(locals())
    algorithm = str(algorithm).lower()
    if algorithm not in zoo.BASELINES:
        raise unknown("algorithm", algorithm, zoo.BASELINES)
    zoo.require_torch(algorithm)
    check_whole("seeds", seeds, 1, MAX_SEEDS)
    exam = Exam.of(Case.of(task, task_settings or {}), episodes, seed, _FINAL_TRIALS)
    settings = settings_for(algorithm, exam.case.task, settings or {})
    folders = [Path(), *(Path(f"seed-{seed + i}") for i in range(1, seeds))]

    with claim_folder(out, FILES, overwrite), parallel.workers(jobs) as pool:
        if out is not None:
            _clear(Path(out))
            logger.info("Training. If you interrupt, the last checkpoint stays in %s", out)
        parts = [
            (
                algorithm,
                settings,
                seed + i,
                exam,
                None if out is None else Path(out, folder).absolute(),
            )
            for i, folder in enumerate(folders)
        ]
        runs = pool.map(_train_one, parts, "Seeds")
        scale = exam.scale()
        summary = pd.DataFrame([run.curve[-1] | scale.summarise([run.returns]) for run in runs])
        curve = pd.DataFrame([row for run in runs for row in run.curve])
        files = {
            (folder / name).as_posix(): partial(Path.write_bytes, data=content)
            for folder, run in zip(folders, runs, strict=True)
            for name, content in run.files.items()
        }
        overall = scale.summarise([run.returns for run in runs])
        trained = report.Trained(algorithm, exam, settings, overall, scale.optimum)
        result = Result.of(
            Contents(
                f"{algorithm} on {exam.case.label}",
                run_record("train", asked | {"settings": settings}),
                {"summary": summary, "learning_curve": curve},
                partial(report.findings, trained),
                partial(report.evidence, trained),
                {**dict.fromkeys(OTHER_SEEDS), **files},
            )
        )
        if out is not None:
            result.save(out, overwrite=True)
    return result


def _clear(out: Path) -> None:
    """Checkpoints are written as they come, and must not stand beside an earlier run's results."""
    for file in existing(out, (*FILES, *FOLDER_FILES)):
        file.unlink()
    for folder in out.glob(SEED_FOLDERS):
        with suppress(OSError):  # it holds something else too
            folder.rmdir()


def _train_one(
    algorithm: str, settings: dict[str, Any], seed: int, exam: Exam, folder: Path | None
) -> _Run:
    from ils_agents.baselines.learning import learn  # imports torch

    rows: list[dict[str, Any]] = []
    quiz = replace(exam, episodes=min(exam.episodes, report.CURVE_EPISODES))
    total, scale = planned_steps(settings), quiz.scale()
    due = _CHECKPOINTS * total

    def watch(policy: "PolicyAgent") -> None:
        nonlocal due
        steps = policy.record.timesteps
        bar.update(steps - bar.n)
        if steps < due.min(initial=np.inf):
            return
        due = due[due > steps]
        returns = quiz.returns(policy)  # first, since it refuses weights that have diverged
        if folder is not None and steps:
            with staged(folder) as scratch:
                policy.save(scratch)
        trained = {"seed": seed, "timesteps": steps, "trained_episodes": policy.record.episodes}
        rows.append(trained | scale.summarise([returns]))
        bar.set_postfix(optimum_share=rows[-1]["optimum_share"], refresh=False)

    shown: dict[str, Any] = {"unit": "step", "unit_scale": True, "mininterval": 1, "delay": 1}
    with tqdm(desc=f"Seed {seed}", total=total, leave=False, **shown) as bar:
        policy = learn(algorithm, exam.case.task, settings, seed, exam.case.label, watch)
    return _Run(rows, exam.returns(policy), policy.files())
