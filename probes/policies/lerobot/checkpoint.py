"""Which checkpoint the user means, and its files."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from probes.support.errors import SetupError, one_line, require

HUB = "hf://"
PREPROCESSOR, POSTPROCESSOR = "policy_preprocessor.json", "policy_postprocessor.json"
WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
ADAPTER = ("adapter_config.json", "adapter_model.safetensors")

_MODEL = "pretrained_model"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path  # the one with config.json
    address: str  # an absolute path, or hf://

    @property
    def name(self) -> str:
        """For a step of a training run, the run's name and the step."""
        if self.address.startswith(HUB):
            return self.address.removeprefix(HUB)
        parts = [part for part in self.folder.parts if part not in (_MODEL, "checkpoints")]
        for back in (1, 2):  # the step's own folder, or one inside it
            if len(parts) > back and parts[-back].isdecimal():
                return "/".join(parts[-back - 1 :])
        return parts[-1]

    @cached_property
    def config(self) -> dict[str, Any]:
        return read_json(self.folder / "config.json")

    @property
    def uses_rtc(self) -> bool:
        """Whether its config turns on real-time chunking."""
        return bool((self.config.get("rtc_config") or {}).get("enabled"))

    @property
    def executed(self) -> int | None:
        """How many steps of each chunk reach the robot, or None where the config does not settle it."""
        if self.config.get("temporal_ensemble_coeff") is not None:
            return self.config.get("chunk_size")  # every step is averaged into some action
        if self.uses_rtc:
            return None  # as many as pass while the next chunk is computed
        return self.config.get("n_action_steps")

    def steps(self, processor: str) -> list[dict[str, Any]]:
        return read_json(self.folder / processor).get("steps", [])

    def step_config(self, processor: str, name: str) -> dict[str, Any]:
        """The settings of a processor's step, by its registered name; empty if there is no such step."""
        for step in self.steps(processor):
            if step.get("registry_name") == name:
                return step.get("config", {})
        return {}

    @property
    def has_adapter(self) -> bool:
        return all((self.folder / name).is_file() for name in ADAPTER)

    @cached_property
    def base(self) -> Path | None:
        """The folder of the model that its adapter changes, if LeRobot would load an adapter."""
        if not (self.config.get("use_peft") and self.has_adapter):
            return None
        adapter = read_json(self.folder / ADAPTER[0])
        name = adapter.get("base_model_name_or_path") or ""
        if name and (folder := found_near(self.folder, name)):
            return folder
        if name.count("/") != 1 or name.startswith(("/", ".")):
            raise SetupError(
                f"{self.name} is an adapter for the model {name!r}, which is not here. "
                f"Give that model's folder as base_model_name_or_path in {self.folder / ADAPTER[0]}."
            )
        return _downloaded(name, adapter.get("revision"))

    def files(self) -> dict[str, Path]:
        """What inference reads, by a name that does not depend on where the checkpoint is."""
        files = {path.name: path for path in _files_in(self.folder) if path.name != "train_config.json"}
        if self.base:
            files |= {f"base/{path.name}": path for path in _files_in(self.base) if path.suffix == ".safetensors"}
        for number, step in enumerate(self.steps(PREPROCESSOR) + self.steps(POSTPROCESSOR)):
            tokenizers = {key: value for key, value in step.get("config", {}).items() if "tokenizer" in key}
            for key, value in (tokenizers | step.get("artifacts", {})).items():
                if isinstance(value, str) and value and (folder := found_near(self.folder, value)):
                    files |= {f"{number}/{key}/{path.name}": path for path in _files_in(folder)}
        return files

    def lacks(self) -> list[str]:
        """The files that a finished checkpoint has, and this one has not."""
        has_weights = self.has_adapter or any((self.folder / name).is_file() for name in WEIGHTS)
        needed = ["config.json", PREPROCESSOR, POSTPROCESSOR, *([] if has_weights else WEIGHTS[:1])]
        for processor in (PREPROCESSOR, POSTPROCESSOR):
            if (self.folder / processor).is_file():
                needed += [step["state_file"] for step in self.steps(processor) if "state_file" in step]
        return [name for name in needed if not (self.folder / name).is_file()]


