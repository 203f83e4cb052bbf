"""The samples are synthetic. Each must read as iowa_clean.csv or landslide_clean.csv does."""

import csv
import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from ils_experiments import read, simulate
from ils_experiments.data.reading import limits, read_dataset, roster
from ils_experiments.data.reading.sheets import load_sheet
from ils_experiments.output.files import write_table
from ils_gym import InputError, task_ids

IOWA, MATCHING, HIGH = "ILS/IowaGambling-v0", "ILS/Matching-v0", "ILS/LandslideHigh-v0"
SAMPLES = Path(__file__).with_name("samples")
CLEAN_TEXT = (SAMPLES / "iowa_clean.csv").read_text()
CLEAN = pd.read_csv(io.StringIO(CLEAN_TEXT), dtype={"participant": str})
LANDSLIDE = pd.read_csv(SAMPLES / "landslide_clean.csv")
HEADER = "participant,trial,deck,win,loss\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(text, name="data.csv", encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def assert_same(table, expected=CLEAN):
    assert_frame_equal(table[expected.columns], expected.reset_index(drop=True), check_dtype=False)


def wide(values, prefix):
    table = CLEAN.pivot(index="participant", columns="trial", values=values)
    return table.add_prefix(prefix)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("iowa_clean.csv", ["007", "012"]),
        ("iowa_tabs.txt", ["007", "012"]),
        ("iowa_spreadsheet.csv", ["007", "012"]),
        ("iowa_unsorted.csv", ["007", "012"]),
        ("iowa_wide", ["007", "012"]),
        ("iowa_psychopy.csv", ["007"]),
        ("012.csv", ["012"]),
    ],
)
def test_iowa_samples(name, ids):
    table = read(SAMPLES / name, IOWA)
    assert_same(table, CLEAN[CLEAN.participant.isin(ids)])
    assert set(table) - set(CLEAN) <= {"response_time"}


