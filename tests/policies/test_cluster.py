"""`--ray`, on a real cluster of two workers."""

MORTAL = """
import os, signal, constructed

class Mortal(constructed.Policy):
    calls = 0

    def infer(self, obs, *, noise=None):
        self.calls += 1
        if self.calls == 101:
            try:
                os.close(os.open({grave!r}, os.O_CREAT | os.O_EXCL if {only_one} else os.O_CREAT))
                os.kill(os.getpid(), signal.SIGKILL)
            except FileExistsError:
                pass
        return super().infer(obs, noise=noise)

Mortal.fingerprint = "1"
"""


def test_a_lost_workers_batch_is_done_again_and_losing_all_is_one_message(probes, ray_address):
    def run(only_one):
        (probes.folder / "mine.py").write_text(MORTAL.format(grave=str(probes.folder / "grave"), only_one=only_one))
        cache = f"--prediction-cache=cache{only_one}"
        return probes.run("-m", "h1 or h2", "--policy", "mine:Mortal", "--ray", ray_address, cache)

    survived = run(only_one=True)
    assert survived.status == 0, survived.output
    assert probes.count("load") == 2
    assert "A Ray worker was lost" in survived.output
    assert "2 Ray workers" in survived.results["policies"][0]["engine"]
    assert survived.figures == probes.run("-m", "h1 or h2").figures
    assert run(only_one=False).is_one_message("Every Ray worker was lost")
