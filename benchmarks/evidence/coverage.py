"""How often the 95% intervals hold the truth, when the states of an episode are correlated."""

import numpy as np

from probes.analysis.estimates import Bootstrap, quotient
from probes.registration.files import load_registration
from probes.support.hashing import seeded

STATES = 5
TRUE_FLOOR, TRUE_EFFECT = 0.16, 0.3  # medians


def study(episodes: int, paired: bool, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log-normal floors and effects. Half of a state's variance is its episode's, and partners share some more."""
    units = np.repeat(np.arange(episodes), STATES) // (2 if paired else 1)

    def wobble() -> np.ndarray:
        return (np.repeat(random.normal(size=episodes), STATES) + random.normal(size=episodes * STATES)) / 2**0.5

    difficulty, between_partners = 0.5 * wobble(), 0.4 * paired * random.normal(size=episodes)[units]
    return TRUE_FLOOR * np.exp(difficulty), TRUE_EFFECT * np.exp(difficulty + 0.5 * wobble() + between_partners), units


def coverage(episodes: int, paired: bool, studies: int, widened: bool = False) -> tuple[float, float]:
    """Of the median effect, and of its ratio to the median floor."""
    random, design, held = seeded("coverage", episodes, paired), load_registration().study, []
    for _ in range(studies):
        floors, effects, units = study(episodes, paired, random)
        bootstrap = Bootstrap(units, episodes, design, widened)
        median = bootstrap.median(effects)
        found = {TRUE_EFFECT: median, TRUE_EFFECT / TRUE_FLOOR: quotient(median, bootstrap.median(floors))}
        held.append([bootstrap.estimate("", each).overlaps([truth, truth]) for truth, each in found.items()])
    median, ratio = np.mean(held, axis=0)
    return median, ratio


if __name__ == "__main__":
    print("| Episodes | Resampled | Median | Ratio | Median on DROID | Ratio on DROID |")
    for episodes in (5, 7, 10, 14, 20, 46, 100):
        for paired in (False, True) if episodes >= 10 else (False,):
            shares = [
                f"{share:.1%}" for widened in (True, False) for share in coverage(episodes, paired, 2000, widened)
            ]
            print(f"| {episodes} | {'pairs' if paired else 'episodes'} | {' | '.join(shares)} |", flush=True)