@pytest.mark.parametrize("name", ["landslide_clean.csv", "landslide_tool.csv"])
def test_landslide_samples(name):
    assert_same(read(SAMPLES / name, HIGH), LANDSLIDE)
    assert read_dataset(SAMPLES / name, HIGH).carried == ["condition"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("bad_no_outcomes.csv", "no win or loss column.*'trial', 'deck'.*--column win="),
        ("bad_fifth_deck.csv", "line 16: deck is 'E'"),
        ("bad_repeated_trial.csv", "line 14: participant '007' has trial 1 twice.*line 2"),
        ("bad_numbering_unclear.csv", "from 0 or from 1.*--actions 1,2,3,4"),
    ],
)
def test_bad_samples(name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(SAMPLES / name, IOWA)


def test_the_617_people(shared):
    trials = read_dataset(shared / "data/igt617.csv", IOWA)
    raw = pd.read_csv(shared / "data/igt617.csv")
    assert (len(trials.people), trials.carried) == (617, ["study", "payoffs"])
    assert trials.table.action.tolist() == raw.deck.map("ABCD".index).tolist()
    assert trials.table.loss.tolist() == (-raw.loss).tolist()
    assert trials.people.study[trials.table.person].tolist() == raw.study.tolist()


HEAD, *BODY = CLEAN_TEXT.splitlines(keepends=True)
SAVED = {
    "tabs": CLEAN_TEXT.replace(",", "\t"),
    "bars": CLEAN_TEXT.replace(",", "|"),
    "spaces after commas": CLEAN_TEXT.replace(",", ", "),
    "aligned with spaces": CLEAN.to_string(index=False),
    "old Mac lines": CLEAN_TEXT.replace("\n", "\r"),
    "empty lines": CLEAN_TEXT.replace("\n", "\r\n\r\n"),
    "trailing commas": CLEAN_TEXT.replace("\n", ",,\n"),
    "trailing commas below the header": HEAD + "".join(BODY).replace("\n", ",\n"),
    "separator line": "sep=;\n" + CLEAN_TEXT.replace(",", ";"),
    "details above": "Task:,Iowa\nCondition:,none,Day:,3\n\n" + CLEAN_TEXT,
    "units": HEAD + ",no.,,$,$\n" + "".join(BODY),
    "repeated header": "".join([HEAD, *BODY[:12], HEAD.upper(), *BODY[12:]]),
    "footers": CLEAN_TEXT + "Mean,6.5,1.9,68,249\nSD,3.5,1,24,466\nExported on Monday, by hand\n",
    "capitals and exponents": HEAD.upper()
    + CLEAN.astype({"action": float}).to_csv(header=False, index=False, float_format="%.1E"),
    "subtotals": "".join([HEAD, *BODY[:12], "007 Total,,,800,1650\n", *BODY[12:]]),
    "pandas' index": CLEAN.to_csv(),
    "R's row names": CLEAN.to_csv(index_label=False),
    "floats": CLEAN.astype({"trial": float, "action": float}).to_csv(index=False),
    "from 0": CLEAN.assign(trial=CLEAN.trial - 1).to_csv(index=False),
    "no trial column": CLEAN.drop(columns="trial").to_csv(index=False),
    "named trials": CLEAN.assign(trial="Trial " + CLEAN.trial.astype(str)).to_csv(index=False),
    "ids typed once": CLEAN.assign(participant=CLEAN.participant[CLEAN.trial == 1]).to_csv(),
    "no loss left empty": CLEAN.assign(loss=CLEAN.loss[CLEAN.loss > 0]).to_csv(),
    "a sign for each person": CLEAN.assign(loss=CLEAN.loss * np.repeat([1, -1], 12)).to_csv(),
    "win and net": CLEAN.assign(net=CLEAN.win - CLEAN.loss).drop(columns="loss").to_csv(),
    "loss and net": CLEAN.assign(net=CLEAN.win - CLEAN.loss).drop(columns="win").to_csv(),
    "blocks": CLEAN.assign(block=(CLEAN.trial - 1) // 4, trial=(CLEAN.trial - 1) % 4).to_csv(),
    "practice": HEAD.replace("\n", ",phase\n") + "007,1,0,1,1,Practice\n" + "".join(BODY),
    "practice as a type": HEAD.replace("\n", ",Trial Type\n")
    + "007,1,0,1,1,practice\n"
    + "".join(BODY),
    "practice as a trial": HEAD + "007,Practice 1,0,1,1\n" + "".join(BODY),
    "practice as a flag": HEAD.replace("\n", ",practice\n") + "007,1,0,1,1,yes\n" + "".join(BODY),
    "one person had practice": CLEAN.assign(practice=CLEAN.participant == "007").to_csv(),
    "totals in brackets": CLEAN.rename(columns={"win": "gain"})
    .assign(**{"Win (total)": CLEAN.win.cumsum()})
    .to_csv(),
    "Inquisit": CLEAN.rename(columns={"trial": "trialnum"}).assign(trialcode="igt").to_csv(),
    "E-Prime": "igt.edat3\nSubject\tTrial\tDecks.RESP\tWinAmount\tLossAmount\n"
    + CLEAN.assign(action=CLEAN.action + 1).to_csv(sep="\t", header=False, index=False),
    "wide": wide("action", "action_").join([wide("win", "Win "), wide("loss", "loss.")]).to_csv(),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving(way):
    assert_same(read(save(SAVED[way]), IOWA))


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(st.sampled_from(["", "a", "1", 'b"c', "d,e", "f\ng"]), max_size=4), max_size=8
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_rows_of_any_length_keep_their_cells_and_lines(rows, separator, newline):
    text, expected = io.StringIO(), {}
    writer = csv.writer(text, delimiter=separator, lineterminator=newline)
    for row in [["id", "trial", "win", "loss"], *rows]:
        if any(row):
            expected[text.getvalue().count("\n") + 1] = row + [""] * (4 - len(row))
        writer.writerow(row)
    cells = load_sheet(save(text.getvalue())).cells
    assert {1: list(cells)} | cells.T.to_dict("list") == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["José", "Ñ", "Søren–€"])
def test_encodings(name, encoding):
    table = read(save(f"{HEADER}{name},1,A,100,0\n", encoding=encoding), IOWA)
    assert table.participant.tolist() == [name]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,250", "50"], [1250, 50]),
        (["1.250", "50"], [1250, 50]),
        (["1,250", "0,5"], [1.25, 0.5]),
        (["1.250", "0.5"], [1.25, 0.5]),
        (["1.250,50 €", "-€ 3,00"], [1250.5, -3]),
        (["$1,250.50", "($250)", "$ -"], [1250.5, -250, 0]),
        (["1\u00a0250,5", "1'250", "10,00,000"], [1250.5, 1250, 1e6]),
        (["−250", "250-", "+5", "1E+03", "45%", "１２.５"], [-250, -250, 5, 1000, 0.45, 12.5]),
    ],
)
def test_numbers(cells, numbers):
    sheet = load_sheet(save("trial;loss\n" + "".join(f"1;{cell}\n" for cell in cells)))
    assert sheet.numbers("loss").tolist() == numbers
    assert sheet.cells.loss.to_dict() == dict(enumerate(cells, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id;trial;deck;win;loss\n1;1;A;5;1,255\n", "line 2: loss is '1,255'.*thousands"),
        (HEADER + "1,1,A,5,0\n1,2,A,lots,0\n", "line 3: win is 'lots'"),
        (HEADER + "1,1,A,5,0\n1,2,A,5,\n", "line 3: loss is empty"),
        (HEADER + "1,1,A,5,1\n1,2,A,5,NA\n", "line 3: loss is 'NA'"),
        (HEADER + "1,1,A,5,0\n1,2,A,5,1e30\n", "line 3: loss.*limit"),
        (HEADER + "1,1,A,5,0\n1,2,A,5,1,250\n", "line 3 has more cells"),
        (HEADER + "1,1,A,5,0\n" * 300 + "1,2,A,5,1,2,3\n", "line 302 has more cells"),
        (HEADER + '1,1,A,5,0\n1,2,"A,5,0\n', "line 3 opens a quote"),
        (HEADER + '"a\nb",1,A,5,0\n1,2,E,5,0\n', "line 4: deck is 'E'"),
        (HEADER + "1,1,A,5,2\n1,2,A,5,-2\n1,3,A,5,2\n", "line 3: loss is '-2'.*one sign"),
        (HEADER + "1,1,A,-5,0\n", "line 2: win is '-5'.*--column net="),
        (HEADER + "1,1,A,5,0\n1,2,A,5,0\n,3,A,5,0\n", "line 4: participant is empty"),
        (HEADER + "1,1.5,A,5,0\n", "line 2: trial is '1.5'"),
        (HEADER + "1,1,A,5,0\nparticipant,trial,deck,loss,win\n1,2,A,0,5\n", "line 3"),
        ("trial,action,win,loss\n1,4,5,0\n", "line 2: action is '4'.*--actions"),
        ("trial,deck,win\n1,A,5\n", "no loss column.*--column net="),
        ("trial,deck,reward\n1,A,5\n", "no loss column.*--column net="),
        ("trial,deck,gain,winnings,loss\n1,A,5,6,0\n", "both 'gain' and 'winnings'"),
        ("id,deck,win,loss\n1,A,5,0\n2,A,5,0\n3,A,5,0\n", "'id' differs on every row"),
        ("who,deck,win,loss\n" + "a,A,5,0\nb,A,5,0\n" * 100, "--column participant="),
        (HEADER, "no rows"),
        ("", "no rows"),
        ('[{"trial": 1}]', "no column of choices"),
        ("\0\1\2", "not a CSV"),
        ("PK\3\4 and no more", "cannot be read as an xlsx"),
    ],
    ids=lambda value: value[-30:],
)
def test_errors_name_the_place(text, message):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        read(save(text), IOWA)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_empty_file_gets_no_warning_about_its_encoding(caplog, encoding):
    with pytest.raises(InputError, match="no rows"):
        read(save("", encoding=encoding), IOWA)
    assert not caplog.records


