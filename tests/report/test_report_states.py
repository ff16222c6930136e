"""`states.csv`, as pandas and spreadsheets take it."""

import io

import pandas as pd
import pytest
from stored_runs import stored_run, swept

from probes.report.tables import ranking_table, states_table


def test_pandas_reads_the_states():
    table = pd.read_csv(io.StringIO(states_table(stored_run(instruction='Say "a, b"\nnow'))))
    assert list(table.columns[:8]) == ["policy", "episode", "step", "phase", "lab", "success", "instruction", "floor"]
    assert table["camera_swap.error_change"].fillna(9).tolist() == [-0.5, 0, 0.25, 9]
    assert table["success"].tolist() == [True, True, False, False]
    assert set(table["instruction"]) == {r'Say "a, b"\nnow'}


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", " =1"])
def test_a_formula_stays_text(formula):
    first = pd.read_csv(io.StringIO(states_table(stored_run(formula, formula, formula)))).iloc[0]
    assert first[["policy", "lab", "instruction", "episode"]].tolist() == [f"'{formula}"] * 3 + [f"'{formula}/1"]
    assert ranking_table(swept(formula, "other")).splitlines()[1].startswith(f"'{formula},")


def test_without_data_the_table_is_its_header():
    results = stored_run()
    results.data, results.policies[0].measures = None, {}
    assert states_table(results) == "policy,episode,step,phase,lab,success,instruction,paused\n"


def test_the_ranking_begins_with_its_released_columns():
    heading, best, blocked = ranking_table(swept("best", "other")).splitlines()
    assert heading.startswith("policy,rank,tied_with_best,blocked,step,error,above_best,why,spec")
    assert best.startswith("best,1,False,False,,0.2,,,best")
    assert blocked.startswith("other,2,False,True,,0.4,,It fails the gate's error.,other")


def test_new_columns_come_after_all_that_were_released():
    results = stored_run()
    released = states_table(results).splitlines()[0].removesuffix("paused")
    results.policies[0].measures = {"run_error": [1] * 4, "roughness": [2] * 4} | results.policies[0].measures
    heading, first = states_table(results).splitlines()[:2]
    assert (heading, first.split(",")[-4:]) == (f"{released}run_error,roughness,paused", ["-0.5", "1", "2", "False"])
