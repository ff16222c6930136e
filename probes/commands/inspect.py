"""`probes inspect`."""

import shlex
import statistics
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator

from probes.conditions import conditions_of
from probes.data.pictures import brightness
from probes.data.sample import Sample
from probes.record.measurements import data_record
from probes.registration.files import registration_here
from probes.registration.schema import Case, Registration
from probes.robots import naming
from probes.robots.choices import RobotChoices
from probes.robots.columns import Holds
from probes.robots.robot import Dimension, Robot
from probes.robots.rotation import DEGREES
from probes.robots.spellings import CALLED
from probes.session import Session, StudyOptions
from probes.support.text import number, printable, span


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", help="a folder, gs://, hf://, droid_100 or demo")
    parser.add_argument("--episodes", type=int, default=StudyOptions.episodes, metavar="N", help="(%(default)s)")
    parser.add_argument("--registration", metavar="FILE", default=registration_here(), help="default: this folder's")
    parser.add_argument("--prediction-cache", metavar="DIR")
    parser.add_argument("--ids", action="store_true", help="list the sampled episodes' ids, and nothing else")


def main(arguments: Namespace) -> None:
    chosen = {name: getattr(arguments, name) for name in ("dataset", "episodes", "registration")}
    run = Session(StudyOptions(**chosen, cache=arguments.prediction_cache))
    if arguments.ids:
        lines = [episode.id for episode in run.sample.episodes]
    else:
        sample, registration = run.sample, run.registration
        lines = [*_contents(sample), "", *_robot(sample, registration), "", *_tests(sample, registration)]
        audit = shlex.join(["probes", "audit", arguments.dataset])
        lines += ["", f"This looked at a few frames. To find dead cameras, late video and bad takes, run: {audit}"]
    print("\n".join(map(printable, lines)))


def _contents(sample: Sample) -> Iterator[str]:
    data, episodes = data_record(sample), sample.episodes
    lengths = [episode.steps for episode in episodes]
    outcomes = Counter({True: "successful", False: "failed", None: "not recorded"}[e.success] for e in episodes)
    idle = sum(episode.idle_steps for episode in episodes)
    yield f"{data.address}: {data.name}, {data.format}"
    yield f"Episodes     {len(episodes)} of {data.total}, giving {data.counts['data.states']} states"
    yield f"Steps        {sum(lengths)}; from {min(lengths)} to {max(lengths)}, median {statistics.median(lengths):g}"
    yield f"Idle steps   {idle} ({idle / sum(lengths):.0%}), in pauses of half a second or more"
    yield f"Outcomes     {_listed(outcomes)}"
    yield f"Labs         {f'{len(data.labs)}: {_listed(data.labs)}' if data.labs else 'not recorded'}"
    yield f"Annotated    {data.counts['data.annotated']}"
    yield from (f"Note         {note}" for note in data.notes)


def _robot(sample: Sample, registration: Registration) -> Iterator[str]:
    robot, wiring, columns = sample.robot, sample.recordings.wiring, sample.recordings.dataset.columns
    origin = f"the preset {robot.preset}" if robot.preset else "read from the data"
    yield f"Robot        {origin}, at {robot.rate:g} steps a second (Hz); chunks are compared over {robot.window} steps"
    yield f"Steps run    {_executed(robot)}"
    yield from _cameras(sample) if robot.cameras else ["Cameras      none"]
    yield f"State        {', '.join(f'{part.key} ({len(part.home)})' for part in robot.state) or 'none'}"
    action = ", ".join(dict.fromkeys(piece.column for piece in wiring.action))
    yield f"Action       {action}: {len(robot.dimensions)} dimensions, of which {len(robot.moving)} move"
    width = max(len(dimension.name) for dimension in robot.dimensions)
    for dimension in robot.dimensions:
        yield from _dimension(dimension, width)
    for rotation in robot.rotations:
        names = ", ".join(robot.dimensions[index].name for index in rotation.dimensions)
        unit = " in degrees" if rotation.turn == DEGREES else ""
        yield f"Rotation     {names}: {CALLED[rotation.spelling]}{unit} ({rotation.evidence})"
    yield f"Grippers     {_grippers(robot, registration.robot)}"
    if robot.idle:
        yield f"Idle scales  {_idle_scales(robot)}"
    used = {*wiring.numbers, *wiring.images.values(), wiring.path, wiring.success}
    if unused := [name for name, column in columns.items() if name not in used and column.holds is not Holds.TEXT]:
        yield f"Not used     {', '.join(unused)}"


