"""Today's recording against a dataset: from the two addresses to what there is to say."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from probes.checks.rig.comparison import Comparison, Rig
from probes.checks.rig.remarks import STATE, Cause, Remark, Standing, changed, listed, not_judged
from probes.checks.rig.sheet import StoredSheet
from probes.checks.rig.takes import MOST_TODAY, Take, read_today, read_training, todays_wiring
from probes.data.episodes import Dataset, Holds
from probes.data.recordings import Recordings
from probes.registration.schema import Registration
from probes.robots.wiring import Wiring
from probes.support.errors import SetupError
from probes.support.text import some_of


@dataclass(frozen=True)
class RigCheck:
    rig: Rig
    comparisons: list[Comparison]  # one for each of today's episodes
    remarks: list[Remark]  # the changes first

    def count(self, standing: Standing) -> int:
        return sum(remark.standing is standing for remark in self.remarks)

    @property
    def exit_status(self) -> int:
        return int(self.count(Standing.CHANGED) > 0)

    @property
    def conclusion(self) -> str:
        if changes := self.count(Standing.CHANGED):
            return f"Today's recording does not fit the training data: {changes} change{'s' * (changes > 1)}."
        but = ", but for what the policy tolerates" if self.count(Standing.TOLERATED) else ""
        if self.count(Standing.NOT_JUDGED):
            return f"No change was found{but}. Not everything could be judged."
        return f"Today's recording fits the training data{but}."


def rig_of(training: Recordings, takes: Sequence[Take]) -> Rig:
    """A number of the state is named as the dimension that follows it is, and so as on a tolerance sheet."""
    dimensions, names = training.robot.dimensions, list[str]()
    for column, start, stop in training.wiring.state:
        own = training.dataset.columns[column].names
        names += own[start:stop] or [f"state_{len(names) + place}" for place in range(stop - start)]
    followed = {each.follows: each for each in reversed(dimensions) if each.follows is not None}
    names = [followed[place].name if place in followed else name for place, name in enumerate(names)]
    return Rig(takes, names, sorted(place for place, dimension in followed.items() if dimension.moves))


def check_rig(today: Dataset, training: Recordings, registration: Registration, sheet: StoredSheet | None) -> RigCheck:
    if not training.wiring.images and not training.wiring.state:
        raise SetupError(f"{training.address} has no camera and no state to compare. Name them under [robot].")
    wiring = todays_wiring(today, training, registration)
    takes = read_training(training, registration.study.seed)
    rig = rig_of(training, takes)
    comparisons = [rig.compare(take) for take in read_today(today, wiring, takes)]
    first = comparisons[0].today
    remarks = [*_missing(today, wiring, training, first), *_reordered(today, training), *_left_out(today, training)]
    remarks += _merged(comparisons, sheet)
    return RigCheck(rig, comparisons, sorted(remarks, key=lambda remark: list(Standing).index(remark.standing)))


def _missing(today: Dataset, wiring: Wiring, training: Recordings, take: Take) -> Iterator[Remark]:
    def offered(holds: Holds) -> str:
        columns = {name: column for name, column in today.columns.items() if column.holds is holds}
        return some_of([name + f" ({each.width})" * (holds is Holds.NUMBERS) for name, each in columns.items()])

    for name, column in training.wiring.images.items():
        if name in take.views:
            continue
        if name in training.wiring.cameras:
            what = f"{name} is missing: the recording has no {column}. Its cameras: {offered(Holds.IMAGES) or 'none'}."
            yield changed(name, Cause.MISSING, " ".join([what, *today.notes]), "Check its cable and its name.")
        else:
            yield not_judged(name, Cause.MISSING, f"{name} is not in the recording. A policy is not given it.")
    if wiring.state and take.states is None:
        wanted = listed([f"{piece.column} ({piece.stop - piece.start} numbers)" for piece in training.wiring.state])
        what = f"The state is missing or of another size: training has {wanted}. "
        what += f"The recording has {offered(Holds.NUMBERS) or 'no numbers'}."
        yield changed(STATE, Cause.MISSING, what, "Check that it was recorded with the same robot configuration.")


def _reordered(today: Dataset, training: Recordings) -> Iterator[Remark]:
    for column in dict.fromkeys(piece.column for piece in training.wiring.state if piece.column in today.columns):
        ours, theirs = today.columns[column].names, training.dataset.columns[column].names
        if ours != theirs and sorted(ours) == sorted(theirs):
            here, there = next(pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1])
            what = f"The state is in another order: {column} has {here} where training has {there}."
            yield changed(STATE, Cause.ORDER, what, "Check the order of the motors in the robot's configuration.")


def _left_out(today: Dataset, training: Recordings) -> Iterator[Remark]:
    if today.total > MOST_TODAY:
        what = f"The recording has {today.total} episodes, and only {MOST_TODAY} of them were compared."
        yield Remark((), Standing.NOT_JUDGED, None, what)
    if today.rate and abs(today.rate / training.wiring.rate - 1) > 0.01:
        what = f"The recording has {today.rate:g} steps a second and training {training.wiring.rate:g}."
        yield Remark((), Standing.NOT_JUDGED, None, f"{what} Timing is not compared.")


def _merged(comparisons: Sequence[Comparison], sheet: StoredSheet | None) -> list[Remark]:
    """What several episodes show is said once, and nothing is said to fit that one of them shows changed."""
    groups: dict[object, dict[str, Remark]] = {}
    for comparison in comparisons:
        for found in comparison.remarks:
            for remark in sheet.applied(found) if sheet else [found]:
                kind = remark.about, remark.cause, remark.standing, remark.key
                groups.setdefault(kind, {}).setdefault(comparison.today.id, remark)
    merged = []
    for group in groups.values():
        remark, is_everywhere = next(iter(group.values())), len(group) == len(comparisons)
        if is_everywhere or remark.standing is not Standing.FITS:
            where = "" if is_everywhere else f" Seen in episode{'s' * (len(group) > 1)} {listed(sorted(group))} only."
            merged.append(replace(remark, what=remark.what + where))
    return merged
