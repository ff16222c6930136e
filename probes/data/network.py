"""Requests to a bucket or a hub: a busy server is waited out, and no failure is blamed on the file."""

import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from probes.support.errors import SetupError, one_line
from probes.support.progress import say

T = TypeVar("T")

PATIENCE = 600  # seconds for one request: twice the window of the hub's rate limit
_LONGEST_PAUSE = 60  # seconds, where the server names none
_TIMEOUTS = 5  # of one request, after each of which it is made again


def patiently(request: Callable[[], T], address: str) -> T:
    """The request's answer. Raises FileNotFoundError where the server says so, and SetupError for any other failure."""
    waited, timeouts = 0.0, 0
    while True:
        try:
            return request()
        except (FileNotFoundError, MemoryError):
            raise
        except Exception as error:  # each remote file system has errors of its own
            response = getattr(error, "response", None)
            status = getattr(response, "status_code", None) or getattr(error, "code", None)
            if isinstance(status, int) and (status == 429 or 500 <= status < 600):
                cause = f"the server {'limits requests' if status == 429 else 'is in trouble'} (HTTP {status})"
            elif _is_a_timeout(error) and timeouts < _TIMEOUTS:
                cause, timeouts = "the request timed out", timeouts + 1
            else:
                raise SetupError(
                    f"{address} cannot be fetched ({one_line(error)}). Check the connection, the address and your "
                    "access to it, and try again; or download the dataset and give its folder."
                ) from error
            pause = max(1, _retry_after(getattr(response, "headers", {})) or min(waited, _LONGEST_PAUSE))
            if waited + pause > PATIENCE:
                raise SetupError(
                    f"{address} cannot be fetched: {cause}, and the wait would pass {PATIENCE} s. "
                    "Try again later, or download the dataset and give its folder."
                ) from error
        say(f"Waiting {pause:.0f} s to fetch {address}: {cause}")
        time.sleep(pause)
        waited += pause


def _is_a_timeout(error: BaseException | None) -> bool:
    """Each HTTP client has classes of its own, and raises them while it handles the socket's."""
    while error is not None:
        if isinstance(error, TimeoutError):
            return True
        error = error.__cause__ or error.__context__
    return False


def _retry_after(headers: Any) -> float | None:
    """The header holds seconds or a date."""
    text = headers.get("Retry-After", "")
    try:
        return int(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    except ValueError:
        return None


def fetch_range(fs: Any, path: str, start: int, end: int) -> bytes:
    """These bytes of a file, in one request."""
    if fs.protocol == "hf":
        content = _from_the_hub(fs, path, start, end)
    else:
        with fs.open(path, "rb", cache_type="none") as file:
            file.seek(start)
            content = file.read(end - start)
    if len(content) != end - start:
        raise ConnectionError(f"{len(content)} bytes arrived, not {end - start}")
    return content


def _from_the_hub(fs: Any, path: str, start: int, end: int) -> bytes:
    """The hub's own files give up at a 429 in old releases, and wait without a limit in new ones."""
    from huggingface_hub import constants, utils

    headers = utils.build_hf_headers(token=fs.token) | {"Range": f"bytes={start}-{end - 1}"}
    response = utils.get_session().get(fs.url(path), headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
    utils.hf_raise_for_status(response)
    return response.content if response.status_code == 206 else response.content[start:end]
