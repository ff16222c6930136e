"""`summary.md`, as a pull request takes it."""

from stored_runs import decided, outcome, stored_run, summary


def test_the_summary_is_bounded_and_keeps_its_ending():
    results = stored_run()
    long = {"title": "é" * 9000, "detail": "`" * 9000, "blocks": True, "figures": ["error"]}
    results.tests = [outcome(f"h1.{i}", "fail", **long) for i in range(100)]
    text = summary(decided(results))
    assert len(text.encode()) < 32_000
    for part in ("and 90 more", "The rest is in", "abababababab", "do not show task success"):
        assert part in text
