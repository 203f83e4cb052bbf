"""Files that could be misread. Each is read rightly, or gets advice that is safe to follow.

The samples are synthetic. Most hold the six trials of BASE.
"""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ils_experiments import read, simulate
from ils_experiments.data.reading import read_dataset
from ils_experiments.data.reading.sheets import load_sheets
from ils_gym import InputError, task_ids

IOWA, HIGH = "ILS/IowaGambling-v0", "ILS/LandslideHigh-v0"
HARDER = Path(__file__).with_name("samples") / "harder"
BASE = {
    "action": [3, 0, 2, 1, 0, 3],
    "win": [60, 120, 60, 120, 120, 60],
    "loss": [0, 300, 40, 0, 0, 200],
}
TABLE = pd.DataFrame({"subject": "007", "trial": range(1, 7), "deck": list("DACBAD")} | BASE).drop(
    columns="action"
)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trials(table):
    return table[list(BASE)].to_dict("list")


def advice(source, message, task=IOWA, **options):
    """The error's --column options, in order."""
    with pytest.raises(InputError, match=message) as error:
        read(source, task, **options)
    return re.findall(r'--column (\w+)="([^"]*)"', str(error.value))


def following(source, message, task=IOWA, options=1):
    return read(source, task, columns=dict(advice(source, message, task)[:options]))


@pytest.mark.parametrize(
    ("name", "who"), [("nested_loops.csv", "k7"), ("wide_twins", "P_1"), ("inquisit", "8")]
)
def test_samples_that_hold_base(name, who):
    table = read(HARDER / name, IOWA)
    assert trials(table) == BASE
    assert table.trial.tolist() == [1, 2, 3, 4, 5, 6]
    assert set(table.participant) == {who}


def test_ids_that_start_again_for_each_length():
    data = read_dataset(HARDER / "wide_ids_restart", IOWA)
    assert data.people.participant.tolist() == ["4/P_1", "4/P_2", "6/P_1", "6/P_2"]
    assert (len(data.table), data.wins.sum(), data.losses.sum()) == (20, 1800, 1760)
    assert read_dataset(HARDER / "ids_restart.csv", IOWA).people.n_trials.tolist() == [4, 6]


def test_flags_are_not_amounts():
    table = following(HARDER / "win_is_a_flag.csv", "Win holds only 1, 0")
    assert (table.win.tolist(), table.loss.tolist()) == ([100, 100, 50, 50], [0, 1250, 0, 0])
    for task in (IOWA, None):
        table = following(HARDER / "outcome_is_a_flag.csv", "outcome holds only 1, -1", task)
        assert table.net.tolist() == [100, -1150, 50, 50]
    won = TABLE.assign(win=[1, 0, 1, 1, 1, 0])
    assert following(won, "like a flag").win.tolist() == won.win.tolist()
    assert read(won).win.tolist() == won.win.tolist()  # with no task, they may well be amounts


@pytest.mark.parametrize("task", [IOWA, None])
def test_running_totals_are_not_outcomes(task):
    advice(HARDER / "net_is_a_total.csv", "net looks like a running total", task)
    long = pd.concat([TABLE] * 4).assign(trial=range(24))
    for column, sign in [("win", 1), ("loss", 1), ("loss", -1)]:
        summed = long.assign(**{column: sign * long[column].cumsum()})
        advice(summed, f"{column} looks like a running total", task)
    wandering = long.drop(columns=["win", "loss"]).assign(
        Konto=2000 + np.cumsum([10] * 9 + [-10] * 12 + [10] * 3)
    )
    advice(wandering, "Konto looks like a running total", task, columns={"net": "Konto"})


def test_a_code_for_missing_is_not_an_amount():
    path = HARDER / "missing_code.csv"
    assert following(path, "line 3: loss is '-999'.*missing").loss.tolist() == [0, 999, 50, 0]
    Path("emptied.csv").write_text(path.read_text().replace("B,100,-999", ",100,-999"))
    data = read_dataset("emptied.csv", IOWA)
    assert (data.losses.tolist(), data.people.n_missed[0]) == ([0, 50, 0], 1)
    named = TABLE.rename(columns={"win": "Gewinn"}).assign(Gewinn=[61, 83, -99, 97, 12, 40])
    advice(named, "line 4: Gewinn is '-99'.*missing", None, columns={"win": "Gewinn"})
    assert read(TABLE.assign(win=[61, 83, 99, 97, 12, 40])).win[2] == 99


