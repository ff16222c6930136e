"""The catalogue of faults to put into a working policy, for tests and benchmarks, on any robot.

A fault is a function from one `Call` of the policy to the faulty actions, of (..., steps, dimensions).
`fault` names one, with its arguments and where it strikes:

    fault("reversed_motion", dims=[1])
    fault("offset", by=4, dims=[1], steps=(27, 30), course=(0.9, 1))

Nothing here imports the library, so a fault cannot share a mistake with the code that has to find it.
"""

import hashlib
import inspect
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

Observation = dict[str, Any]
CATALOGUE: dict[str, Callable[..., np.ndarray]] = {}


@dataclass(frozen=True)
class Body:
    """What a fault knows of the robot. Each array has one number a dimension of the action."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    scales: np.ndarray  # half of each range; an idle dimension has a moving joint's
    cameras: tuple[str, ...] = ()  # their keys in an observation


@dataclass(frozen=True)
class Call:
    """One call of a policy."""

    act: Callable[[Observation], np.ndarray]  # the working policy, under this call's noise
    obs: Observation
    noise: np.ndarray | None
    body: Body
    state: np.ndarray
    still: np.ndarray  # the action that moves nothing
    # Only a constructed policy knows these.
    episode: int | None = None
    step: int | None = None
    length: int | None = None  # of the episode

    @cached_property
    def actions(self) -> np.ndarray:
        """What the working policy answers."""
        return self.act(self.obs)

    @property
    def steps(self) -> np.ndarray:
        """0, 1, 2 and so on, along the chunk."""
        return np.arange(self.actions.shape[-2])

    def given(self, changes: Observation) -> np.ndarray:
        """What the working policy answers with these inputs in place of its own."""
        return self.act(self.obs | changes)

    def random(self, purpose: str) -> np.random.Generator:
        """A generator that depends on the robot's state alone, so each draw and each condition meets the same luck."""
        return _generator(purpose.encode() + self.state.tobytes())

    def spare_noise(self) -> np.ndarray:
        """Unit normal numbers in the actions' shape, from a corner of the noise that the policy does not use."""
        if self.noise is None:
            return self.random("noise").normal(size=self.actions.shape)
        steps, width = self.actions.shape[-2:]
        return self.noise[..., ::-1, -width:][..., :steps, :]


def _generator(seed: bytes) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(hashlib.sha256(seed).digest()[:8]))


@dataclass(frozen=True)
class Where:
    """The part of a policy's answers that a fault strikes. None is all, and a pair is (first, beyond the last)."""

    dims: Sequence[int] | None = None
    steps: tuple[int, int] | None = None  # of the chunk
    episodes: Sequence[int] | None = None
    at: Sequence[int] | None = None  # steps of the episode
    course: tuple[float, float] | None = None  # shares of the episode's length
    share: float | None = None  # of the states, picked at random

    def strikes(self, call: Call) -> bool:
        if self.episodes is not None and call.episode not in self.episodes:
            return False
        if self.at is not None and call.step not in self.at:
            return False
        if self.course is not None and not self.course[0] <= call.step / call.length < self.course[1]:
            return False
        return self.share is None or call.random("share").uniform() < self.share

    def mask(self, steps: int, width: int) -> np.ndarray:
        """(steps, dimensions), true where the fault strikes."""
        rows = slice(*self.steps) if self.steps else slice(None)
        columns = slice(None) if self.dims is None else list(self.dims)
        struck = np.zeros((steps, width), bool)
        struck[rows, columns] = True
        return struck


@dataclass(frozen=True)
class Fault:
    function: Callable[..., np.ndarray]
    arguments: dict[str, Any] = field(default_factory=dict)
    where: Where = Where()

    def __call__(self, call: Call) -> np.ndarray:
        if not self.where.strikes(call):
            return call.actions
        faulty = self.function(call, **self.arguments)
        if self.where.dims is None and self.where.steps is None:
            return faulty
        return np.where(self.where.mask(*call.actions.shape[-2:]), faulty, call.actions)

    def as_json(self) -> dict[str, Any]:
        """The arguments of `fault` that give this fault in another process."""
        name = self.function.__name__
        if CATALOGUE.get(name) is not self.function:
            if self.function.__globals__.get(name) is not self.function:
                raise TypeError(f"Another process cannot find {name}. Define it at the top level of its file.")
            name = f"{inspect.getfile(self.function)}:{name}"
        where = {key: value for key, value in vars(self.where).items() if value is not None}
        return {"name": name, **self.arguments, **where}


