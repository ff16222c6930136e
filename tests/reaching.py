"""A hand that reaches for a goal, whose x only the top camera shows and whose y only the side one, and its rollouts."""

import numpy as np

TOP, SIDE, STATE = "observation.images.top", "observation.images.side", "observation.state"
RATE, LENGTH, HORIZON, EXECUTED = 10, 40, 10, 5
_PIXELS = 12
_AHEAD = np.arange(1, HORIZON + 1)[:, None]


def images(goal):
    """A red bar at the goal's place, before a blue one that never moves."""
    found = {}
    for key, place in zip((TOP, SIDE), goal, strict=True):
        image = np.full((_PIXELS, _PIXELS, 3), 40 if key == TOP else 60, np.uint8)
        image[:2, :, 1] = 200
        image[8:10, 7, 2] = 250
        image[4:8, place, 0] = 250
        found[key] = image
    return found


class Policy:
    """It heads for the red bars, in a curve that depends on where it starts. `bend` is the curve of another seed."""

    def __init__(self, noise=0.0, bend=0.0, sees=(TOP, SIDE)):
        self.noise, self.bend, self.sees = noise, bend, sees
        self.noise_shape = (HORIZON, 2) if noise else None

    def infer(self, obs, *, noise=None):
        goal = np.array([obs[key][..., 0].sum(axis=0).argmax() if key in self.sees else 3 for key in (TOP, SIDE)])
        hand = obs[STATE]
        chunk = goal + (hand - goal) * 0.9**_AHEAD + 0.04 * _AHEAD * np.sin((5 + 10 * self.bend) * hand[::-1])
        return {"actions": chunk + (self.noise * noise if self.noise else 0)}


def policy():
    return Policy()


policy.executed, policy.fingerprint = EXECUTED, "1"


def in_turn(chunks, step, period=EXECUTED):
    return chunks[step - step % period][step % period]


def ensembled(chunks, step):
    plans = np.array([chunks[origin][step - origin] for origin in range(max(0, step - HORIZON + 1), step + 1)])
    return np.average(plans, axis=0, weights=np.exp(-0.01 * np.arange(len(plans))))


def queued(chunks, step):
    start = step - step % HORIZON
    return chunks[max(0, start - 3 - start // HORIZON % 2)][step - start]


def overlapping(chunks, step):
    """Chunks take over at uneven times, two steps after they were asked for, and fade in."""
    origins = [origin for origin in (0, 4, 10, 15, 19, 25, 30, 34) if origin + 2 <= step] or [0]
    new = chunks[origins[-1]][step - origins[-1]]
    if len(origins) > 1 and step == origins[-1] + 2:
        return (new + chunks[origins[-2]][step - origins[-2]]) / 2
    return new


def episode(seed, policy=None, *, goal=None, run=in_turn, shown=dict, sent=lambda chunk: chunk, pushed=None):
    """`shown` changes what the policy is given, and `sent` its answer. At step `pushed` the hand is knocked away."""
    policy, random = policy or Policy(), np.random.default_rng(seed)
    frames = images(goal or (2 + seed % 3, 2 + seed // 3 % 3))
    hands, actions, chunks = [random.uniform(8, 9, 2).astype(np.float32)], [], []
    for step in range(LENGTH):
        obs = shown(frames | {STATE: hands[-1]})
        chunks.append(sent(policy.infer(obs, noise=random.normal(size=(HORIZON, 2)))["actions"]))
        actions.append(run(chunks, step))
        hands.append((actions[-1] + 15 * (step + 1 == pushed)).astype(np.float32))
    stacked = {key: np.stack([image] * LENGTH) for key, image in frames.items()}
    return stacked | {STATE: np.array(hands[:-1]), "action": np.array(actions, np.float32), "task": "reach"}


def write(folder, episodes, names=("x.pos", "y.pos")):
    import lerobot_files

    both = {"action": list(names), STATE: list(names)}
    return lerobot_files.write_columns(folder, episodes, "v3.0", fps=RATE, names=both, per_file=20)