def test_columns_and_actions_settle_the_rest():
    odd = CLEAN.assign(action=CLEAN.action.map(dict(enumerate("sdkl"))))
    odd.columns = ["Proband", "Durchgang", "Taste", "Gewinn", "Verlust"]
    columns = dict(zip(CLEAN, odd, strict=True))
    path = save("Studie 1\n" + odd.to_csv(sep=";"))
    assert_same(read(path, IOWA, columns=columns, actions=list("SDKL")))
    for mistake, message in [
        ({"columns": {"winn": "Gewinn"}}, "Unknown column role 'winn'"),
        ({"columns": columns | {"win": "Gewin"}}, "no column 'Gewin'"),
        ({"columns": columns | {"participant": "Probant"}}, "no column 'Probant'"),
        ({"columns": columns, "actions": list("sdk")}, "needs 4 different labels"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path, IOWA, **mistake)


def test_a_folder_with_a_file_for_each_person():
    # 007 never takes deck 4 here, so only the other file shows that decks count from 1.
    expected = CLEAN[(CLEAN.participant == "012") | (CLEAN.action < 3)]
    for name, own in expected.groupby("participant"):
        own = own.assign(choice=own.action + 1).drop(columns=["participant", "action"])
        save(own.to_csv(index=False), f"lab/{name}.csv")
    save('Notes\n\nRun in spring, mostly.\nSee "the book, page 3, line 2\n', "lab/README.txt")
    save("participant,age\n007,30\n", "lab/ages.csv")
    save("", "lab/aborted.csv")
    save("\0", "lab/._007.csv")
    assert_same(read("lab", IOWA), expected)
    assert "and 2 more: passed over" in read_dataset("lab", IOWA).notes[0]


def test_a_workbook_with_a_sheet_for_each_person():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"About": ["Spring cohort"]}).to_excel(book, sheet_name="Notes")
        for name, own in CLEAN.groupby("participant"):
            own.iloc[:, 1:].to_excel(book, sheet_name=name, startrow=2, startcol=1, index=False)
    assert_same(read("book.xlsx", IOWA))
    assert read_dataset("book.xlsx", IOWA).table.line[0] == 4


