"""No run destroys another kind of result."""

from itertools import permutations

import pytest
from gating import recorded

from probes.gate.keeping import make_room
from probes.record import Decision, Finding, Ranked, Reason, ToleranceRecord


@pytest.fixture(scope="module")
def kinds(arm_study):
    baseline = recorded(arm_study((), episodes=2, noise=0))
    run = baseline.model_copy(update={"decision": Decision(reason=Reason.NOTHING_BLOCKS)})
    line = ToleranceRecord(policy="it", name="top.shift", unit="%", within=0.1, beyond=None)
    return {
        "baseline": baseline,
        "run": run,
        "sweep": run.model_copy(update={"ranking": [Ranked(policy="it", rank=1)]}),
        "sheet": run.model_copy(update={"tolerances": [line]}),
    }


def write(results, out):
    place = make_room(results, out, is_recorded="--record" in results.arguments and not results.ranking)
    place.folder.mkdir(exist_ok=True)
    (place.folder / "results.json").write_text(results.model_dump_json())
    return place


def stored(folder):
    return {path.parent.name: path.read_text() for path in folder.glob("*/results.json")}


def test_whatever_the_order_one_of_each_kind_is_left_and_each_move_is_told(kinds, tmp_path):
    for number, order in enumerate(permutations(kinds.values())):
        (folder := tmp_path / str(number)).mkdir()
        notices = [write(results, folder / "out").notice for results in order]
        assert set(stored(folder).values()) == {results.model_dump_json() for results in order}
        assert [bool(notice) for notice in notices] == [False, True, True, True]


def test_a_result_replaces_its_like_and_keeps_a_file_that_it_cannot_read(kinds, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "results.json").write_text('{"format": 99}')
    for _ in range(2):
        write(kinds["sweep"], tmp_path / "out")
    assert stored(tmp_path) == {"out": kinds["sweep"].model_dump_json(), "out-previous": '{"format": 99}'}


@pytest.mark.parametrize(
    ("update", "sound_one_in", "new_one_in"),
    [
        ({"findings": [Finding(cause="dead", what="")]}, "out-previous", "out"),
        ({"exit_status": 1, "decision": Decision(reason=Reason.TEST_FAILED)}, "out", "out-failed"),
    ],
)
def test_a_sound_baseline_is_not_lost_to_one_with_a_fault(kinds, tmp_path, update, sound_one_in, new_one_in):
    sound, new = kinds["baseline"], kinds["baseline"].model_copy(update=update)
    write(sound, tmp_path / "out")
    assert "kept" in write(new, tmp_path / "out").notice
    assert stored(tmp_path) == {sound_one_in: sound.model_dump_json(), new_one_in: new.model_dump_json()}
