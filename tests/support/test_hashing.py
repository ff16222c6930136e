from concurrent.futures import ThreadPoolExecutor

import numpy as np

from probes.support.hashing import seeded, seeded_normal


def test_the_shared_generator_gives_a_new_ones_numbers_whatever_it_drew_before():
    """An odd count leaves half a pair of normal numbers behind."""
    with ThreadPoolExecutor(4) as pool:
        drawn = list(pool.map(lambda n: seeded_normal((3, 5), "here", n), range(50)))
    np.testing.assert_array_equal(drawn, [seeded("here", n).standard_normal((3, 5)) for n in range(50)])