def test_wide_sheets_are_matched_by_id_and_may_be_ragged():
    choices = wide("action", "Trial ") + 1
    choices.loc["007", ["Trial 3", "Trial 11", "Trial 12"]] = None
    with pd.ExcelWriter("book.xlsx") as book:
        choices.to_excel(book, sheet_name="choices")
        wide("win", "")[::-1].to_excel(book, sheet_name="wins")
        wide("loss", "V").to_excel(book, sheet_name="losses")
    assert_same(read("book.xlsx", IOWA), CLEAN.drop(index=[2, 10, 11]))
    assert read_dataset("book.xlsx", IOWA).people.n_missed.tolist() == [1, 0]


def test_wide_files_that_a_spreadsheet_saved_again():
    for path in (SAMPLES / "iowa_wide").iterdir():
        save(path.read_text().replace("\n", ",\n", 1), f"wide/{path.name}")
    assert_same(read("wide", IOWA))
    with pytest.raises(InputError, match=r"lo_12.csv holds no choices"):
        read("wide/lo_12.csv", IOWA)


def test_jspsych():
    text = """trial_type,trial_index,subject,task,response,win,loss,rt
html-button-response,0,s1,,0,,,900
html-button-response,1,s1,fixation,null,,,null
html-button-response,2,s1,choice,3,50,0,400
html-button-response,3,s1,choice,null,,,null
html-button-response,4,s1,choice,0,100,250,500
survey-text,5,s1,,"{""age"":""30""}",,,2000
"""
    assert read(save(text), IOWA).to_dict("list") == {
        "participant": ["s1", "s1"],
        "trial": [1, 3],
        "action": [3, 0],
        "win": [50, 100],
        "loss": [0, 250],
        "n_missed": [1, 1],
        "response_time": [400, 500],
    }


def test_ids_stay_as_typed():
    ids = ["007", "7", "NA", "1e5", "None", "TRUE", "1.50", "SD", "Sum"]
    frame = pd.DataFrame({"id": np.repeat(ids, 2), "deck": "A", "win": 1, "loss": 0})
    frame.to_csv("ids.csv")
    frame.to_excel("ids.xlsx")
    for source in (frame, frame.set_index("id"), "ids.csv", "ids.xlsx"):
        assert read_dataset(source, IOWA).people.participant.tolist() == ids
    assert read(frame.assign(id=7.0), IOWA).participant[0] == "7"


