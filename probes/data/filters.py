"""What the registration's [data] says of episodes: which are wanted, and which other instructions go with them."""

import dataclasses
from collections.abc import Iterator

from probes.data.episodes import Dataset, Episode, Selection
from probes.data.states import EpisodeFacts, wording
from probes.registration.ids import canonical
from probes.registration.schema import Data
from probes.support.errors import SetupError


def filtered(dataset: Dataset, data: Data, seed: int, selection: Selection) -> Iterator[Episode]:
    listed, labs = set(map(canonical, data.episode_ids)), {lab.casefold() for lab in data.labs}
    seen: set[str] = set()
    unmet_labs = set(labs)
    for episode in dataset.episodes(seed, lambda found: not listed or canonical(found) in listed, selection):
        if canonical(episode.id) in seen:
            raise SetupError(f"The dataset holds episode {episode.id} twice. Remove one copy.")
        seen.add(canonical(episode.id))
        lab = (episode.lab or "").casefold()
        unmet_labs.discard(lab)
        if (not labs or lab in labs) and (episode.success or not data.successful_only):
            yield episode
        if seen == listed:
            return
    for key, missing in (("episode_ids", listed - seen), ("labs", unmet_labs)):
        if missing:
            raise SetupError(
                f"data.{key} in the registration names {len(missing)} that the dataset lacks: "
                f"{', '.join(sorted(missing)[:5])}. `probes inspect` shows what it holds."
            )


def with_listed(episodes: list[EpisodeFacts], data: Data) -> list[EpisodeFacts]:
    """With the instructions that the registration lists: feasible in the same scene, wrong, or paraphrases."""
    paraphrases = _paraphrases(episodes, data)
    by_id = {canonical(episode.id): episode for episode in episodes}
    scenes = [[by_id[key] for key in map(canonical, scene) if key in by_id] for scene in data.scenes]
    pairs = [(wording(a), b) for pair in data.feasible_pairs for a, b in (pair, pair[::-1])]

    def extended(episode: EpisodeFacts) -> EpisodeFacts:
        own = set(map(wording, episode.instructions))
        mates = [mate for scene in scenes if episode in scene for mate in scene]
        others = [other for one, other in pairs if one in own]
        others += [text for m in mates if own.isdisjoint(map(wording, m.instructions)) for text in m.instructions]
        feasible = tuple(text for text in (*episode.feasible, *others) if own and wording(text) not in own)
        wrong = tuple(text for text in data.wrong_instructions if text.strip() and wording(text) not in own)
        reworded = tuple(pair for pair in paraphrases if pair[0] in own)
        return dataclasses.replace(episode, feasible=feasible, wrong=wrong, paraphrases=reworded)

    return [extended(episode) for episode in episodes]


def _paraphrases(episodes: list[EpisodeFacts], data: Data) -> list[tuple[str, str]]:
    if isinstance(data.paraphrases, dict):
        return [(wording(task), text) for task, texts in data.paraphrases.items() for text in texts]
    tasks = sorted({wording(episode.instructions[0]) for episode in episodes if episode.instructions})
    if data.paraphrases and len(tasks) > 1:
        raise SetupError(
            f"data.paraphrases is one list, and the episodes have {len(tasks)} tasks. Give a list for each, "
            'as `"<task>" = ["<paraphrase>"]` under [data.paraphrases].'
        )
    return [(task, text) for task in tasks for text in data.paraphrases]