def is_lerobot(spec: str) -> bool:
    if spec.startswith(HUB):
        return True
    folder = Path(spec).expanduser()
    return _is_model(folder) or (folder / _MODEL).is_dir() or bool(_numbered(folder))


def locate(spec: str) -> Checkpoint:
    if spec.startswith(HUB):
        repository, _, revision = spec.removeprefix(HUB).rstrip("/").partition("@")
        checkpoint = Checkpoint(_downloaded(repository, revision or None), spec.rstrip("/"))
    else:
        folder = _model_folder(Path(spec).expanduser().resolve())
        checkpoint = Checkpoint(folder, str(folder))
    if lacking := checkpoint.lacks():
        advice = "Copy the whole pretrained_model folder again, or wait until training has saved it."
        if lacking == [PREPROCESSOR, POSTPROCESSOR]:
            advice = (
                "If a LeRobot before 0.4 saved it, convert it with "
                "`python -m lerobot.processor.migrate_policy_normalization --pretrained-path ...`."
            )
        raise SetupError(f"{spec} lacks {', '.join(lacking)}. {advice}")
    return checkpoint


def steps_of(run: str | Path) -> list[Path]:
    """A training run's finished checkpoints, earliest first."""
    return [step for step in _numbered(Path(run).expanduser()) if _is_finished(step / _MODEL)]


def read_json(file: Path) -> dict[str, Any]:
    try:
        return {**json.loads(file.read_bytes())}
    except (OSError, ValueError, TypeError) as error:
        raise SetupError(f"{file} cannot be read ({one_line(error)}). Copy the checkpoint again.") from error


def found_near(folder: Path, path: str) -> Path | None:
    """A folder that a config names. A relative path starts where training ran: above the checkpoint, or here."""
    places = (start / Path(path).expanduser() for start in (folder, *folder.parents, Path.cwd()))
    return next((place.resolve() for place in places if place.is_dir()), None)


def _model_folder(folder: Path) -> Path:
    if _is_model(folder):
        return folder
    if (folder / _MODEL).is_dir():
        return folder / _MODEL
    if not (steps := steps_of(folder)):
        raise SetupError(
            f"{folder} has no finished LeRobot checkpoint. Wait until training has saved one, "
            "or give a pretrained_model folder."
        )
    return steps[-1] / _MODEL


def _is_model(folder: Path) -> bool:
    """openpi's PyTorch checkpoints have a config.json and a model.safetensors too."""
    if (folder / PREPROCESSOR).is_file():
        return True
    try:
        return {"type", "input_features"} <= read_json(folder / "config.json").keys()
    except SetupError:
        return False


def _is_finished(folder: Path) -> bool:
    """LeRobot writes the processors after the weights."""
    try:
        return not Checkpoint(folder, str(folder)).lacks()
    except SetupError:  # half written
        return False


def _numbered(run: Path) -> list[Path]:
    models = [*run.glob(f"checkpoints/*/{_MODEL}")] or [*run.glob(f"*/{_MODEL}")]
    return sorted((model.parent for model in models if model.parent.name.isdecimal()), key=lambda step: int(step.name))


def _files_in(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if path.is_file() and path.suffix != ".md" and not path.name.startswith(".")
    )


def _downloaded(repository: str, revision: str | None) -> Path:
    hub = require("huggingface_hub", "lerobot")
    try:
        return Path(hub.snapshot_download(repository, revision=revision, ignore_patterns=["checkpoints/*", "*.mp4"]))
    except Exception as error:  # the hub's client and its HTTP library share no narrower class
        raise SetupError(
            f"{HUB}{repository} cannot be downloaded ({one_line(error)}). Check the name and the network, "
            "run `hf auth login` if it is private, or give a folder."
        ) from error