def test_a_number_that_a_comma_split():
    path = HARDER / "split_number.csv"
    advice(path, "line 3: loss is '1'.*1,250.*Write it as 1250")
    Path("mended.csv").write_text(path.read_text().replace("1,250", "1250"))
    assert read("mended.csv", IOWA).loss.tolist() == [0, 1250, 50, 0]
    Path("shifted.csv").write_text("deck,win,loss,note\nA,100,0,\nB,1,100,50\nC,50,0,slow\n")
    advice("shifted.csv", "line 3: win is '1'.*1,100")


@pytest.mark.parametrize(("name", "line"), [("formula", 3), ("formulas", 2)])
def test_formulas_with_no_saved_value(name, line):
    message = f"line {line}: loss.*formula with no saved value"
    assert not advice(HARDER / f"unsaved_{name}.xlsx", message)


@pytest.mark.parametrize(
    ("cell", "asks_excel", "loss"),
    [
        ("><f>5*250</f><v>1250</v>", False, 1250),
        (' t="str"><f>""</f><v></v>', False, 0),
        ("><f>5*250</f><v>0</v>", True, None),  # a stand-in from a program that calculates nothing
    ],
)
def test_formulas_with_a_saved_value(cell, asks_excel, loss):
    source = zipfile.ZipFile(HARDER / "unsaved_formula.xlsx")
    with source, zipfile.ZipFile("saved.xlsx", "w") as saved:
        for name in source.namelist():
            text = re.sub(r"><f>5\*250</f><v ?/?>(</v>)?", cell, source.read(name).decode())
            saved.writestr(name, text if asks_excel else text.replace('fullCalcOnLoad="1"', ""))
    if loss is None:
        advice("saved.xlsx", "line 3: loss.*no saved value")
    else:
        assert read("saved.xlsx", IOWA).loss.tolist() == [0, loss, 50, 0]


def test_a_net_or_a_total_must_agree_with_the_outcomes():
    table = following(HARDER / "landslide_insurance.csv", "line 3: net_money is '270'.*300", HIGH)
    assert table.net.tolist() == [270, 280, 200]
    net = TABLE.win - TABLE.loss
    for agreeing in (net, net.cumsum() + 2000, net.cumsum().shift(fill_value=0)):
        assert trials(read(TABLE.assign(net=agreeing), IOWA)) == BASE
    assert trials(read(TABLE.assign(total=TABLE.win.cumsum(), score=range(6)), IOWA)) == BASE
    advice(TABLE.assign(net=net.replace(20, 200)), "line 4: net is '200'.*net of 20")
    dropped = TABLE.assign(balance=net.cumsum(), loss=0)
    assert trials(read(dropped.assign(loss=TABLE.loss), IOWA)) == BASE
    advice(dropped, "line 3: balance is '-120'.*moved by -180.*read as 120")


def test_advice_never_costs_the_losses():
    german = TABLE.assign(Verlust=-TABLE.loss).drop(columns="loss")
    for task in (IOWA, None):
        assert trials(following(german, "It may be 'Verlust'", task)) == BASE
    signed = TABLE.assign(win=TABLE.win - TABLE.loss).rename(columns={"win": "outcome"})
    assert trials(following(signed, "win cannot be negative", options=2)) == BASE
    assert not advice(TABLE.assign(win=[-1, 120, 60, 120, 120, 60]), "win cannot be negative")


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("no_header.txt", {}, "has no header"),
        ("no_header.txt", {"action": "D", "win": "60"}, "has no header"),
        ("eprime_log.txt", {}, "E-DataAid"),
        ("nested.json", {}, "JSON must be a list of trials"),
        ("play_or_pass.xlsx", {}, "offered, not chosen"),
        ("play_or_pass.xlsx", {"action": "Presented Deck"}, "offered, not chosen"),
        ("constant_total.csv", {}, "no win or loss column"),
        ("constant_total.csv", {"net": "Total Money"}, "3100 on every trial"),
    ],
)
def test_samples_that_cannot_be_read(name, columns, message):
    assert not advice(HARDER / name, message, columns=columns)