def test_an_id_that_excel_pads_with_zeros():
    book = openpyxl.Workbook()
    book.active.append(["subject", "deck", "win", "loss"])
    book.active.append([7, "A", 100, 0])
    book.active["A2"].number_format = "000"
    book.save("book.xlsx")
    assert read("book.xlsx", IOWA).participant[0] == "007"


def test_net_outcomes():
    signed = CLEAN.assign(reward=CLEAN.win - CLEAN.loss).drop(columns=["win", "loss"])
    expected = signed.rename(columns={"reward": "net"})
    assert_same(read(signed, IOWA, out="net.csv"), expected)
    assert list(read("net.csv", IOWA)) == list(expected)
    assert_same(read([CLEAN[:12], signed[12:]], IOWA), expected)


def test_a_matching_reward_is_a_win():
    table = read(save("trial,button,reward\n1,A,0.6\n2,b,0.25\n"), MATCHING)
    assert table[["action", "win", "loss"]].to_numpy().tolist() == [[0, 0.6, 0], [1, 0.25, 0]]


def test_choices_alone_where_they_are_all_that_is_needed():
    trials = read_dataset(SAMPLES / "bad_no_outcomes.csv", IOWA, need=("action",))
    assert trials.table.action.tolist() == CLEAN.action.tolist()


def test_outcomes_that_are_not_needed_are_kept_if_they_are_sound():
    assert read_dataset(CLEAN, IOWA, need=("action",)).wins.tolist() == CLEAN.win.tolist()
    for faulty in (CLEAN.assign(win="?"), CLEAN.assign(win=CLEAN.win.cumsum())):
        assert "win" not in read_dataset(faulty, IOWA, need=("action",)).table


def test_missed_trials_are_counted_and_read_back():
    rows = "a,1,A,5,0\na,2,,,\na,3,B,5,1\na,4,NA,0,0\nb,1,None,,\nb,2,C,5,0\nc,1,,,\n"
    table = read(save(HEADER + rows), IOWA, out="out.csv")
    assert table.trial.tolist() == [1, 3, 2]
    assert_frame_equal(read("out.csv", IOWA), table)
    for path in ("out.csv", "data.csv"):
        trials = read_dataset(path, IOWA)
        assert trials.people[["n_trials", "n_missed"]].to_numpy().tolist() == [[2, 2], [1, 1]]
        assert "3 missed trials" in trials.notes[-1]
    assert "Left out 1 person with no answers." in trials.notes


def test_unfinished_people():
    path = save(CLEAN.assign(finished=CLEAN.participant == "012").to_csv())
    trials = read_dataset(path, IOWA)
    assert (trials.people.participant.tolist(), trials.carried) == (["012"], [])
    assert trials.table.person.unique().tolist() == [0]
    assert "Left out 1 person who did not finish" in trials.notes[-2]
    assert_same(read(path, IOWA, include_unfinished=True))
    with pytest.raises(InputError, match="--include-unfinished"):
        read(CLEAN.assign(finished=False), IOWA)


def test_finished_may_be_typed_once():
    said = CLEAN.participant.map({"007": "no", "012": "yes"})[CLEAN.trial == 12]
    assert read(CLEAN.assign(finished=said), IOWA).participant.unique().tolist() == ["012"]
    with pytest.raises(InputError, match="--column finished= "):
        read(CLEAN.assign(finished="10:22"), IOWA)
    assert_same(read(CLEAN.assign(finished="10:22"), IOWA, columns={"finished": ""}))


def test_a_running_total_is_not_taken_for_wins():
    played = pd.DataFrame({"choice": "A", "points": np.linspace(0.6, 1, 20)})
    assert read(played, MATCHING).win.tolist() == played.points.tolist()
    played["points"] = played.points.cumsum()
    with pytest.raises(InputError, match=r"points looks like a running total.*--column reward="):
        read(played, MATCHING)
    assert len(read(played, MATCHING, columns={"reward": "points"})) == 20


