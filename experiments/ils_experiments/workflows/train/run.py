"""`ils train`: a baseline's policy, its learning curve and its score."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from ils_agents.baselines.record import RECORD_FILE, WEIGHTS_FILE, describe
from ils_agents.baselines.settings import planned_steps, settings_for
from ils_agents.zoo import BASELINES
from ils_experiments.evaluation.cases import Case
from ils_experiments.evaluation.scoring import MAX_SEEDS, Exam
from ils_experiments.jobs import parallel
from ils_experiments.output.destinations import FOLDER_FILES, PathLike, check_folder, staged
from ils_experiments.output.files import run_record, write_folder
from ils_experiments.workflows.compare.lineup import SEED_FOLDERS
from ils_gym import task_id
from ils_gym.checks import check_whole, unknown

if TYPE_CHECKING:
    from ils_agents.baselines.policy import PolicyAgent
    from ils_experiments.output.report import Report

logger = logging.getLogger(__name__)

TABLES = ("summary.csv", "learning_curve.csv")
POLICY_FILES = (RECORD_FILE, WEIGHTS_FILE)
# Shares of a run. They are closer together early on, where the score changes fastest.
_CHECKPOINTS = np.linspace(0, 1, 13) ** 2
# Good landslide policies differ by 0.005 in return, which takes 100,000 episodes to resolve.
_FINAL_TRIALS = 3_000_000
_CURVE_EPISODES = 2000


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
) -> pd.DataFrame:
    """Train `seeds` policies. Returns a row for each: its mean return and score on new episodes.

    `out` gets the first policy, and a folder seed-N for each other one. They are saved at every
    checkpoint, so an interrupted run leaves policies that work.
    """
    asked = dict(locals())
    algorithm, id, keywords = str(algorithm).lower(), task_id(task), dict(task_settings or {})
    if algorithm not in BASELINES:
        raise unknown("algorithm", algorithm, BASELINES)
    check_whole("seeds", seeds, 1, MAX_SEEDS)
    case = Case(id, keywords, describe(id, keywords))
    exam = Exam.of(case, episodes, seed, _FINAL_TRIALS)
    settings = settings_for(algorithm, case.task, settings or {})

    with parallel.workers(jobs) as pool:
        folders = [None] * seeds if out is None else _folders(Path(out), seed, seeds, overwrite)
        parts = [(algorithm, settings, seed + i, exam, folders[i]) for i in range(seeds)]
        runs = pool.map(_train_one, parts, "Seeds")
    curve = pd.DataFrame([row for rows, _ in runs for row in rows])
    scale = exam.scale()
    summary = pd.DataFrame([rows[-1] | scale.summarise([returns]) for rows, returns in runs])
    if out is not None:
        overall = scale.summarise([returns for _, returns in runs])
        report = _report(f"{algorithm} on {case.label}", exam, settings, curve, summary, overall)
        tables = dict(zip(TABLES, (summary, curve), strict=True))
        write_folder(out, tables, report, run_record("train", asked | {"settings": settings}))
    return summary


def _folders(out: Path, seed: int, seeds: int, overwrite: bool) -> list[Path]:
    """Each seed's folder. Of a run being overwritten, whatever could pass for this one's goes."""
    folders = [out, *(out / f"seed-{seed + i}" for i in range(1, seeds))]
    old_seeds = [file for name in POLICY_FILES for file in out.glob(f"{SEED_FOLDERS}/{name}")]
    check_folder(out, TABLES, overwrite)
    for folder in {*folders, *(file.parent for file in old_seeds)}:
        check_folder(folder, POLICY_FILES, overwrite)
    for file in (*old_seeds, *(out / name for name in (*TABLES, *FOLDER_FILES))):
        file.unlink(missing_ok=True)
    for folder in {file.parent for file in old_seeds if not any(file.parent.iterdir())}:
        folder.rmdir()
    logger.info("Training. If you interrupt, the last checkpoint stays in %s", out)
    return folders


def _train_one(
    algorithm: str,
    settings: dict[str, Any],
    seed: int,
    exam: Exam,
    folder: Path | None,
) -> tuple[list[dict[str, Any]], np.ndarray]:
    """A row for each checkpoint, and the last one's returns in the whole exam."""
    from ils_agents.baselines.learning import learn  # imports torch

    rows: list[dict[str, Any]] = []
    quiz = replace(exam, episodes=min(exam.episodes, _CURVE_EPISODES))
    total, scale = planned_steps(settings), quiz.scale()
    due = _CHECKPOINTS * total

    def watch(policy: "PolicyAgent") -> None:
        nonlocal due
        steps = policy.record.timesteps
        bar.update(steps - bar.n)
        if steps < due.min(initial=np.inf):
            return
        due = due[due > steps]
        returns = quiz.take(policy).returns  # first, since it refuses weights that have diverged
        if folder is not None and steps:
            with staged(folder) as scratch:
                policy.save(scratch)
        trained = {"seed": seed, "timesteps": steps, "trained_episodes": policy.record.episodes}
        rows.append(trained | scale.summarise([returns]))
        bar.set_postfix(score=rows[-1]["score"], refresh=False)

    shown: dict[str, Any] = {"unit": "step", "unit_scale": True, "mininterval": 1, "delay": 1}
    with tqdm(desc=f"Seed {seed}", total=total, leave=False, **shown) as bar:
        policy = learn(algorithm, exam.case.task, settings, seed, exam.case.label, watch)
    return rows, exam.take(policy).returns


def _report(
    title: str,
    exam: Exam,
    settings: dict[str, Any],
    curve: pd.DataFrame,
    summary: pd.DataFrame,
    overall: dict[str, float],
) -> "Report":
    from ils_experiments.output.report import Report
    from ils_experiments.workflows.compare.report import interval_note, score_axes, settings_text

    report = Report(title)
    report.text(
        f"The trained policy plays {exam.episodes:,} episodes, none of them used in "
        "training, with sampled actions. A score of 0 is random choice, and 1 is the best fixed "
        f"policy. {interval_note(len(summary))}"
    )
    report.table(pd.DataFrame([overall]), "The result, with 95% intervals.")
    caption = f"Learning curves, on up to {_CURVE_EPISODES:,} episodes at each checkpoint."
    with report.panels("figure", caption, 2, height=3.2) as (returns, scores):
        returns.set_title("Mean return")
        score_axes(scores, "Score")
        for axes, column in ((returns, "mean_return"), (scores, "score")):
            axes.set_xlabel("episodes of training")
            for seed, rows in curve.groupby("seed"):
                axes.plot(rows["trained_episodes"], rows[column], ".-", label=f"seed {seed}")
    report.table(summary, "Each seed's last checkpoint. These intervals cover episodes only.")
    report.text(f"Settings: {settings_text(settings)}.")
    return report
