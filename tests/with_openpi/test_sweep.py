"""A sweep over one architecture's checkpoints, with random weights."""

import csv
import shutil

COMPILING = ": Finished XLA compilation of jit("  # as JAX's own handler writes it; the root logger's has no space


def test_three_checkpoints_take_one_read_of_the_data_and_one_compilation(probes, checkpoint):
    shutil.rmtree(probes.folder / "cache")  # which has other tests' states
    run = probes.folder / "run"
    shutil.copytree(checkpoint, run / "0")
    for step in range(1, 3):
        shutil.copytree(run / "0", run / f"{step}00")
        statistics = run / f"{step}00" / "assets" / "droid" / "norm_stats.json"
        statistics.write_text(statistics.read_text().replace("0.4476", f"0.44{step}"))
    probes.environment |= {"JAX_LOG_COMPILES": "1", "JAX_ENABLE_COMPILATION_CACHE": "false"}
    done = probes(
        "sweep",
        run,
        "--openpi-config",
        "small_openpi:pi05",
        "--dataset",
        probes.dataset,
        "--episodes",
        1,
        "-s",
        "-p",
        "no:logging",
    )
    rows = list(csv.DictReader((done.folder / "ranking.csv").read_text().splitlines()))
    assert len({row["error"] for row in rows if row["rank"]}) == 3, done.output[-3000:]
    assert [done.output.count(words) for words in ("Sampling episodes: 0/", "Loading run/")] == [1, 3]
    assert [done.output.count(f"{COMPILING}{stage})") for stage in ("embed", "sample")] == [1, 1]
