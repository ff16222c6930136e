"""A user's registration and its lock."""

import re

import pytest

from probes.registration import files
from probes.registration.files import load_registration, read_template
from probes.registration.ids import read_ids
from probes.registration.lock import read_lock, write_lock
from probes.robots import presets
from probes.support.errors import SetupError

CLEAN = '# mine\n[data]\nlabs = ["Zürich"]\nepisode_ids = "ids.txt"\n\n[claims.gate.floor]\nmargin = 0.5\n'
IDS = ["TRI/success/2023-01-01/Mon_10:00/trajectory.h5", "7"]


def test_a_registration_and_its_ids_saved_on_windows_read_like_clean_ones(tmp_path):
    def saved(newline, encoding):
        for name, text in {"mine.toml": CLEAN, "ids.txt": "\n".join(IDS)}.items():
            (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
        return read_template(tmp_path / "mine.toml")

    clean = saved("\n", "utf-8")
    assert saved("\r\n", "utf-8-sig").sha256 == clean.sha256 != read_template().sha256
    assert (clean.generic.cases["gate.floor"].margin, clean.generic.cases["gate.error"].margin) == (0.5, 0.2)
    with pytest.raises(SetupError, match="UTF-8"):
        saved("\r\n", "utf-16")


@pytest.mark.parametrize(
    "text",
    [
        "Held out, 2026\n\nepisode_id\n{0}\n,,\n{1}\n\n",
        '"{0}",\n"{1}",\n',
        "{0};{1}",
        "2 held-out episodes\n2026-01-05\nRun 2\n{0}\n#{1} was retaken\n{1}",
        "id;note\n{0};checked\n{1}.0;",
        "{0}\t{1}",
        "# mine\n  /nfs/raw/{0}  # a good one\nepisode_00000{1}\n{1}\n",
    ],
)
def test_an_id_list_as_people_type_it(tmp_path, text):
    (tmp_path / "clean").write_text("\n".join(IDS))
    (tmp_path / "typed").write_text(text.format(*IDS))
    assert read_ids(tmp_path / "typed") == read_ids(tmp_path / "clean") == ["7", "tri/success/2023-01-01/mon_10_00"]


@pytest.mark.parametrize(
    ("text", "cause"), [("id,steps\n3,120\n4,98", "line 2"), ("3\nfour", "line 2"), ("", "no episode")]
)
def test_an_ambiguous_id_list_names_the_line(tmp_path, text, cause):
    (tmp_path / "ids").write_text(text)
    with pytest.raises(SetupError, match=cause):
        read_ids(tmp_path / "ids")


@pytest.mark.parametrize(
    "first", ["1-5", "3 4 5", "-3", "ep 3", "episode_000003.parquet", "TRI/success/2023-01-01", "NaN", "n/a", "#N/A"]
)
def test_a_first_id_that_is_mistyped_or_lost_is_not_taken_for_a_title(tmp_path, first):
    (tmp_path / "ids").write_text(f"episode,note\n{first},good\n12,dark\n")
    with pytest.raises(SetupError, match=r"line 2: .* is not one episode id"):
        read_ids(tmp_path / "ids")


def test_a_spreadsheets_error_among_the_ids_is_no_comment(tmp_path):
    (tmp_path / "ids").write_text("3\n#REF!\n12\n")
    with pytest.raises(SetupError, match="line 2: '#REF!'"):
        read_ids(tmp_path / "ids")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("study.seeds = 1", "study.seeds: unknown key"),
        ("[gate]", "gate: unknown key"),
        ("format = 2", "format"),
        ("claims = 3", "claims"),
        ("study.draws = 1", "study.draws"),
        ("data.columns.wirst = 'a'", "data.columns.wirst"),
        ("claims.gate.floor.margin = '20%'", "claims.gate.floor.margin"),
        ("claims.gate.floor.margin = 0", "`margin` must be above 0"),
        ("claims.sanity_repeat.same_noise.limit = 0", "claims.sanity_repeat.same_noise.limit"),
        ("claims.gate.floor.margin = nan", "claims.gate.floor.margin"),
        ("claims.gate.floor.margin = -30", "claims.gate.floor.margin"),
        ("claims.gate.margin = 0.5", "claims.gate.margin"),
        ("claims.gate.flor.advisory = true", "claims.gate.flor"),
        ("claims.h1.camera_swap.band = [2, 1]", "claims.h1.camera_swap: Value error, `band`"),
        ("claims.h1.camera_swap.pass_above = 1", "claims.h1.camera_swap.pass_above is not read"),
        ("claims.scene.other_wrist.fail_below = 2", "other_wrist: Value error, `fail_below` is above `pass_above`"),
        ("claims.view.camera_swap.pass_below = 2", "regions overlap"),
        ("claims.view.camera_swap.requires = 'nope'", "claims.view.camera_swap.requires"),
        ("seed =", "line 1"),
    ],
)
def test_a_bad_registration_names_the_key(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text + "\n")
    with pytest.raises(SetupError, match=re.escape(message)):
        load_registration(tmp_path / "mine.toml")


def test_a_groups_rule_and_origin_serve_its_claims_that_have_none(tmp_path):
    (tmp_path / "mine.toml").write_text(
        "[claims.gate]\nfloor.origin = 'Ours.'\n"
        "silence = { claim = 'It listens.', measure = 'no_instruction.effect', margin = -0.7 }"
    )
    rules = load_registration(tmp_path / "mine.toml").claims["gate"]
    assert [rules[key].origin for key in ("floor", "error", "silence")] == ["Ours.", "This project.", "This project."]
    assert "inside the margin of -0.7" in rules["silence"].wording


