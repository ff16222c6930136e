import pytest


@pytest.fixture(scope="session")
def gated_study(arm_study):
    """A study on the arm with all that the gate needs, or with only what `rules` need."""

    def make(rules=None, episodes=5, **settings):
        study = arm_study((), episodes=episodes, gate=True, **settings)
        study.prepare(study.needs_of(rule for rule in study.registration.gate if not rules or rule.key in rules))
        return study

    return make
