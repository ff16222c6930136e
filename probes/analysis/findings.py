"""What every check reports: one thing that was seen to be wrong."""

from pydantic import BaseModel


class Finding(BaseModel):
    """One thing that is wrong with a policy or a recording."""

    policy: str = ""  # "" where it is about a recording
    cause: str  # a short fixed name, such as "reversed"; "unknown" where it is worse and nothing tells why
    what: str  # a sentence, with its evidence
    check: str = ""  # a sentence: what to look at
    about: list[str] = []  # the dimensions or the inputs
    episodes: list[str] = []  # those that show it, the worst first
    explains: list[str] = []  # the cases of the tests that did not pass because of it
