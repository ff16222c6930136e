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
from probes.robots import presets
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
    rules_yield: bool = True  # not under a lock from before they did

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
        for key, rule in claims.get("gate", {}).items():
            if self._is_strict(key, robot):
                claims["gate"][key] = {name: value for name, value in rule.items() if name != "yields_to"}
        ranges = {key: [getattr(each, key) for each in robot.dimensions] for key in ("low", "high", "mean")}
        content: Table = self.content | {"claims": claims, "actions": ranges}
        if preset := presets.of(robot):
            for table, settings in preset.registration.items():
                content[table] = {**settings, **content.get(table, {})}
        return self._validated(content)

    def _is_strict(self, rule: str, robot: Robot) -> bool:
        """Whether this rule of the gate yields to no other. The user's own `yields_to` always holds."""
        blanks, own = _Blanks(robot), Table()
        for key, given in tables(self.own.get("claims", {}).get("gate")):
            if any(blanks.filled(key, words) == rule for words in blanks.fillings(key)):
                own |= given
        if "yields_to" in own:
            return False
        return "margin" in own or not self.rules_yield or presets.of(robot) is not None

    def _expanded(self, group: str, cases: Table, robot: Robot) -> Table:
        """A claim under its own full key overrides what a blank gives it."""
        found: Table = {}
        blanks = _Blanks(robot)
        for key, case in sorted(cases.items(), key=lambda item: "claim" not in item[1]):
            for words in blanks.fillings(key):
                full_key = blanks.filled(key, words)
                claim = {name: blanks.filled(value, words) for name, value in case.items()}
                if full_key != key:
                    claim |= cases.get(full_key, {})
                found.setdefault(full_key, claim)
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
    blanks = {}
    for key, case in tables(cases):
        if "claim" in case and _BLANK.search(key):
            blanks[".+".join(map(re.escape, _BLANK.split(key)[::2]))] = case

    def inherited(key: str) -> Table:
        return next((case for pattern, case in blanks.items() if re.fullmatch(pattern, key)), {})

    return cases | {key: inherited(key) | case for key, case in tables(cases) if "claim" not in case}


class _Blanks:
    """The blanks, as one robot fills them. What looks like one inside a name of the robot's is part of that name."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        names = [dimension.name for dimension in robot.dimensions] + [camera.name for camera in robot.cameras]
        with_braces = [name for name in names if _BLANK.search(name) and not _BLANK.fullmatch(name)]
        self._pattern = re.compile("|".join([*map(re.escape, sorted(with_braces, key=len)[::-1]), _BLANK.pattern]))

    def fillings(self, key: str) -> Iterator[dict[str, str]]:
        """The words for each claim that this key stands for."""
        robot = self._robot
        acts, returns = robot.turn_verbs
        common = {"executed": str(robot.executed), "swapped": robot.swapped or "first"}
        common |= {"acts": acts, "returns": returns, "act": acts.removesuffix("s"), "return": returns.removesuffix("s")}
        in_key = self._pattern.findall(key)
        each = next((word for word in _EACH if word in in_key), None)
        if each is None:
            yield common
        elif each == "camera":
            for camera in robot.cameras:
                yield common | {each: camera.name}
        else:
            kinds = {"joint": robot.joints, "gripper": robot.grippers, "moving": robot.moving, "idle": robot.idle}
            for index in kinds[each]:
                name, label = robot.dimensions[index].name, robot.dimensions[index].label
                yield common | {each: name, "label": label or name, "Label": label.capitalize() or name}

    def filled(self, value: Any, words: dict[str, str]) -> Any:
        if not isinstance(value, str):
            return value
        return self._pattern.sub(lambda blank: words.get(blank[1], blank[0]), value)
