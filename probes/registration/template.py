"""A registration as it is written, for any robot, and as it reads for one.

A claim whose key has `{joint}`, `{gripper}`, `{moving}`, `{idle}` or `{camera}` in it stands for one claim for each.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from probes.registration.schema import Registration
from probes.robots.robot import Robot
from probes.support.errors import SetupError
from probes.support.hashing import digest

Table = dict[str, Any]

_EACH = ("joint", "gripper", "moving", "idle", "camera")
_BLANK = re.compile(r"\{(joint|gripper|moving|idle|camera|label|Label|executed|swapped|acts|returns|act|return)\}")


@dataclass(frozen=True)
class Template:
    content: Table  # the user's file laid over the suite's, with each group's shared keys given to its claims
    path: Path
    own: Table = field(default_factory=dict)  # the user's file alone

    @property
    def sha256(self) -> str:
        """Of the content, so comments, order and line ends do not count."""
        return digest(self.content)

    @cached_property
    def generic(self) -> Registration:
        """With the blanks left in. It is all that can be checked, and used, before the robot is known."""
        claims = self.content.get("claims")
        if isinstance(claims, dict):
            claims = {group: _completed(cases) if isinstance(cases, dict) else cases for group, cases in claims.items()}
        return self._validated(self.content | {"claims": claims})

    def for_robot(self, robot: Robot) -> Registration:
        claims = {group: self._expanded(group, cases, robot) for group, cases in self.content["claims"].items()}
        ranges = {key: [getattr(each, key) for each in robot.dimensions] for key in ("low", "high", "mean")}
        return self._validated(self.content | {"claims": claims, "actions": ranges})

    def _expanded(self, group: str, cases: Table, robot: Robot) -> Table:
        """A claim under its own full key overrides what a blank gives it."""
        found: Table = {}
        for key, case in sorted(cases.items(), key=lambda item: "claim" not in item[1]):
            for words in _fillings(key, robot):
                filled = _filled(key, words)
                own = {} if filled == key else cases.get(filled, {})
                found.setdefault(filled, {name: _filled(value, words) for name, value in case.items()} | own)
        if unknown := [key for key, case in found.items() if "claim" not in case]:
            known = ", ".join(key for key in found if key not in unknown)
            raise SetupError(f"{self.path}: this robot has no claims.{group}.{unknown[0]}. It has: {known}.")
        if robot.swapped is None:  # then no claim about another view can run
            found = {k: case | {"requires": None} if group in ("view", "h3") else case for k, case in found.items()}
        return found

    def _validated(self, content: Table) -> Registration:
        groups = {
            group: cases | {key: case | {"name": f"{group}.{key}"} for key, case in tables(cases)}
            for group, cases in tables(content.get("claims"))
        }
        try:
            return Registration.model_validate(content | ({"claims": content["claims"] | groups} if groups else {}))
        except ValidationError as error:
            problems = [
                f"{'.'.join(map(str, problem['loc']))}: "
                + ("unknown key" if problem["type"] == "extra_forbidden" else problem["msg"])
                for problem in error.errors()
            ]
            raise SetupError(f"The registration {self.path} is not valid. {'; '.join(problems)}") from error


def tables(value: Any) -> list[tuple[str, Table]]:
    return [item for item in value.items() if isinstance(item[1], dict)] if isinstance(value, dict) else []


def _completed(cases: Table) -> Table:
    """Each claim that may be one that a blank stands for, with what it would inherit."""
    blanks = {
        ".+".join(map(re.escape, _BLANK.split(key)[::2])): case for key, case in tables(cases) if _BLANK.search(key)
    }

    def inherited(key: str) -> Table:
        return next((case for pattern, case in blanks.items() if re.fullmatch(pattern, key)), {})

    return cases | {key: inherited(key) | case for key, case in tables(cases) if "claim" not in case}


def _fillings(key: str, robot: Robot) -> Iterator[dict[str, str]]:
    acts, returns = robot.turn_verbs
    common = {"executed": str(robot.executed), "swapped": robot.swapped or "first", "acts": acts, "returns": returns}
    common |= {"act": acts.removesuffix("s"), "return": returns.removesuffix("s")}
    each = next((word for word in _EACH if f"{{{word}}}" in key), None)
    if each is None:
        yield common
    elif each == "camera":
        yield from (common | {each: camera.name} for camera in robot.cameras)
    else:
        kinds = {"joint": robot.joints, "gripper": robot.grippers, "moving": robot.moving, "idle": robot.idle}
        for index in kinds[each]:
            name, label = robot.dimensions[index].name, robot.dimensions[index].label
            yield common | {each: name, "label": label or name, "Label": label.capitalize() or name}


def _filled(value: Any, words: dict[str, str]) -> Any:
    return _BLANK.sub(lambda blank: words.get(blank[1], blank[0]), value) if isinstance(value, str) else value
