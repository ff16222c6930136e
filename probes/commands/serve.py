"""`probes serve`."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from probes.cache import Cache
from probes.policies.server import open_server
from probes.policies.specs import open_subject


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--policy", default="demo", metavar="SPEC", help="as for the suite (%(default)s)")
    parser.add_argument("--openpi-config", metavar="NAME")
    parser.add_argument("--prediction-cache", metavar="DIR")
    parser.add_argument("--host", default="127.0.0.1", help="before opening it wider, set $PROBES_API_KEY")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one (%(default)s)")


def main(arguments: Namespace) -> None:
    cache = Cache.at(arguments.prediction_cache)
    subject = open_subject(arguments.policy, arguments.openpi_config, cache, engine=False)
    with open_server(subject, arguments.host, arguments.port) as server, suppress(KeyboardInterrupt):
        print(f"Serving {subject.name} at ws://{arguments.host}:{server.socket.getsockname()[1]}", flush=True)
        server.serve_forever()