def _executed(robot: Robot) -> str:
    if robot.executed_known:
        return f"{robot.executed} of each chunk"
    return "not known from the data. Unless the policy says, or `executed` under [robot], a gate judges whole chunks"


def _grippers(robot: Robot, choices: RobotChoices) -> str:
    if robot.grippers:
        return ", ".join(robot.dimensions[index].name for index in robot.grippers)
    names = [robot.dimensions[index].name for index in robot.joints if robot.rotation_of(index) is None]
    if choices.grippers is not None or all(naming.is_a_joint(name) or naming.is_a_speed(name) for name in names):
        return "none"
    return "none found, and the names do not tell. If there is one, name it with `grippers = [...]` under [robot]."


def _idle_scales(robot: Robot) -> str:
    scales = sorted(robot.scales[robot.idle])
    sizes = " to ".join(dict.fromkeys(number(scale) for scale in (scales[0], scales[-1])))
    return f'{sizes}. If an idle dimension has another unit, set dimensions."<name>".idle_scale under [robot].'


def _cameras(sample: Sample) -> Iterator[str]:
    robot, states = sample.robot, [sample.states[index] for index in sample.studied]
    for camera in robot.cameras:
        height, width, _ = states[0].inputs.cameras[camera.name].pixels().shape
        is_still = len(states) > 1 and len({state.pictures[camera.name] for state in states}) == 1
        shade = "black" if brightness(states[0].pictures[camera.name]) < 2 else "the same picture"
        warning = f". It shows {shade} in every state; leave it out with robot.cameras" if is_still else ""
        yield f"Camera       {camera.name} ({width}x{height}), given as {camera.key}{warning}"
    for condition, view in robot.views.items():
        if count := len({state.episode.id for state in states if view in state.views}):
            yield f"View         {view} takes the place of {robot.swapped} in {condition}, in {count} episodes"


def _dimension(dimension: Dimension, width: int) -> Iterator[str]:
    role = "idle" if not dimension.moves else "moves, a gripper" if dimension.grip else "moves"
    ends = span(dimension.low, dimension.high)
    yield f"  {dimension.name:{width}}  {dimension.kind:8}  {role:16}  {ends:18}  {dimension.evidence}"
    if dimension.doubt:
        yield f"  {'':{width}}  {dimension.doubt}"


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def _tests(sample: Sample, registration: Registration) -> Iterator[str]:
    cases = [case for case in registration.cases.values() if case.condition or case.group in ("open_loop", "gate")]
    obstacles = {case.name: _obstacle(case, sample, registration) for case in cases}
    clear = [name for name, obstacle in obstacles.items() if not obstacle]
    yield f"Can run      {', '.join(name for name in clear if not name.startswith('gate.')) or 'no claim'}"
    yield f"Gate rules   {sum(name.startswith('gate.') for name in clear)} of {len(registration.claims['gate'])}"
    for obstacle in dict.fromkeys(filter(None, obstacles.values())) if clear else ():
        yield f"{', '.join(name for name in obstacles if obstacles[name] == obstacle)}: {obstacle}"
    if not clear:
        yield f"No test can reach a verdict: that takes {registration.study.min_units} episodes or more."


def _obstacle(case: Case, sample: Sample, registration: Registration) -> str:
    if not case.enabled:
        return "will be skipped: the registration turns it off"
    least, ids, units = registration.study.min_units, {episode.id for episode in sample.episodes}, None
    if condition := conditions_of(sample).get(case.condition or ""):
        ids = {sample.states[index].episode.id for index in condition.apply(sample)}
        if not ids:
            return f"will be skipped: {condition.lacking}"
        units = (
            {sample.pairings[condition.partner].unit[key] for key in ids}
            if condition.partner and case.group != "gate"
            else None
        )
    if moment := next((turn.phase for turn in sample.robot.turns if turn.measure == case.measure), None):
        if (count := sum(state.phase == moment for state in sample.states)) < least:
            return f"will be skipped: {count} episodes show that move of the gripper, and it takes {least}"
    elif (count := len(units or ids)) < least:
        return f"will be unclassified: {count} {'pairs' if units else 'episodes'}, and a verdict takes {least}"
    if len(ids) < (case.min_episodes or 0):
        return f"cannot pass: {len(ids)} episodes, and a pass takes {case.min_episodes}"
    return ""
