"""`probes serve`."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from probes.policies.remote.server import open_server
from probes.session import Session, StudyOptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--policy", default="demo", metavar="SPEC", help="as for the suite (%(default)s)")
    parser.add_argument("--openpi-config", metavar="NAME")
    parser.add_argument("--trust-remote-code", action="store_true", help="let LeRobot run a checkpoint's own code")
    parser.add_argument("--prediction-cache", metavar="DIR")
    parser.add_argument("--host", default="127.0.0.1", help="before opening it wider, set $PROBES_API_KEY")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one (%(default)s)")


def main(arguments: Namespace) -> None:
    configs = (arguments.openpi_config,) if arguments.openpi_config else ()
    options = StudyOptions(
        (arguments.policy,),
        configs,
        cache=arguments.prediction_cache,
        engine=False,
        trust_remote_code=arguments.trust_remote_code,
    )
    (source,) = (predictor.source for predictor in Session(options).predictors.values())
    with open_server(source, arguments.host, arguments.port) as server, suppress(KeyboardInterrupt):
        print(f"Serving {source.name} at ws://{arguments.host}:{server.socket.getsockname()[1]}", flush=True)
        server.serve_forever()
