"""What the training episodes tell of the symptoms.

A fault of the pipeline shows on them too. Too few demonstrations show only on held-out episodes, and too little
training shows on both, in every dimension alike.
"""

import numpy as np

from probes.analysis.findings import Finding, Nature
from probes.checks.diagnosis import causes, differences
from probes.checks.diagnosis.evidence import Evidence, are_most, value_of
from probes.checks.diagnosis.explanations import Inquiry, side_by_side
from probes.checks.diagnosis.limits import LIMITS
from probes.support.text import number

_OWN_STATISTICS = "Check that the policy is run with the statistics that it was trained with."


def with_the_control(inquiry: Inquiry, seen: list[Finding], on_training: list[Finding]) -> list[Finding]:
    """The findings, from the symptoms on the episodes under test and those on the training episodes."""
    trained = inquiry.trained
    assert trained
    of_inputs = [finding for finding in seen if causes.named(finding.cause).is_of_inputs]
    lost = [finding for finding in of_inputs if finding.nature is Nature.FAULT]
    of_actions = [finding for finding in seen if finding not in of_inputs]
    on_both = [finding for finding in of_actions if shows_in(finding, on_training)]
    proven = [finding for finding in on_both if finding.proven]
    for finding in of_actions:
        if finding.proven and finding not in on_both and _differs_from_training(finding, inquiry):
            what = f"{finding.what} On the training episodes it does not, so the two recordings differ in that."
            proven.append(finding.model_copy(update={"what": what}))
    if proven or lost:
        return [*lost, *proven]
    unused = [finding for finding in of_inputs if finding not in lost]

    if statistics := _wrong_statistics(inquiry):
        return [statistics]
    local = [finding for finding in on_both if _spares_the_rest(finding, trained)]
    if local:
        return [*map(_confirmed, local), *unused]
    if weakness := _not_fitted(inquiry, on_both):
        return [weakness, *unused]
    held_out = [_only_held_out(finding) for finding in of_actions if finding not in on_both]
    weakness = _not_generalised(inquiry)
    if weakness is None:
        return [*on_both, *held_out, *unused]
    if weakness.likely and inquiry.tested.baseline is not None:  # the baseline may well share that weakness
        return [*on_both, *held_out, weakness, *unused]
    return [*on_both, weakness, *unused]


def _differs_from_training(finding: Finding, inquiry: Inquiry) -> bool:
    """Whether the episodes under test are another recording, in whose other dimensions the policy is at home."""
    tested, training = inquiry.tested, inquiry.other_episodes
    if training is None or training.recordings.address == tested.sample.recordings.address:
        return False
    rest = _rest(finding, tested)
    return bool(rest) and tested.share_of_still(rest) < 1


def _rest(finding: Finding, evidence: Evidence) -> list[int]:
    """The moving dimensions that the finding is not about."""
    robot = evidence.robot
    return [index for index in robot.moving if robot.dimensions[index].name not in finding.about]


def shows_in(finding: Finding, others: list[Finding]) -> bool:
    """Whether one of the others has the same cause, in one of the same dimensions."""
    return any(other.cause == finding.cause and set(other.about) & set(finding.about) for other in others)


def _spares_the_rest(finding: Finding, trained: Evidence) -> bool:
    """Whether the finding is about a few dimensions, and the policy has learned the others."""
    moving, rest = trained.robot.moving, _rest(finding, trained)
    return len(rest) < len(moving) and are_most(rest, moving) and trained.share_of_still(rest) < LIMITS.well_fitted


def _confirmed(finding: Finding) -> Finding:
    what = f"{finding.what} So it is on the training episodes, whose other dimensions it has learned."
    check = causes.named(finding.cause).check
    return finding.model_copy(update={"what": what, "check": check, "nature": Nature.FAULT, "likely": []})


def _only_held_out(finding: Finding) -> Finding:
    """It is not the checkpoint's own fault. A gross one suggests that the two recordings differ."""
    what, cause = f"{finding.what} The training episodes do not show that.", causes.named(finding.cause)
    likely = [cause, causes.FEW] if finding.proven else [causes.FEW, causes.OTHER_SCENE, cause]
    return causes.unsure(what, likely, finding.about).model_copy(update={"cause": finding.cause})


