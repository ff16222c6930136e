"""From tolerance sheets to their part of the stored run."""

from collections.abc import Iterable

from probes.record import Dosed, Figure, Look, ToleranceRecord, finite
from probes.record.examples import thumbnail
from probes.tolerance import Sheet
from probes.tolerance.doses import Movement


def tolerance_records(sheets: Iterable[Sheet]) -> list[ToleranceRecord]:
    """Every line that was searched."""
    records = []
    for sheet in sheets:
        policy = sheet.study.predictor.source.name
        for case, line in sheet.tolerances.items():
            record = ToleranceRecord(
                policy=policy,
                name=line.disturbed.name,
                unit=line.disturbed.unit,
                within=line.within if line.is_measured else None,
                beyond=finite(line.beyond) if line.is_measured else None,
                reliance=line.reliance,
                needed=sheet.study.registration.cases[case].needed,
                tried=[_dosed(dose, movement, policy) for dose, movement in line.movements.items()],
                yardstick=line.yardstick,
                refusal=line.refusal,
            )
            records.append(record)
    return records


def _dosed(dose: float, movement: Movement, policy: str) -> Dosed:
    return Dosed(
        dose=dose,
        ratio=Figure.of(movement.ratio, policy),
        part=movement.part,
        dimension=movement.dimension,
        amount=finite(movement.amount),
    )


def occlusion_records(sheets: Iterable[Sheet]) -> list[Look]:
    """Every map that was made, with a small copy of its frame."""
    records = []
    for sheet in sheets:
        for camera, maps in sheet.occlusion_maps.items():
            for found in maps:
                record = Look(
                    policy=sheet.study.predictor.source.name,
                    camera=camera,
                    episode=found.state.episode.id,
                    step=found.state.step,
                    image=thumbnail(found.state.inputs.cameras[camera]),
                    ratios=[list(map(finite, row)) for row in found.ratios.round(3)],
                )
                records.append(record)
    return records
