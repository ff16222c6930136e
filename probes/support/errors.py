"""The ways in which a claim gets no verdict from its rule."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType


class SetupError(Exception):
    """The set-up is broken, and nothing was learned about the policy. The message gives the way out."""


class BrokenPolicyError(Exception):
    """The policy breaks a precondition, so no claim about it may pass."""


class NotApplicableError(Exception):
    """The data or the policy lacks what a claim is about, so its test is skipped."""


class LacksDataError(NotApplicableError):
    """A condition applies to no state of this dataset."""


class NotRecordedError(NotApplicableError):
    """The baseline was recorded without a rule, so it must be recorded again for that rule to be checked."""


class LostRuleError(Exception):
    """A rule of the gate holds for the baseline, and cannot be computed for this run. It blocks."""


@contextmanager
def users_code(who: str) -> Iterator[None]:
    """Whatever the block raises, `sys.exit` included, is a broken set-up and no verdict."""
    try:
        yield
    except (SetupError, BrokenPolicyError, NotApplicableError):
        raise
    except (Exception, SystemExit) as error:
        raise SetupError(f"{who} raised {one_line(error)}. Mend that and run the same command again.") from error


def require(module: str, extra: str) -> ModuleType:
    """Import a package that one of our extras provides."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(
            f"{module} cannot be imported ({error}). In a clone of policy-probes, run "
            f'`pip install ".[{extra}]"`; in openpi\'s environment, follow docs/policies.md.'
        ) from error


def needing(framework: str, module: str, advice: str) -> ModuleType:
    """Import a module of ours that imports the user's framework."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(f"{framework} cannot be imported ({one_line(error)}). {advice}") from error


def one_line(error: BaseException) -> str:
    """Somebody else's exception, short enough to quote in a message."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
