"""`probes rig`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from probes.checks.rig.check import check_rig
from probes.checks.rig.remarks import Standing
from probes.checks.rig.sheet import StoredSheet
from probes.data.formats import open_dataset
from probes.registration.files import registration_here
from probes.report.rig import page
from probes.session import Session, StudyOptions
from probes.support.cache import write_together
from probes.support.errors import SetupError
from probes.support.text import printable

PAGE = "rig.html"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("today", metavar="TODAY", help="a recording from today: a LeRobot folder of one episode")
    parser.add_argument("--dataset", required=True, metavar="PATH", help="the training data")
    parser.add_argument("--tolerances", type=Path, metavar="DIR", help="the --out of a run with -m tolerance")
    parser.add_argument("--out", type=Path, default="probes-results", metavar="DIR", help=f"for {PAGE} (%(default)s)")
    parser.add_argument("--registration", metavar="FILE", default=registration_here(), help="default: this folder's")
    parser.add_argument("--prediction-cache", metavar="DIR")


def main(arguments: Namespace) -> int:
    if not arguments.dataset or not arguments.today:
        raise SetupError("An address is empty. Write `probes rig TODAY --dataset PATH`.")
    try:
        today = open_dataset(arguments.today)
    except SetupError as error:
        raise SetupError(f"Today's recording: {str(error).replace('Give --dataset', 'Give')}") from error
    run = Session(
        StudyOptions(dataset=arguments.dataset, registration=arguments.registration, cache=arguments.prediction_cache)
    )
    sheet = StoredSheet.read(arguments.tolerances, run.recordings.robot) if arguments.tolerances else None
    check = check_rig(today, run.recordings, run.template.generic, sheet)
    write_together(arguments.out, {PAGE: page(check, arguments.today, arguments.dataset).encode()})
    lines = [f"{arguments.today} against {len(check.rig.takes)} episodes of {arguments.dataset}"]
    for remark in check.remarks:
        lines.append(f"{remark.standing.capitalize():11} {remark.what}")
        lines += [f"{'':11} {remark.check}"] if remark.standing is Standing.CHANGED else []
    lines.append(f"Exit {check.exit_status}. {check.conclusion} See {arguments.out / PAGE}")
    print("\n".join(map(printable, lines)))
    return check.exit_status
