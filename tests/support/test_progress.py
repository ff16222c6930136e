from types import SimpleNamespace

from probes.support import progress


def test_a_slow_start_does_not_count_in_the_time_that_is_left(monkeypatch, capsys):
    monkeypatch.setattr(progress, "time", clock := SimpleNamespace(monotonic=lambda: clock.now, now=0))
    with progress.progress("Sampling", 100) as advance:
        for clock.now in range(15, 35):
            advance(1)
    assert capsys.readouterr().err.splitlines()[1:-1] == ["Sampling: 2/100, 0:01:38 left"]