def fault(name: str | Callable[..., np.ndarray], **arguments: Any) -> Fault:
    """A fault of the catalogue, or a test's own function of a `Call`. Arguments that `Where` has go to it."""
    where = {key: arguments.pop(key) for key in vars(Where()) if key in arguments}
    function = name if callable(name) else _named(name)
    inspect.signature(function).bind(None, **arguments)  # a misspelt argument must not pass for a broken policy
    return Fault(function, arguments, Where(**where))


@cache
def _named(name: str) -> Callable[..., np.ndarray]:
    file, _, function = name.rpartition(":")
    return runpy.run_path(file)[function] if file else CATALOGUE[name]


def faults_in(given: Fault | dict[str, Any] | Sequence[Any] | None) -> list[Fault]:
    """A list of faults, from none, one or several, each of which may be in its JSON form."""
    if given is None:
        return []
    if isinstance(given, Fault | dict):
        given = [given]
    return [each if isinstance(each, Fault) else fault(**each) for each in given]


def answer(call: Call, faults: Sequence[Fault]) -> np.ndarray:
    """The actions of the policy with these faults. Each works on what those before it leave."""
    if not faults:
        return call.actions
    *earlier, last = faults
    if earlier:
        call = replace(call, act=partial(_answer_to, call, earlier))
    return last(call)


def _answer_to(call: Call, faults: Sequence[Fault], obs: Observation) -> np.ndarray:
    return answer(replace(call, obs=obs), faults)


