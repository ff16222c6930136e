"""Partners, for any labs and instructions."""

from hypothesis import given
from hypothesis import strategies as st

from probes.data.pairing import pair_across_labs, pair_instructions
from probes.data.states import EpisodeFacts


def facts(labs, instructions):
    return [
        EpisodeFacts(str(i), lab, True, texts, (), 9, 0)
        for i, (lab, texts) in enumerate(zip(labs, instructions, strict=False))
    ]


@given(st.lists(st.sampled_from(["A", "B", "C", None]), min_size=2, max_size=30), st.integers(0, 9))
def test_everyone_gets_a_partner_and_from_another_lab_where_the_labs_allow(labs, seed):
    episodes = facts(labs, [()] * 30)
    pairing = pair_across_labs(episodes, seed)
    assert sorted(map(len, pairing.rings)) == [2] * (len(labs) // 2 - 1) + [2 + len(labs) % 2]
    assert {donor.id for donor in pairing.donor.values()} == pairing.donor.keys() == {e.id for e in episodes}
    assert pairing.within_a_lab <= max(2 * max(map(labs.count, labs)) - len(labs), len(labs) % 2)
    assert pair_across_labs(episodes[::-1], seed).donor == pairing.donor


@given(st.lists(st.lists(st.sampled_from(["a", "A.", "b", "c", "d"]), max_size=2).map(tuple), max_size=20))
def test_a_wrong_instruction_is_none_of_the_episodes_own(instructions):
    episodes = facts([None] * 20, instructions)
    donors = pair_instructions(episodes, 0).donor
    letters = {e.id: {text[0].lower() for text in e.instructions} for e in episodes}
    assert all(letters[donor.id] and not letters[key] & letters[donor.id] for key, donor in donors.items())
    left = [own for key, own in letters.items() if own and key not in donors]
    assert all(a & b for a in left for b in left)