def _wrong_statistics(inquiry: Inquiry) -> Finding | None:
    """Training leaves no bias on its own episodes, and it never widens the actions. Other statistics do both."""
    trained, facts = inquiry.trained, inquiry.experiments.facts
    assert trained
    joints = trained.robot.joints or trained.robot.moving
    biases = trained.by_state(trained.errors)
    shifted = trained.above(lambda at: np.abs(trained.mean(biases[:, at])), LIMITS.offset, joints, together=False)
    following = trained.above(trained.poses.correlation, LIMITS.follows_well, joints)
    widened = trained.above(trained.poses.least_gain, LIMITS.gain, following)
    off = sorted({*widened, *(index for index in shifted if index in following)})

    stated = differences.unlike_the_statistics(facts, trained.sample) if facts else None
    if stated and (off or trained.share_of_still(joints) > LIMITS.well_fitted):
        what = f"The checkpoint's statistics of {trained.robot.labels(stated)} are not those of its training episodes."
        return causes.STATISTICS.found(
            f"{what} {side_by_side(inquiry)}", trained.names(trained.robot.moving), check=_OWN_STATISTICS
        )
    if stated == [] or len(off) < min(2, len(joints)):
        return None

    worst = max(off, key=lambda index: abs(biases[:, index].mean()))
    size = f"{trained.robot.labels([worst])} by {number(biases[:, worst].mean() * trained.robot.scales[worst], 2)}"
    if worst not in shifted:
        size = f"{trained.robot.labels([worst])} spans {value_of(trained.poses.spread([worst])):.2g} times its range"
    what = f"Even on the episodes that it trained on, {len(off)} joints are shifted or scaled ({size})."
    if value_of(trained.poses.spread(off)) < LIMITS.unlearned_spread:
        return causes.unsure(what, [causes.UNDERTRAINED, causes.STATISTICS], trained.names(trained.robot.moving))
    return causes.STATISTICS.found(what, trained.names(trained.robot.moving), check=_OWN_STATISTICS)


def _not_fitted(inquiry: Inquiry, on_both: list[Finding]) -> Finding | None:
    """A policy that misses even its training episodes. Its first symptom is told, and the others follow from it."""
    trained, facts = inquiry.trained, inquiry.experiments.facts
    assert trained
    share = trained.share_of_still(trained.robot.moving)
    if share < LIMITS.fitted or (share < LIMITS.unfitted and inquiry.gap > LIMITS.gap):
        return None
    seen = on_both[0].what if on_both else "The policy has not learned even its training episodes."
    what = f"{seen} {side_by_side(inquiry)}"
    likely = [causes.UNDERTRAINED]
    if facts is None or differences.unlike_the_statistics(facts, trained.sample) != []:
        likely.append(causes.STATISTICS)
    symptom = causes.named(on_both[0].cause) if on_both else causes.STATISTICS
    likely.append(causes.INCONSISTENT if symptom.name == causes.STATISTICS.name else symptom)
    finding = causes.unsure(what, likely)
    if likely == [causes.UNDERTRAINED, causes.INCONSISTENT]:
        return finding.model_copy(update={"nature": Nature.WEAKNESS})
    return finding


def _not_generalised(inquiry: Inquiry) -> Finding | None:
    """A policy that has learned its training episodes, and little that carries over to others."""
    training, moving = inquiry.other_episodes, inquiry.sample.robot.moving
    if training is None or inquiry.tested.share_of_still(moving) < LIMITS.well_fitted:
        return None
    if inquiry.gap < LIMITS.wide_gap and not (inquiry.gap > LIMITS.gap and inquiry.tested.share_of_still(moving) > 1):
        return None
    count = training.recordings.dataset.total
    what = (
        f"The policy has learned its {count} training episodes, and does far worse on others. {side_by_side(inquiry)}"
    )
    if count < LIMITS.few_demonstrations:
        return causes.FEW.found(what)
    return causes.unsure(what, [causes.FEW, causes.OTHER_SCENE]).model_copy(update={"nature": Nature.WEAKNESS})
