"""From tolerance sheets to their part of the stored run."""

from collections.abc import Iterable

from probes.record import Dosed, Figure, Look, ToleranceRecord, finite
from probes.record.examples import thumbnail
from probes.tolerance import Sheet


def tolerance_records(sheets: Iterable[Sheet]) -> list[ToleranceRecord]:
    return [
        ToleranceRecord(
            policy=(policy := sheet.study.predictor.source.name),
            name=found.disturbed.name,
            unit=found.disturbed.unit,
            within=None if found.is_ignored or found.basis.doubt else found.within,
            beyond=None if found.basis.doubt else finite(found.beyond),
            reliance=found.reliance,
            needed=sheet.study.registration.cases[case].needed,
            tried=[Dosed(dose=dose, ratio=Figure.of(ratio, policy)) for dose, ratio in found.tried.items()],
        )
        for sheet in sheets
        for case, found in sheet.tolerances.items()
    ]


def looks(sheets: Iterable[Sheet]) -> list[Look]:
    return [
        Look(
            policy=sheet.study.predictor.source.name,
            camera=camera,
            episode=state.episode.id,
            step=state.step,
            image=thumbnail(state.inputs.cameras[camera]),
            ratios=[[finite(round(ratio, 3)) for ratio in row] for row in ratios],
        )
        for sheet in sheets
        for camera, maps in sheet.maps.items()
        for state, ratios in maps
    ]
