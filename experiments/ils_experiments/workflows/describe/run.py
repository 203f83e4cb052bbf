"""`ils describe`: what people did, by person, block and group."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ils_experiments.data.dataset import GroupColumns
from ils_experiments.data.played import as_played
from ils_experiments.data.reading import read_dataset
from ils_experiments.data.reading.sources import Source
from ils_experiments.evaluation import measures
from ils_experiments.output.destinations import PathLike, claim_folder
from ils_experiments.output.files import run_record
from ils_experiments.output.result import Contents, Result
from ils_experiments.workflows.describe import report
from ils_experiments.workflows.describe.tables import NAMES, Description
from ils_gym import InputError
from ils_gym.checks import MAX_TRIALS, check_whole

MAX_GROUPS = 36  # as many as the plots can tell apart


def describe(
    files: Source,
    task: str | None = None,
    *,
    group: GroupColumns = None,
    block_size: int | None = None,
    task_settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    actions: Sequence[object] | None = None,
    include_unfinished: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """The task's behaviour measures: a row for each person and session, a column for each measure.

    With no task, the measures are each action's share, and staying after a win and after a loss.
    The Result also has them by block and by `group`, and the differences between groups.
    """
    if block_size is not None:
        check_whole("block_size", block_size, 1, MAX_TRIALS)
    reading: dict[str, Any] = {
        "task_settings": task_settings,
        "columns": columns,
        "actions": actions,
        "include_unfinished": include_unfinished,
    }
    with claim_folder(out, [f"{name}.csv" for name in NAMES], overwrite):
        dataset = read_dataset(files, task, **reading)
        dataset.participants()  # refuses ids that may or may not be one person
        groups = dataset.groups(group)
        if (count := groups.labels.nunique()) > MAX_GROUPS:
            raise InputError(
                f"{' and '.join(groups.columns)} would make {count:,} groups, and the limit is "
                f"{MAX_GROUPS}. Give --group a column with fewer values, or none."
            )
        played = as_played(dataset, need_scale=False)
        tally = measures.of_dataset(dataset, block_size, tasks=played.measured_by)
        notes = dataset.notes + (played.task_sentences if any(played.tasks) else [])
        found = Description(dataset, groups, tally, notes)
        record = {"files": files, "task": task, "group": groups.columns, **reading}
        contents = Contents(
            "What people did",
            run_record("describe", record | {"block_size": tally.block}),
            found.tables(),
            lambda made: list(report.findings(found, made)),
            partial(report.evidence, found),
        )
        result = Result.of(contents)
        if out is not None:
            result.save(out, overwrite=True)
    return result
