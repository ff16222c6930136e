"""`audit.json`: what `probes audit` found. Its page and its closing lines are made from this alone."""

from probes.record.rig import Checked

AUDIT_RESULTS, AUDIT_PAGE = "audit.json", "audit.html"


class AuditResults(Checked):
    total: int  # episodes in the dataset
    leave_out: list[str]  # the ids of the episodes that are better not trained on
    # For `lerobot-train`, by `episode_index`. Both are None unless it is a LeRobot dataset.
    exclude_episodes: list[int] | None
    keep_episodes: list[int] | None  # None too unless every episode was read
