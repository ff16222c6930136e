"""What is stored of a recording that was checked: its findings, and the evidence that the page shows."""

import base64
import io
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from PIL import Image

from probes.analysis.findings import Finding
from probes.checks.rig.cameras import FROZEN
from probes.checks.rig.comparison import Comparison, merged
from probes.checks.rig.episodes import as_shown
from probes.checks.rig.ranges import range_of
from probes.checks.rig.recording import Recording, cameras_of, episodes_of
from probes.data.episodes import Dataset
from probes.data.stored import decoded
from probes.record import Outcome
from probes.record.rig import CameraRecord, Defect, FirstFrame, NumberRecord, Shot
from probes.robots.wiring import Wiring
from probes.support.errors import SetupError

_ILLUSTRATED = 12  # findings


def changes(tests: Sequence[Outcome]) -> list[Defect]:
    """Each finding of the tests that failed, once, with the cases that it explains."""
    findings = []
    for test in tests:
        if test.verdict == "fail":
            for finding in test.findings:
                findings.append(finding.model_copy(update={"explains": [test.case]}))
    return merged(findings)


def tolerated(tests: Sequence[Outcome]) -> list[Defect]:
    """Each finding of the tests that passed, once."""
    findings: list[Finding] = []
    for test in tests:
        if test.verdict == "pass":
            findings += test.findings
    return merged(findings)


def illustrate(findings: Sequence[Defect], dataset: Dataset, wiring: Wiring, order: Sequence[str] = ()) -> None:
    """Give the first findings their shots, which are read again. `order` has the episodes to take a sound one from."""
    cameras = cameras_of(dataset, wiring)
    wanted: dict[str, list[Shot]] = {}
    for finding in findings[:_ILLUSTRATED] if cameras else ():
        shown = [name for name in cameras if name in finding.about] or list(cameras)
        finding.shots = _shots(finding, shown[0], order)
        for shot in finding.shots:
            wanted.setdefault(shot.episode, []).append(shot)
    for episode in islice(episodes_of(dataset, wiring, 0, wanted.__contains__), len(wanted)):
        for shot in wanted[episode.id]:
            shot.step = min(shot.step, len(episode.instructions) - 1)
            with suppress(SetupError):  # a damaged video is a finding of its own
                (encoded,) = episode.frames([shot.step])[cameras[shot.camera]]
                shot.jpeg = jpeg_of(as_shown(decoded(encoded, episode, shot.camera, shot.step)))
    for finding in findings:
        finding.shots = [shot for shot in finding.shots if shot.jpeg]


def _shots(finding: Defect, camera: str, order: Sequence[str]) -> list[Shot]:
    """Without their pictures. The sound episode is the last one before the finding's first, or else the next."""
    if not finding.moments:
        return []
    moment, affected = finding.moments[0], set(finding.episodes)
    step = moment.stop - 1 if finding.cause == FROZEN.name else moment.start  # by then the robot has moved on
    shots = [Shot(camera=camera, episode=moment.episode, step=step, role="at", jpeg="")]
    if moment.start:
        shots.insert(0, Shot(camera=camera, episode=moment.episode, step=moment.start - 1, role="before", jpeg=""))
    place = order.index(moment.episode) if order else 0
    for episode in (*reversed(order[:place]), *order[place:]):
        if episode not in affected:
            shots.append(Shot(camera=camera, episode=episode, step=step, role="sound", jpeg=""))
            break
    return shots


def camera_records(recording: Recording, findings: Sequence[Finding]) -> list[CameraRecord]:
    records = []
    for camera in recording.reference.cameras:
        comparison = _telling_episode(recording, camera, findings)
        picture = comparison.pictures.get(camera)
        nearest = recording.reference.episodes[picture.difference.match.episode if picture else 0]
        trained = Image.fromarray(nearest.views[camera].picture)
        record = CameraRecord(
            name=camera,
            today=None,
            training=FirstFrame(episode=nearest.id, jpeg=jpeg_of(trained)),
            blend=None,
            drifts=list(picture.drifts.values()) if picture else [],
        )
        if view := comparison.episode.views.get(camera):
            recorded = Image.fromarray(view.picture)
            record.today = FirstFrame(episode=comparison.episode.id, jpeg=jpeg_of(recorded))
            record.blend = jpeg_of(Image.blend(recorded.resize(trained.size), trained, 0.5))
        records.append(record)
    return records


def _telling_episode(recording: Recording, camera: str, findings: Sequence[Finding]) -> Comparison:
    """The first episode that shows the first finding about the camera, or else the recording's first."""
    for finding in findings:
        for comparison in recording.episodes:
            if camera in finding.about and comparison.episode.id in finding.episodes:
                return comparison
    return recording.episodes[0]


def jpeg_of(image: Image.Image) -> str:
    """The image as a JPEG, in base64."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return base64.b64encode(buffer.getvalue()).decode()


def number_records(recording: Recording) -> list[NumberRecord]:
    """The range of each number of the state, in all of today's episodes and in training."""
    reference = recording.reference.state
    episodes = [each.episode.states for each in recording.episodes if each.episode.states is not None]
    if reference is None or not episodes:
        return []
    records = []
    for index, values in enumerate(np.vstack(episodes).T):
        finite = values[np.isfinite(values)]
        today = tuple(range_of(finite).tolist()) if len(finite) else None
        training = float(reference.low[index]), float(reference.high[index])
        records.append(NumberRecord(name=reference.names[index], today=today, training=training))
    return records
