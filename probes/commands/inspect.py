"""`probes inspect`."""

import statistics
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator

from probes.analysis.measures import GRIPPER_SHARES
from probes.conditions import CONDITIONS
from probes.data.sample import Sample
from probes.record.measurements import data_record
from probes.registration.files import registration_here
from probes.registration.schema import Case, Registration
from probes.session import Session, StudyOptions
from probes.support.text import printable

_CAMERAS = {"exterior_2": "a distinct exterior 2", "unseen": "an unseen view"}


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
        lines = [*_contents(run.sample), "", *_tests(run.sample, run.registration)]
    print("\n".join(map(printable, lines)))


def _contents(sample: Sample) -> Iterator[str]:
    data, episodes = data_record(sample), sample.episodes
    lengths = [episode.steps for episode in episodes]
    outcomes = Counter({True: "successful", False: "failed", None: "not recorded"}[e.success] for e in episodes)
    idle = sum(episode.idle_steps for episode in episodes)
    height, width, _ = sample.states[0].inputs.exterior.pixels().shape
    views = {text: len({s.episode.id for s in sample.states if key in s.views}) for key, text in _CAMERAS.items()}
    yield f"{data.address}: {data.name}, {data.format}"
    yield f"Episodes     {len(episodes)} of {data.total}, giving {data.counts['data.states']} states"
    yield f"Steps        {sum(lengths)}; from {min(lengths)} to {max(lengths)}, median {statistics.median(lengths):g}"
    yield f"Idle steps   {idle} ({idle / sum(lengths):.0%}), in runs that openpi's training filter drops"
    yield f"Outcomes     {_listed(outcomes)}"
    yield f"Labs         {f'{len(data.labs)}: {_listed(data.labs)}' if data.labs else 'not recorded'}"
    yield f"Annotated    {data.counts['data.annotated']}"
    yield f"Cameras      exterior 1 ({width}x{height}) and wrist; episodes with {_listed(views)}"
    yield from (f"Note         {note}" for note in data.notes)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def _tests(sample: Sample, registration: Registration) -> Iterator[str]:
    cases = [case for case in registration.cases.values() if case.condition or case.group in ("open_loop", "gate")]
    obstacles = {case.name: _obstacle(case, sample, registration) for case in cases}
    clear = [name for name, obstacle in obstacles.items() if not obstacle]
    yield f"Can run      {', '.join(name for name in clear if not name.startswith('gate.')) or 'no claim'}"
    yield f"Gate rules   {sum(name.startswith('gate.') for name in clear)} of {len(registration.claims['gate'])}"
    yield from (f"{name}: {obstacle}" for name, obstacle in obstacles.items() if obstacle and clear)
    if not clear:
        yield f"No test can reach a verdict: that takes {registration.study.min_units} episodes or more."


def _obstacle(case: Case, sample: Sample, registration: Registration) -> str:
    least, ids, units = registration.study.min_units, {episode.id for episode in sample.episodes}, None
    if condition := CONDITIONS.get(case.condition or ""):
        ids = {sample.states[index].episode.id for index in condition.apply(sample)}
        if not ids:
            return f"will be skipped: {condition.lacking}"
        units = {sample.pairings[condition.partner].unit[key] for key in ids} if condition.partner else None
    if moment := GRIPPER_SHARES.get(case.measure or ""):
        if (count := sum(state.phase == moment for state in sample.states)) < least:
            return f"will be skipped: {count} episodes show the gripper {moment}, and it takes {least}"
    elif (count := len(units or ids)) < least:
        return f"will be unclassified: {count} {'pairs' if units else 'episodes'}, and a verdict takes {least}"
    if len(ids) < (case.min_episodes or 0):
        return f"cannot pass: {len(ids)} episodes, and a pass takes {case.min_episodes}"
    return ""