def test_a_changed_registration_says_so_everywhere(probes):
    file = probes.folder / "preregistration.toml"
    file.write_text("claims.h1.camera_swap.band = [0.8, 1.25]")
    assert probes("register").status == 0
    file.write_text("# a comment\nclaims.h1.camera_swap.band = [0.80, 1.25]")
    assert read_lock(file).changes(read_template(file)) == []
    file.write_text("claims.h1.camera_swap.band = [0.8, 4]")
    run, words = probes.run("-m", "h1", "--episodes", 2), "CHANGED since it was locked"
    assert run.results["registration"]["changed"] == ["claims.h1.camera_swap.band"]
    assert words in run.output
    assert words in (run.folder / "summary.md").read_text()
    assert words in run.folder.with_suffix(".xml").read_text()
    assert (probes("register").status, probes("register", "--force").status) == (4, 0)


def test_a_rule_for_every_joint_is_changed_once_and_one_joints_apart(tmp_path):
    (tmp_path / "mine.toml").write_text('[claims.gate]\n"error_{joint}".margin = 0.5\nerror_joint_2.margin = 0.9')
    rules = load_registration(tmp_path / "mine.toml").claims["gate"]
    assert [rules[f"error_{name}"].margin for name in ("joint_1", "joint_2", "joint_7", "gripper")] == [
        0.5,
        0.9,
        0.5,
        0.35,
    ]
    assert (rules["error_joint_2"].measure, rules["error_joint_2"].claim) == (
        "error.joint_2",
        "Joint 2's error must not rise.",
    )


def test_a_marker_turns_off_all_its_groups_but_a_claim_that_says_otherwise(tmp_path):
    (tmp_path / "mine.toml").write_text(
        "claims.language.enabled = false\nclaims.gate.enabled = false\nclaims.gate.floor.enabled = true"
    )
    cases = load_registration(tmp_path / "mine.toml").cases
    off = {name for name, case in cases.items() if not case.enabled}
    assert off == {name for name in cases if name.startswith(("language", "gate"))} - {"gate.floor"}


def test_a_lock_covers_the_code_of_probes_and_of_what_they_import_but_not_comments(tmp_path):
    code = {"mine.toml": "", "probe_a.py": "from helper import LIMIT\nassert 1 < LIMIT\n", "helper.py": "LIMIT = 2\n"}
    for name, text in code.items():
        (tmp_path / name).write_text(text)
    lock = write_lock(read_template(tmp_path / "mine.toml"))

    def changes(name, text):
        (tmp_path / name).write_text(text, newline="\r\n", encoding="utf-8-sig")
        return lock.changes(read_template(tmp_path / "mine.toml"))

    assert changes("probe_a.py", "# why\n" + code["probe_a.py"].replace("1 < ", "1  <  ")) == []
    assert changes("helper.py", "LIMIT = 3") == ["helper.py"]
    assert changes("probe_b.py", "") == ["helper.py", "probe_b.py"]


def test_a_new_default_or_wording_in_the_suite_is_no_change_but_a_new_threshold_or_a_lost_override_is(
    tmp_path, monkeypatch
):
    mine, suite = tmp_path / "mine.toml", (files.suite_folder() / files.FILE_NAME).read_text()
    mine.write_text("claims.gate.floor.advisory = true")
    lock = write_lock(read_template(mine))
    monkeypatch.setattr(files, "suite_folder", lambda: tmp_path)
    newer = suite.replace("must not grow", "may not grow")
    added = "new = { margin = 0.1, measure = 'floor', claim = 'New.' }\n"
    newer = newer.replace("\nfrozen = ", f"\n{added}{added.replace('new = {', 'mild = { advisory = true,')}frozen = ")
    (tmp_path / files.FILE_NAME).write_text(newer)
    assert (lock.changes(read_template(mine)), lock.added(read_template(mine))) == ([], ["gate.new"])
    (tmp_path / files.FILE_NAME).write_text(newer.replace("seed = 0", "seed = 1"))
    mine.write_text("")
    assert lock.changes(read_template(mine)) == ["study.seed", "claims.gate.floor.advisory"]


@pytest.mark.parametrize("name", ["left_{joint}", "{label} 2", "a{executed}{camera}"])
def test_a_dimension_whose_name_looks_like_a_blank_can_be_named(tmp_path, name):
    robot = presets.default().robot
    renamed = robot.dimensions[0].model_copy(update={"name": name, "label": ""})
    robot = robot.model_copy(update={"dimensions": (renamed, *robot.dimensions[1:])})
    (tmp_path / "mine.toml").write_text(
        f"[claims.gate]\n'error_{name}'.margin = 0.9\nmine = {{ claim = 'A.', measure = 'floor.{name}', margin = 0.1 }}"
    )
    rules = load_registration(tmp_path / "mine.toml", robot).claims["gate"]
    assert (rules[f"error_{name}"].margin, rules[f"error_{name}"].measure) == (0.9, f"error.{name}")
    assert (rules["error_joint_2"].margin, rules["mine"].measure) == (0.35, f"floor.{name}")


@pytest.mark.parametrize(("own", "widened"), [("", False), ("study.widen_intervals = true", True)])
def test_a_presets_registration_lies_between_the_suites_and_the_users(tmp_path, own, widened):
    (tmp_path / "mine.toml").write_text(own)
    robot = presets.default().robot
    assert load_registration(tmp_path / "mine.toml", robot).study.widen_intervals is widened
    assert load_registration(robot=robot.model_copy(update={"preset": None})).study.widen_intervals
