"""Does camera diversity cause view invariance, and do offline ratios predict closed-loop losses? On the demo."""

import tomllib
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from probes import Estimate, open_study
from probes.analysis.estimates import Bootstrap
from probes.checks.closed_loop import Loop
from probes.demo.environment import Tabletop
from probes.registration.files import load_registration

PLAN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
FIGURE = Path(__file__).parents[2] / "docs" / "experiment.png"
RATIOS = {
    "seen_ratio": "camera_swap",
    "unseen_ratio": "unseen_camera",
    "wrong_ratio": "wrong_instruction",
    "feasible_ratio": "feasible_instruction",
}

Row = dict[str, Any]  # one policy; `cameras` is true for varied ones, and `tasks` for two a scene


def measure(arm: tuple[bool, bool, int]) -> Row:
    varied, two, seed = arm
    name = "-".join(["fixed_cameras"] * (not varied) + ["one_task"] * (not two) + [f"seed{seed}"])
    study = open_study(f"demo:{name}", f"demo:{PLAN['cameras']}_cameras", episodes=PLAN["episodes"])
    study.prepare(RATIOS.values())
    trials = Loop(study.predictor.policy, Tabletop(PLAN["cameras"])).trials(PLAN["trials"], study.registration.study)
    return {
        "cameras": varied,
        "tasks": two,
        "seed": seed,
        **{key: study.ratio_to_floor(condition).value for key, condition in RATIOS.items()},
        "error": study.table.median("error", "error").value,
        "success": trials.success("trained").value,
        "view_loss": -trials.unseen_minus_trained().value,
        "wrong_task": 1 - trials.named_task_share().value,
    }


def over_seeds(values: list[float]) -> Estimate:
    mean, reach = float(np.mean(values)), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return Estimate("", mean, mean - reach, mean + reach, len(values), len(values))


def shown(estimate: Estimate) -> str:
    return f"{estimate.value:.2f} [{estimate.low:.2f}, {estimate.high:.2f}]"


def answer(estimate: Estimate, expected: int = 1) -> str:
    sign = estimate.above(0) - estimate.below(0)
    return {1: "supported", 0: "undecided", -1: "contradicted"}[sign * expected]


def print_arms(rows: list[Row]) -> None:
    print(
        "| Measure |" + "".join(f" {c} cameras, {t} |" for c, t in product(("Varied", "Fixed"), ("2 tasks", "1 task")))
    )
    for key in [*RATIOS, "error", "success", "view_loss", "wrong_task"]:
        arms = product((True, False), repeat=2)
        cells = [over_seeds([row[key] for row in rows if (row["cameras"], row["tasks"]) == arm]) for arm in arms]
        print(f"| {key} | {' | '.join(map(shown, cells))} |")


def print_contrasts(rows: list[Row]) -> None:
    for contrast in PLAN["contrasts"]:
        signed = [(r["seed"], r[contrast["measure"]] * (1 if r[contrast["factor"]] else -1)) for r in rows]
        gap = over_seeds([sum(value for seed, value in signed if seed == each) / 2 for each in PLAN["seeds"]])
        print(f"| {contrast['question']} | {shown(gap)} | {answer(gap, contrast['expected'])} |")


def print_predictions(rows: list[Row]) -> None:
    bootstrap = Bootstrap(np.arange(len(rows)), len(rows), load_registration().study)
    for each in PLAN["predictions"]:
        predictor, error, loss = (
            np.array([r[key] for r in rows]) for key in (each["predictor"], "error", each["loss"])
        )
        ours, theirs = each["expected"] * bootstrap.spearman(predictor, loss), bootstrap.spearman(error, loss)
        found = [bootstrap.estimate("", statistic) for statistic in (ours, theirs, ours - theirs)]
        print(f"| {each['predictor']} | {each['loss']} | {' | '.join(map(shown, found))} | {answer(found[2])} |")


def draw(rows: list[Row]) -> None:
    from matplotlib.figure import Figure

    panels = [
        ("unseen_ratio", "view_loss", "Unseen view's ratio to the floor", "Success lost at unseen poses"),
        ("error", "view_loss", "Open-loop error", ""),
        ("feasible_ratio", "wrong_task", "Feasible instruction's ratio to the floor", "Share of wrong tasks done"),
        ("error", "wrong_task", "Open-loop error", ""),
    ]
    figure = Figure(figsize=(8, 6), layout="constrained")
    for axes, (x, y, x_label, y_label) in zip(figure.subplots(2, 2, sharey="row").flat, panels, strict=True):
        for varied, two in product((True, False), repeat=2):
            arm = [row for row in rows if (row["cameras"], row["tasks"]) == (varied, two)]
            colour = "#0b62a4" if varied else "#c2410c"
            label = f"{'varied' if varied else 'fixed'} cameras, {'2 tasks' if two else '1 task'}"
            style = {"marker": "o" if varied else "s", "color": colour, "mfc": colour if two else "none"}
            axes.plot([row[x] for row in arm], [row[y] for row in arm], ls="", label=label, **style)
        axes.set(xlabel=x_label, ylabel=y_label)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    figure.suptitle("Demo policies, not π0.5: offline measures against closed-loop losses")
    figure.savefig(FIGURE, dpi=110)


def main() -> None:
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        rows = list(pool.map(measure, product((True, False), (True, False), PLAN["seeds"])))
    for table in (print_arms, print_contrasts, print_predictions):
        table(rows)
        print()
    draw(rows)


if __name__ == "__main__":
    main()
