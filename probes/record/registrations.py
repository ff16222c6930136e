"""From a registration to its part of a stored result."""

from pathlib import Path

from probes.record.schema import RegistrationRecord
from probes.registration.lock import read_lock
from probes.registration.schema import Registration
from probes.registration.template import Template


def registration_record(path: str | Path | None, template: Template, registration: Registration) -> RegistrationRecord:
    """One that is as it was locked keeps its lock's digest, whatever the suite has added since."""
    lock = read_lock(Path(path)) if path else None
    changed = lock.changes(template) if lock else None
    return RegistrationRecord(
        path=str(path) if path else None,
        sha256=lock.sha256 if lock and not changed else template.sha256,
        changed=changed,
        added=lock.added(template) if lock else [],
        content=registration.content,
    )
