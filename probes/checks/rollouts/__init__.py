"""A policy's own rollouts: did the robot run this checkpoint, and where did each leave the demonstrations?"""

from probes.checks.rollouts.rollouts import Rollouts

__all__ = ["Rollouts"]