def test_offers_can_be_read_as_games():
    columns = {"game": "Presented Deck", "action": "Choice"}
    book = pd.read_excel(HARDER / "play_or_pass.xlsx", engine="openpyxl")[:-1]
    data = read_dataset(book, columns=columns)
    assert (data.action_labels, data.games.tolist()) == (("pass", "play"), [0, 1, 2, 3, 1, 0])
    assert data.table.net.tolist() == [60, 0, 20, 120, 0, -140]


def test_hidden_sheets_hold_nobody():
    with pd.ExcelWriter("book.xlsx", engine="openpyxl") as writer:
        TABLE.to_excel(writer, sheet_name="shown")
        TABLE.assign(subject="pilot").to_excel(writer, sheet_name="old")
    book = openpyxl.load_workbook("book.xlsx")
    book["old"].sheet_state = "hidden"
    book.save("book.xlsx")
    for path in ("book.xlsx", HARDER.with_name("hidden_sheet.xls")):
        table = read(path, IOWA)
        assert (trials(table), set(table.participant)) == (BASE, {"007"})
        assert "[old]: passed over, as it is hidden" in table.summary
        assert len(load_sheets(path, {})) == 1


def test_stray_quotes_merge_no_trials():
    notes = TABLE.assign(note=["", '"slow', "", 'said 5"', "", ""])
    for separator, name in [("\t", "tabs.txt"), (",", "commas.csv")]:
        rows = [notes.columns, *notes.astype(str).to_numpy()]
        Path(name).write_text("".join(separator.join(row) + "\n" for row in rows))
    assert trials(read("tabs.txt", IOWA)) == BASE
    advice("commas.csv", "line 3 opens a quote")
    notes.assign(note="one,\ntwo").to_csv("quoted.tsv", sep="\t")
    assert read_dataset("quoted.tsv", IOWA).table.line.tolist() == [2, 4, 6, 8, 10, 12]


def test_other_formats():
    Path("lab").mkdir()
    Path("lab/a.json").write_text(json.dumps(TABLE.to_dict("records"), indent=1))
    TABLE.assign(subject="008").to_parquet("lab/b.parquet")
    coded = TABLE.assign(subject="009", group=2)
    pyreadstat.write_sav(coded, "lab/c.sav", variable_value_labels={"group": {2: "patient"}})
    Path("lab/settings.json").write_text('{"trials": 6}')
    shutil.copy(HARDER / "eprime_log.txt", "lab")
    table = read("lab", IOWA)
    assert {who: trials(own) for who, own in table.groupby("participant")} == dict.fromkeys(
        ["007", "008", "009"], BASE
    )
    assert table.group.unique().tolist() == ["", "patient"]
    for name, message in [("a.mat", "writetable"), ("a.RData", "write.csv"), ("a.edat2", "E-Data")]:
        Path(name).write_bytes(b"\0")
        advice(name, message)
    Path("cut.parquet").write_bytes(Path("lab/b.parquet").read_bytes()[:99])
    advice("cut.parquet", "cannot be read as Parquet")


def test_copies_count_once():
    Path("lab/backup").mkdir(parents=True)
    TABLE.to_csv("lab/all.csv")
    TABLE.to_excel("lab/sent to Ann.xlsx")
    for name in ("p2.csv", "p2 - Copy.csv", "p2 (1).csv", "backup/p2.csv", "p3.csv"):
        TABLE.drop(columns="subject").to_csv(f"lab/{name}")
    assert read_dataset("lab", IOWA).people.participant.tolist() == ["007", "p2", "p3"]
    TABLE.assign(win=70).to_excel("lab/sent to Ann.xlsx")
    advice("lab", "'007' has trial 1 twice")


def test_a_file_for_each_group():
    for name, ids in [("controls", "12"), ("patients", "34")]:
        pd.concat(TABLE.assign(subject=id) for id in ids).to_csv(f"{name}.csv", index=False)
    files, expected = ["controls.csv", "patients.csv"], ["controls"] * 2 + ["patients"] * 2
    assert read_dataset(files, IOWA).groups("file").labels.tolist() == expected
    named = read_dataset(files, IOWA, columns={"group": "file"})
    assert named.groups().labels.tolist() == expected
    pd.concat(TABLE.assign(subject=id, win=70) for id in "12").to_csv("patients.csv", index=False)
    table = following(files, "The column 'file' tells them apart")
    assert table.participant.unique().tolist()[1:3] == ["controls/2", "patients/1"]
    assert table.file[::6].tolist() == expected


