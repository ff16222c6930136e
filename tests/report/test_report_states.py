"""`states.csv`, as pandas and spreadsheets take it."""

import io

import pandas as pd
import pytest
from stored_runs import stored_run, swept

from probes.report.states import states_table
from probes.report.sweep import ranking_table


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
    assert states_table(results) == "policy,episode,step,phase,lab,success,instruction\n"
