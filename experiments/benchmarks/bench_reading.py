"""The trial reader beside pandas.read_csv, which only parses."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from measure import SHARED, Row, command_row, side_by_side

from ils_experiments import simulate
from ils_experiments.data.reading import read_dataset

IOWA, LANDSLIDE = "ILS/IowaGambling-v0", "ILS/LandslideHigh-v0"


def beside(case: str, source: object, task: str | None, peer: object, repeats: int = 3) -> Row:
    ours, theirs = side_by_side(partial(read_dataset, source, task), peer, repeats=repeats)
    return Row(case, f"{ours * 1e3:,.0f} ms; pandas {theirs * 1e3:,.0f} ms ({ours / theirs:.1f}×)")


def run() -> Iterator[Row]:
    if (real := SHARED / "data/igt617.csv").exists():
        yield beside("617 real people", real, IOWA, partial(pd.read_csv, real), repeats=9)
    with tempfile.TemporaryDirectory() as scratch:
        small, large, floats, messy, book, folder = (
            Path(scratch, name) for name in ("s.csv", "l.csv", "f.csv", "m.csv", "b.xlsx", "each")
        )
        table = simulate(IOWA, "random", 2_000, task_settings={"trials": 130}, out=small)
        simulate(IOWA, "random", 20_000, task_settings={"trials": 130}, out=large)
        yield beside("Iowa, 260,000 rows", small, IOWA, partial(pd.read_csv, small))
        yield beside("Iowa, 2,600,000 rows", large, IOWA, partial(pd.read_csv, large))
        few, many = side_by_side(
            *(partial(read_dataset, p, IOWA) for p in (small, large)), repeats=3
        )
        yield Row("ten times the rows", f"{many / few:.1f}× the time", "12×", many / few <= 12)

        simulate(LANDSLIDE, "random", 5_000, task_settings={"rounds": 41}, out=floats)
        exact = partial(pd.read_csv, floats, float_precision="round_trip")
        yield beside("landslide, 205,000 rows of exact floats", floats, LANDSLIDE, exact)

        games = Path(scratch, "g.csv")
        short = table.assign(game=(table.trial - 1) // 10, trial=(table.trial - 1) % 10 + 1)
        short.to_csv(games, index=False)
        yield beside(
            "260,000 rows in games of 10, no task", games, None, partial(pd.read_csv, games)
        )

        european = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
        table.sample(frac=0.9, random_state=0).to_csv(messy, index=False, **european)
        peer = partial(pd.read_csv, messy, **european)
        yield beside("234,000 shuffled, ragged rows with decimal commas", messy, IOWA, peer)

        table[:26_000].to_excel(book, index=False)
        yield beside("xlsx, 26,000 rows", book, IOWA, partial(pd.read_excel, book))

        folder.mkdir()
        for name, own in table[:65_000].groupby("participant"):
            own.drop(columns="participant").to_csv(folder / f"{name}.csv", index=False)
        yield beside(
            "a folder of 500 files",
            folder,
            IOWA,
            lambda: pd.concat(map(pd.read_csv, folder.iterdir())),
        )

        for rows, path in (("260,000", small), ("2,600,000", large)):
            arguments = ("read", path, "--task", IOWA, "--out", "trials.csv")
            yield command_row(f"`ils read`, {rows} rows", *arguments)
