"""What `lerobot-train` wrote down about its data."""

from pathlib import Path
from typing import Any

from probes.data.lerobot.hub import lerobot_home
from probes.policies.lerobot.checkpoint import HUB, Checkpoint, found_near, read_json
from probes.policies.protocol import Training


def training_of(checkpoint: Checkpoint) -> Training | None:
    file = checkpoint.folder / "train_config.json"
    if not file.is_file() or not (data := read_json(file).get("dataset")):
        return None
    return Training(
        dataset=_address(data, checkpoint.folder),
        episodes=None if data.get("episodes") is None else tuple(data["episodes"]),
        excluded=tuple(data.get("exclude_episodes") or ()),
        held_out=data.get("eval_split") or 0.0,
    )


def _address(data: dict[str, Any], near: Path) -> str | None:
    """Where LeRobot looks: in `root` if that is given, else in its own folder and then on the hub."""
    name, inside = data.get("repo_id"), data.get("subfolder") or ""
    if not isinstance(name, str):
        return None
    root = data.get("root") or lerobot_home() / name
    if info := found_near(near, str(Path(root, inside, "meta"))):
        return str(info.parent)
    if data.get("root") or data.get("repo_type", "dataset") != "dataset" or name.count("/") != 1:
        return None
    revision = f"@{data['revision']}" if data.get("revision") else ""
    return f"{HUB}{name}{revision}/{inside}".rstrip("/")