def test_a_folder_for_each_session():
    for folder, win in [("pre", 60), ("post", 70)]:
        Path("lab", folder).mkdir(parents=True)
        TABLE.drop(columns="subject").assign(win=win).to_csv(f"lab/{folder}/s1.csv", index=False)
    table = following("lab", "same people")
    assert table[["participant", "session", "win"]][::6].values.tolist() == [
        ["s1", "pre", 60],
        ["s1", "post", 70],
    ]


def test_quoted_cells_may_be_long_or_follow_a_space():
    TABLE.assign(page=["<p>\n" * 50_000] + [""] * 5).to_csv("long.csv")
    assert trials(read("long.csv", IOWA)) == BASE
    Path("spaced.csv").write_text('id, deck, win, loss\n"a", "B", 100, 0\n')
    assert read("spaced.csv", IOWA).action.tolist() == [1]


def test_the_column_that_tells_repeats_apart_is_named():
    both = pd.concat([TABLE.assign(site="Bonn"), TABLE.assign(site="Kiel")]).assign(ms=range(12))
    sample, session, game, block = advice(both, "The column 'site' tells them apart")
    found = [
        read_dataset(both, IOWA, columns=dict([one])) for one in (sample, session, game, block)
    ]
    assert [data.participants().tolist() for data in found] == [[0, 1], [0, 0], [0], [0]]
    assert [data.table.game_trial.max() for data in found] == [6, 6, 6, 12]


def test_the_long_download_of_617_people(shared):
    data = read_dataset(shared / "data/igt_long.csv", IOWA)
    raw = pd.read_csv(shared / "data/igt617.csv")
    assert len(data.people) == len(set(data.participants())) == 617
    assert np.allclose(data.wins - data.losses, raw.win + raw.loss)


def test_the_wide_download_of_617_people(shared):
    raw = pd.read_csv(shared / "data/igt617.csv").assign(choice=lambda t: t.deck.map(" ABCD".index))
    Path("download").mkdir()
    for length, own in raw.groupby(raw.groupby("participant").trial.transform("max")):
        studies = own.groupby("participant").study.first().to_numpy()
        tables = {"index": pd.DataFrame({"Subj": np.arange(len(studies)) + 1, "Study": studies})}
        for stem, column, prefix in [
            ("choice",) * 3,
            ("wi", "win", "Wins"),
            ("lo", "loss", "Losses"),
        ]:
            grid = own.pivot(index="participant", columns="trial", values=column)
            grid.index = [f"Subj_{row + 1}" for row in range(len(grid))]
            tables[stem] = grid.add_prefix(f"{prefix.title()}_")
        for stem, table in tables.items():
            for suffix, separator in [("csv", ","), ("txt", " ")]:
                path = f"download/{stem}_{length}.{suffix}"
                table.to_csv(
                    path, sep=separator, index=stem != "index", index_label=False, quoting=2
                )
    Path("download/IGTdata.rdata").write_bytes(b"\x1f\x8b\0")
    Path("download/README.txt").write_text("The data of 617 people.\nSee the paper, please.\n")
    data = read_dataset("download", IOWA)
    assert data.people.n_trials.value_counts().to_dict() == {100: 504, 150: 98, 95: 15}
    raw = raw.iloc[np.argsort(raw.participant.str.startswith("t95"), kind="stable")]
    assert data.table.action.tolist() == (raw.choice - 1).tolist()
    assert (data.wins.tolist(), data.losses.tolist()) == (raw.win.tolist(), (-raw.loss).tolist())
    assert data.groups("study").labels[data.table.person].tolist() == raw.study.tolist()


@pytest.mark.parametrize("task", task_ids())
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32), scale=st.sampled_from([0.01, 1, 2.5]))
def test_real_outcomes_raise_no_doubt(task, seed, scale):
    played = simulate(task, "pvl-delta", 1, seed=seed)
    net = (played.win - played.loss) * scale
    table = read(played[["action"]].assign(net=net), task)
    assert np.allclose(table["net" if "net" in table else "win"], net)