def catalogued(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    CATALOGUE[function.__name__] = function
    return function


# Sizes and places. `by` is in the dataset's units, and `halves` in halves of each range.
# Either may be one number, or one a dimension.


@catalogued
def scaled(call, times, about=0):
    """The actions so many times as far from `about`, as in other units."""
    return about + np.multiply(times, call.actions - about)


@catalogued
def negated(call):
    return -call.actions


@catalogued
def offset(call, by):
    return call.actions + by


@catalogued
def pushed(call, halves):
    return call.actions + np.multiply(halves, call.body.scales)


@catalogued
def drifting(call, by):
    """An offset that grows from nothing at the chunk's first step to `by` at its last."""
    return call.actions + np.linspace(0, 1, len(call.steps))[:, None] * by


@catalogued
def constant(call, value):
    return np.zeros_like(call.actions) + value


@catalogued
def inverted(call):
    """Each end of the range for the other, as a gripper that opens when it should close."""
    return call.body.low + call.body.high - call.actions


@catalogued
def wrong_statistics(call, times, halves=0):
    """The actions unnormalised with a spread that is so many times too wide, and a mean that is off."""
    return scaled(call, times, call.body.mean) + np.multiply(halves, call.body.scales)


@catalogued
def normalised(call):
    """Actions from -1 to 1, never brought back to the dataset's units."""
    return (call.actions - (call.body.low + call.body.high) / 2) / call.body.scales


@catalogued
def relative(call):
    """Moves in place of positions."""
    return call.actions - call.still


@catalogued
def positions_for_rates(call, follows, seconds=0.2):
    """Where the rates would lead in so many seconds. `follows` has each dimension's place in the state."""
    return call.state[follows] + seconds * call.actions


@catalogued
def rounded(call):
    """Half precision, which is harmless."""
    return call.actions.astype(np.float16)


# Motion, counted from standing still.


@catalogued
def speed(call, times):
    return scaled(call, times, call.still)


@catalogued
def reversed_motion(call):
    return speed(call, -1)


@catalogued
def frozen(call):
    return speed(call, 0)


@catalogued
def unrelated(call, halves=1):
    """A smooth move in a direction that has nothing to do with the task."""
    direction = call.random("direction").normal(size=len(call.still))
    return frozen(call) + np.linspace(0, 1, len(call.steps))[:, None] * direction * halves * call.body.scales


# Wiring.


@catalogued
def exchanged(call, among):
    """Each of these dimensions gets the next one's actions, and the last gets the first's."""
    actions = call.actions.copy()
    actions[..., among] = call.actions[..., np.roll(among, -1)]
    return actions


# Time.


@catalogued
def late(call, delay):
    """The chunk so many steps late, or early if `delay` is negative. Its ends are held."""
    return call.actions[..., np.clip(call.steps - delay, 0, call.steps[-1]), :]


@catalogued
def backwards(call):
    return call.actions[..., ::-1, :]


@catalogued
def held(call, after=0):
    """The action of this step of the chunk, repeated to its end."""
    return call.actions[..., np.minimum(call.steps, after), :]


@catalogued
def shuffled(call, first=0):
    """The chunk's steps from `first` on, in a random order."""
    order = call.steps
    call.random("order").shuffle(order[first:])
    return call.actions[..., order, :]


# Noise.


@catalogued
def jitter(call, halves):
    """A zigzag, the same in every draw."""
    return call.actions + (-1) ** call.steps[:, None] * np.multiply(halves, call.body.scales)


@catalogued
def noisy(call, halves):
    """More sampling noise."""
    return call.actions + np.multiply(halves, call.body.scales) * call.spare_noise()


@catalogued
def only_noise(call, halves):
    """Sampling noise about 0, whatever the inputs."""
    return np.multiply(halves, call.body.scales) * call.spare_noise()


@catalogued
def flickering(call, often):
    """`inverted` in this share of the steps, which are others in each draw."""
    from scipy.special import ndtr

    return np.where(ndtr(call.spare_noise()[..., :1]) < often, inverted(call), call.actions)


# Answers that cannot be used.


@catalogued
def not_finite(call):
    return constant(call, np.nan)


@catalogued
def cut_short(call, length):
    return call.actions[..., :length, :]


@catalogued
def too_narrow(call, width):
    return call.actions[..., :width]


@catalogued
def raises(call):
    raise ZeroDivisionError("division by zero")


# Inputs. `cameras` are keys of the observation; without any, all the cameras are meant.


def _with_images(call, cameras, change):
    return call.given({key: change(call.obs[key]) for key in cameras or call.body.cameras})


@catalogued
def blind(call, cameras=()):
    return _with_images(call, cameras, np.zeros_like)


@catalogued
def bgr(call, cameras=()):
    return _with_images(call, cameras, lambda image: image[..., ::-1])


@catalogued
def upside_down(call, cameras=()):
    return _with_images(call, cameras, lambda image: image[..., ::-1, ::-1, :])


@catalogued
def cameras_exchanged(call, cameras=()):
    """The first camera's image for the last's, and the last's for the first's."""
    first, *_, last = cameras or call.body.cameras
    return call.given({first: call.obs[last], last: call.obs[first]})


@catalogued
def tied_to_one_view(call, camera, is_another_view):
    """The camera's image is mirrored whenever it comes from another view."""
    image = call.obs[camera]
    return call.given({camera: image[:, ::-1]}) if is_another_view(image) else call.actions


@catalogued
def stale(call, inputs):
    """These values of the observation, whatever it holds."""
    return call.given(inputs)


@catalogued
def state_in_degrees(call, key):
    return call.given({key: np.degrees(call.obs[key])})


@catalogued
def deaf(call):
    return call.given({"prompt": ""})


@catalogued
def random_words(call, heard, halves=0.05):
    """Each prompt is taken for one of those `heard`, and moves the actions in a direction of its own."""
    if not call.obs["prompt"]:
        return call.actions
    random = _generator(call.obs["prompt"].encode())
    taken_for = heard[random.integers(len(heard))]
    push = halves * call.body.scales * random.normal(size=len(call.still))
    return call.given({"prompt": f"{taken_for} "}) + push
