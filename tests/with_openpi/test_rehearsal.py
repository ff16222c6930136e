"""A few episodes of `benchmarks.rehearsal`."""


def test_the_sanity_tests_pass_in_bfloat16_with_a_gpus_batches(probes):
    arguments = (probes.dataset, "--episodes", 2, "--compared", 1)
    run = probes(*arguments, program=("small_openpi",))
    assert run.status == 0, run.output
    assert "engine staged; batches of 16" in run.output
    assert run.output.count(": pass\n") == 5