def test_percentages_are_not_taken_for_amounts():
    with pytest.raises(InputError, match="shares of income"):
        read(pd.DataFrame({"Investment (%)": [30, 50], "income": 292}), HIGH)


def test_a_summary_sheet_is_not_a_person():
    with pd.ExcelWriter("book.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="Data")
        CLEAN.groupby("action")[["win", "loss"]].sum().to_excel(book, sheet_name="Sums")
    assert_same(read("book.xlsx", IOWA))


def test_only_per_person_columns_are_carried():
    frame = CLEAN.assign(condition="low", site=np.repeat(["01", "02"], 12), mood=range(24))
    trials = read_dataset(frame, IOWA)
    assert trials.carried == ["condition", "site"]
    assert trials.people.iloc[1].tolist() == ["012", IOWA, "{}", 12, 0, "low", "02"]


def test_a_group_may_be_typed_once_or_in_changing_case():
    frame = CLEAN.assign(group=["Patient", "patient"] * 6 + ["control"] + [None] * 11)
    assert read_dataset(frame, IOWA).people.group.tolist() == ["Patient", "control"]


def test_files_with_different_columns_read_back():
    plain = LANDSLIDE.assign(participant="p" + LANDSLIDE.participant)
    for other in (plain, plain.drop(columns="income")):
        table = read([SAMPLES / "landslide_tool.csv", other], HIGH, out="o.csv", overwrite=True)
        assert_frame_equal(read("o.csv"), table)


def test_a_long_file_keeps_its_ids_and_line_numbers():
    rows = "".join(f"007,{trial},A,100,0\n" for trial in range(1, 6001))
    assert read_dataset(save(HEADER + rows), IOWA).people.participant.tolist() == ["007"]
    with pytest.raises(InputError, match="line 6003: deck is 'E'"):
        read(save(f"{HEADER}{rows}\n007,6001,E,1,0\n"), IOWA)


def test_an_id_in_two_conditions_is_two_people():
    both = [LANDSLIDE.assign(condition=label) for label in ("low", "High damage")]
    found = read_dataset(both).people
    assert found.condition.tolist() == ["low", "low", "high", "high"]
    assert found.task.tolist() == ["ILS/LandslideLow-v0"] * 2 + [HIGH] * 2
    sittings = pd.concat([CLEAN.assign(session=1), CLEAN.assign(session=2)])
    assert len(read_dataset(sittings, IOWA, columns={"condition": "session"}).people) == 4
    joined = read_dataset(sittings, IOWA, columns={"block": "session"})
    assert joined.table.trial.tolist() == [*range(1, 25)] * 2


@pytest.mark.parametrize(
    ("change", "task", "message"),
    [
        ({"condition": "low"}, HIGH, "line 2: condition is 'low'.*Leave out --task"),
        ({"condition": "severe"}, None, "line 2: condition is 'severe'.*--task"),
        ({}, None, "which task"),
        ({"investment": 290}, HIGH, "line 4: investment is '290'.*above the income of 262.8"),
        ({"investment": -1}, HIGH, "line 2: investment is '-1'.*negative"),
        ({"investment": "50%"}, HIGH, "line 2: investment is '50%'.*an amount"),
        ({"investment": 0.5, "action": None}, HIGH, "line 2 onwards.*shares of income"),
        ({"investment": [1, None] * 6}, HIGH, "line 3: investment is empty"),
    ],
)
def test_landslide_errors(change, task, message):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        read(save(LANDSLIDE.assign(**change).to_csv(index=False)), task)


def test_shares_of_income_become_bins():
    shares = LANDSLIDE.assign(action=LANDSLIDE.investment / LANDSLIDE.income)
    assert_same(read(shares, HIGH), LANDSLIDE)
    assert_same(read(shares.iloc[:, :5], HIGH), LANDSLIDE.iloc[:, :5])


def test_investments_alone_serve_calibration_but_not_fitting():
    frame = LANDSLIDE[["participant", "trial", "investment", "income"]].assign(condition="low")
    assert_same(read(frame), frame)
    assert_same(
        read_dataset(frame, need=("investment",)).table, LANDSLIDE[["investment", "income"]]
    )
    assert "net" not in read(frame.assign(net_money=frame.income.cumsum()))
    with pytest.raises(InputError, match="no win or loss column"):
        read_dataset(frame)


@pytest.mark.parametrize("task", task_ids())
@settings(max_examples=4)
@given(n=st.integers(1, 4), length=st.integers(1, 30), seed=st.integers(0, 2**32))
def test_simulate_write_and_read_give_the_same_table(tmp_path_factory, task, n, length, seed):
    path = tmp_path_factory.mktemp("simulated") / "trials.csv"
    keywords = {"rounds" if "Landslide" in task else "trials": length}
    table = simulate(task, "random", n, task_settings=keywords, seed=seed, out=path)
    for source in (path, table):
        assert_frame_equal(read(source, task), table, check_exact=True)


@given(
    st.sampled_from(["=1+1", "'=1", "@a", "-b", "+1", "-1", "<b>x</b>", 'a"b,c', "a\nb", "# a"])
    | st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1)
    .map(str.strip)
    .filter(bool)
)
def test_an_id_survives_being_written_and_read(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("ids") / "trials.csv"
    table = CLEAN[:12].assign(participant=name, group=name)
    write_table(table, path)
    assert_same(read(path, IOWA), table)


@pytest.mark.parametrize(
    ("module", "limit", "unit"),
    [
        (limits, "MAX_BYTES", "bytes"),
        (limits, "MAX_ROWS", "rows"),
        (limits, "MAX_COLUMNS", "columns"),
        (limits, "MAX_CELLS", "cells"),
        (roster, "MAX_COPIES", "people"),
        (roster, "MAX_TRIALS", "trials"),
    ],
)
def test_limits(monkeypatch, module, limit, unit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(InputError, match=f"over the limit of 1 {unit}"):
        read(SAMPLES / "iowa_clean.csv", IOWA)


def test_a_workbook_is_measured_before_it_is_unpacked():
    CLEAN.to_excel("book.xlsx")
    with zipfile.ZipFile("book.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(20_000_000))
    with pytest.raises(InputError, match="bytes when unpacked"):
        read("book.xlsx", IOWA)


def test_an_enormous_row_is_refused_before_it_is_built(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_ELEMENTS", 500)
    pd.DataFrame({"deck": ["A"] * 150, "win": 100, "loss": 0}).to_excel("long.xlsx")
    assert len(read("long.xlsx", IOWA)) == 150
    pd.DataFrame([range(600)]).to_excel("wide.xlsx")
    with pytest.raises(InputError, match="over the limit of 500 XML elements"):
        read("wide.xlsx", IOWA)


def test_a_far_off_cell_does_not_fill_the_memory():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD100000"] = "x"
    book.save("book.xlsx")
    with pytest.raises(InputError, match=r"over the limit of .* cells"):
        read("book.xlsx", IOWA)


def test_the_command(ils):
    command = ["read", SAMPLES / "iowa_psychopy.csv", SAMPLES / "012.csv", "--task", IOWA]
    printed = ils(*command, "--out", "out.csv")
    assert_same(pd.read_csv("out.csv", dtype={"participant": str}))
    for fact in (
        "action from 'mouse.clicked_name'",
        "3 rows: not a trial",
        "2 people and 24 trials",
    ):
        assert fact in printed
    assert "--overwrite" in ils(*command, "--out", "out.csv", fails=True)
    assert "007" in ils(*command)


def test_an_exports_own_task_and_settings_are_respected():
    matching = "ILS/Matching-v0"
    played = simulate(matching, "random", 2, task_settings={"trials": 3})
    played = played.assign(task=matching, task_settings='{"trials": 3, "window": 2}')
    trials = read_dataset(played, matching, task_settings={"window": 5})
    assert trials.settings == {"trials": 3, "window": 5}
    with pytest.raises(InputError, match=r"line 2: task is 'ILS/Matching-v0'.*export --task"):
        read_dataset(played, "ILS/IowaGambling-v0")
    played.loc[3:, "task_settings"] = "{}"
    assert [setup.settings for setup in read_dataset(played).setups()] == [
        {"trials": 3, "window": 2},
        {},
    ]
