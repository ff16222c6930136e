"""What a reader must know of a policy's figures, whatever the verdicts."""

from collections.abc import Iterator

from probes.analysis.reliance import NEGLIGIBLE
from probes.record import PolicyRecord, Results
from probes.report import words


def floors(results: Results) -> list[str]:
    """Which floor the ratios are to."""
    return _by_policy(results, {p.name: [words.FLOORS[p.floor]] if p.floor else [] for p in results.policies})


def warnings(results: Results) -> list[str]:
    return _by_policy(results, {policy.name: list(_of(policy, results)) for policy in results.policies})


def _by_policy(results: Results, said: dict[str, list[str]]) -> list[str]:
    """Each sentence once, with the policies that it is about unless that is all that were run."""
    ran = [policy.name for policy in results.policies if policy.floor]
    about = {text: [name for name in said if text in said[name]] for texts in said.values() for text in texts}
    return [text if set(names) >= set(ran) else f"{', '.join(names)}: {text}" for text, names in about.items()]


def _of(policy: PolicyRecord, results: Results) -> Iterator[str]:
    if policy.trained_on and results.data:
        yield words.trained_on(policy.trained_on, results.data.counts["data.episodes"])
    if "--record" not in results.arguments:
        return
    gap = results.figure("baseline.zero_velocity.difference", policy.name)
    if gap and gap.value is not None and gap.value >= 0:
        yield (
            f"This baseline does no better than standing still (its error is {gap.value:.2g} higher), "
            "so a checkpoint that passes its gate may be useless."
        )
    for camera in results.robot.cameras:
        ratio = results.figure(f"other_{camera.name}.ratio", policy.name)
        if ratio and ratio.value is not None and ratio.value < 1:
            how = "ignores" if ratio.value < NEGLIGIBLE else "nearly ignores"
            yield (
                f"This baseline {how} the {camera.name} camera: another scene's image moves its actions by "
                f"{ratio.value:.2g} of the floor. Its gate may not notice a checkpoint that is blind there."
            )
