"""Which episodes a policy was trained on, as far as its checkpoint or `--trained-on` tells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from probes.data.episodes import Dataset, Episode, Selection
from probes.data.lerobot.dataset import LeRobotDataset
from probes.data.recordings import Hints, Recordings, open_recordings
from probes.policies.protocol import PolicySource
from probes.registration.ids import canonical
from probes.registration.schema import Registration
from probes.robots.robot import Robot
from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.support.hashing import digest


class Subset:
    """A dataset without some of its episodes."""

    def __init__(self, whole: Dataset, left_out: frozenset[str]) -> None:
        self.format, self.name, self.rate = whole.format, whole.name, whole.rate
        self.columns, self.notes = whole.columns, whole.notes
        self.total = whole.total - len(left_out)
        self.fingerprint = digest(whole.fingerprint, sorted(left_out))
        self._whole, self._left_out = whole, left_out

    def episodes(self, seed: int, wanted: Callable[[str], bool], selection: Selection) -> Iterator[Episode]:
        return self._whole.episodes(seed, lambda id_: canonical(id_) not in self._left_out and wanted(id_), selection)


@dataclass(frozen=True)
class TrainedOn:
    """A dataset that a policy was trained on, but for some episodes."""

    address: str
    left_out: frozenset[str] = frozenset()  # canonical ids

    def has(self, episode: str, recordings: Recordings) -> bool:
        """Whether the policy was trained on this episode of these recordings."""
        return _is_at(self.address, recordings) and canonical(episode) not in self.left_out


def trained_on(
    source: PolicySource, recordings: Recordings, given: str | None = None, listed: Sequence[str | int] = ()
) -> TrainedOn | None:
    """What the policy was trained on, or None. `given` is --trained-on, and `listed` the registered episode ids.

    A checkpoint's dataset counts only if it is on this machine or is the one under test, so nothing is fetched unasked.
    """
    if given and listed and _is_at(given, recordings):
        return TrainedOn(given, frozenset(map(canonical, listed)))
    named = source.training.dataset if source.training else None
    address = given or named
    if address is None or not (given or _is_local(address) or _is_at(address, recordings)):
        return None
    if not _is_at(address, recordings):
        return TrainedOn(address)
    if not given and recordings.wiring.path:  # its ids are paths, and the checkpoint's are indices
        return None
    return TrainedOn(address, _split_off(source, recordings))


def _split_off(source: PolicySource, recordings: Recordings) -> frozenset[str]:
    """The episodes that the checkpoint's trainer left out, if these recordings are its dataset or a copy of it."""
    dataset, training = recordings.dataset, source.training
    if not (training and isinstance(dataset, LeRobotDataset)) or recordings.wiring.path:
        return frozenset()
    if training.dataset and _is_local(training.dataset) and not _is_at(training.dataset, recordings):
        return frozenset()
    tasks = dataset.first_tasks()
    return frozenset(map(str, tasks.keys() - training.trained_on(tasks)))


def held_out(sources: Sequence[PolicySource], recordings: Recordings, given: str | None = None) -> list[str]:
    """The episodes that none of the policies was trained on; empty if that is all of them, or none."""
    left_out = []
    for source in sources:
        training = trained_on(source, recordings, given)
        if training and _is_at(training.address, recordings):
            left_out.append(training.left_out)
    return sorted(frozenset.intersection(*left_out), key=int) if left_out else []


def training_episodes(
    source: PolicySource, recordings: Recordings, registration: Registration, cache: Cache, given: str | None = None
) -> Recordings | None:
    """Recordings of just the episodes that the policy was trained on, or None where those are not known.

    Their robot is that of `recordings`, with its kinds and scales, at their own rate. `given` is --trained-on. If it
    cannot be used that is a broken set-up, whereas a dataset that only the checkpoint names is then passed over.
    """
    training = trained_on(source, recordings, given, registration.data.episode_ids)
    if training is None:
        return None
    whole, left_out = recordings, training.left_out
    if not _is_at(training.address, recordings):
        try:
            whole = _as_the_same_robot(training.address, recordings.robot, registration, cache)
        except SetupError as error:
            if given:
                raise SetupError(f"--trained-on cannot be used. {error}") from error
            return None
        left_out = _split_off(source, whole)
    if len(left_out) < whole.dataset.total:
        return replace(whole, dataset=Subset(whole.dataset, left_out))
    if given:
        raise SetupError(f"No episode of {given} is left for --trained-on: all are held out. Check data.episode_ids.")
    return None


def _as_the_same_robot(address: str, robot: Robot, registration: Registration, cache: Cache) -> Recordings:
    hints = Hints(preset=robot.preset, reads=() if robot.preset else tuple(robot.keys), known=robot)
    own = open_recordings(address, registration, cache, hints)
    if _layout(own.robot) != _layout(robot):
        raise SetupError(f"{address} has {_layout(own.robot)}, and the dataset has {_layout(robot)}.")
    return replace(own, robot=robot.model_copy(update={"rate": own.robot.rate}), misread=())


def _layout(robot: Robot) -> str:
    cameras = ", ".join(sorted(camera.name for camera in robot.cameras)) or "none"
    width = sum(len(part.home) for part in robot.state)
    return f"{len(robot.dimensions)} numbers of action, {width} of state and the cameras: {cameras}"


def _is_local(address: str) -> bool:
    return "://" not in address


def _is_at(address: str, recordings: Recordings) -> bool:
    return _spelled(address) == _spelled(recordings.address)


def _spelled(address: str) -> str:
    if _is_local(address):
        return str(Path(address).expanduser().resolve())
    return address.replace("hf://datasets/", "hf://").rstrip("/")
