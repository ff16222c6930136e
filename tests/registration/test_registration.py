"""A user's registration and its lock."""

import re

import pytest

from probes.registration.files import load_registration
from probes.registration.ids import read_ids
from probes.support.errors import SetupError

CLEAN = '# mine\n[data]\nlabs = ["Zürich"]\nepisode_ids = "ids.txt"\n\n[claims.gate.floor]\nmargin = 0.5\n'
IDS = ["TRI/success/2023-01-01/Mon_10:00/trajectory.h5", "7"]


def test_a_registration_and_its_ids_saved_on_windows_read_like_clean_ones(tmp_path):
    def saved(newline, encoding):
        for name, text in {"mine.toml": CLEAN, "ids.txt": "\n".join(IDS)}.items():
            (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
        return load_registration(tmp_path / "mine.toml")

    clean = saved("\n", "utf-8")
    assert saved("\r\n", "utf-8-sig").sha256 == clean.sha256 != load_registration().sha256
    assert (clean.cases["gate.floor"].margin, clean.cases["gate.error"].margin) == (0.5, 0.2)
    with pytest.raises(SetupError, match="UTF-8"):
        saved("\r\n", "utf-16")


@pytest.mark.parametrize(
    "text",
    [
        "Held out, 2026\n\nepisode_id\n{0}\n,,\n{1}\n\n",
        '"{0}",\n"{1}",\n',
        "{0};{1}",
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
    assert probes.run("-m", "h1", swap=3).results["registration"]["changed"] == []
    file.write_text("claims.h1.camera_swap.band = [0.8, 4]")
    run, words = probes.run("-m", "h1", swap=3), "CHANGED since it was locked"
    assert run.results["registration"]["changed"] == ["claims.h1.camera_swap.band"]
    assert words in run.output
    assert words in (run.folder / "summary.md").read_text()
    assert words in run.folder.with_suffix(".xml").read_text()
    assert (probes("register").status, probes("register", "--force").status) == (4, 0)
