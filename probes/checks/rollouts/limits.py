"""The registered limits of the checks of rollouts."""

from dataclasses import dataclass
from typing import Self

from probes.registration.schema import Registration
from probes.support.errors import SetupError


@dataclass(frozen=True)
class Limits:
    pass_below: float  # floors
    fail_above: float
    ruled_out: float  # floors, which the whole interval of a pass is under
    explained: float  # the share of the distance that a mistake may leave, and be named
    least_floor: float  # in scales
    least_demonstrations: int
    least_alarm: float  # of one input, as a share of its range
    least_effect: float  # floors by which an input must move the policy, to have carried it
    margin: float  # by which an alarm is above what is usual among the demonstrations

    @classmethod
    def of(cls, registration: Registration) -> Self:
        def value(claim: str, key: str) -> float:
            found = getattr(registration.cases.get(claim), key, None)
            if found is None:
                raise SetupError(f"The registration needs claims.{claim}.{key}.")
            return float(found)

        return cls(
            pass_below=value("rig_replay.checkpoint", "pass_below"),
            fail_above=value("rig_replay.checkpoint", "fail_above"),
            ruled_out=value("rig_replay.checkpoint", "effect_limit"),
            explained=value("rig_replay.checkpoint", "limit"),
            least_floor=value("rig_replay.checkpoint", "negligible"),
            least_demonstrations=max(int(value("rig_rollouts.compared", "min_episodes")), 2),
            least_alarm=value("rig_course.near", "limit"),
            least_effect=value("rig_course.near", "effect_limit"),
            margin=value("rig_course.near", "margin"),
        )
