"""What a run and a sweep both say around their results: of what, on which data, how to repeat it, and its limits."""

import shlex
from collections.abc import Callable
from fnmatch import fnmatchcase

from probes.policies.specs import family_named
from probes.record import PolicyRecord, Results
from probes.report import outcomes, words
from probes.report.document import Block, Brief, Code, Facts, Items, Paragraph, Piece, Row, Section, Span, Table, Text
from probes.robots import presets
from probes.support.text import some_of, span

_MOST_DEFECTS = 2  # of the data, that get a warning of their own
LIMIT = "These tests never move the robot. They do not show task success, or how the policy fares in a new scene."
_OFFLINE = (
    "An offline probe never moves the robot. It cannot tell whether a task gets done, whether an instruction is "
    "followed in closed loop, or how the policy fares in a new scene."
)
_REMEMBERED = (
    "If the policy was trained on these episodes, it may seem indifferent to a change only because it remembers them."
)
_LIMITS_OF_CONDITIONS = {
    "camera_swap": "Agreement between two recorded views promises nothing for a view that the policy has never seen. "
    "Nor does it show that varied cameras in training made the policy indifferent to the view.",
    "wrong_instruction": "A wrong instruction comes from another episode, and usually names things that are not in "
    "the scene.",
}
_PROVENANCE = (
    "“The 2026 study” is “View, scene and instruction in π0.5-DROID” (1 November 2026), on the released pi05_droid "
    "and droid_100. The suite's rules, but for H1's overlap clause, were written with its results in view: they are "
    "pre-registered for new checkpoints only. The claims' intervals come from a bootstrap over whole episodes."
)
_FILES = "Every figure is in results.json, and each state's measures are in states.csv."


def names(results: Results) -> str:
    return ", ".join(_label(policy) for policy in results.policies)


def _label(policy: PolicyRecord) -> str:
    aside = family_named(policy.kind).aside
    return f"{policy.name} ({aside})" if aside else policy.name


def subject(results: Results, policies: str) -> Text:
    """Such as "mine on 8 episodes of some/data against the baseline older"."""
    pieces: list[Piece] = [Span(policies, "strong")]
    if results.data:
        pieces += [f"on {words.count(words.episodes(results), 'episode')} of", Span(results.data.address, "strong")]
    if results.baseline:
        pieces += ["against the baseline", Span(results.baseline.policy, "strong")]
    return pieces


def is_recorded(results: Results) -> bool:
    """Whether the run was asked to make a baseline, whatever came of it."""
    return "--record" in results.arguments


def once_each(results: Results, said_of: Callable[[PolicyRecord], list[str]]) -> list[str]:
    """Each sentence once, with the policies that it is about unless that is all that were run."""
    about: dict[str, list[str]] = {}
    for policy in results.policies:
        for sentence in said_of(policy):
            about.setdefault(sentence, []).append(policy.name)
    ran = {policy.name for policy in results.policies if policy.floor}
    sentences = []
    for sentence, policies in about.items():
        sentences.append(sentence if ran <= set(policies) else f"{', '.join(policies)}: {sentence}")
    return sentences


def floors(results: Results) -> list[str]:
    """Which floor the ratios are to."""
    return once_each(results, lambda policy: [words.FLOORS[policy.floor]] if policy.floor else [])


def warnings(results: Results) -> list[str]:
    """What undermines the figures, whatever the verdicts."""

    def trained_on(policy: PolicyRecord) -> list[str]:
        if not (policy.trained_on and results.data):
            return []
        least = words.min_units(results)
        return [words.trained_on(policy.trained_on, words.episodes(results), results.data.total, least)]

    found = []
    if results.registration.changed:
        found.append(
            f"The registration was {results.registration.status}. "
            "These verdicts do not come from the rules as they were registered."
        )
    if added := results.registration.added:
        found.append(
            f"{words.count(len(added), 'rule')} that can block {'was' if len(added) == 1 else 'were'} added since the "
            f"registration was locked: {some_of(added)}."
        )
    defects = results.data.findings if results.data else []
    found += map(str, defects[:_MOST_DEFECTS])
    if rest := defects[_MOST_DEFECTS:]:
        found.append(f"The data has {words.count(len(rest), 'more defect')}, which the report lists with what it held.")
    return found + once_each(results, trained_on)


def footer(results: Results) -> list[Text]:
    registration = results.registration
    return [["Registration", Span(registration.sha256[:12], "code"), f"({registration.status})."]]


def published_section(results: Results) -> Section | None:
    """For the checkpoint and the dataset of a published study, its figures beside this run's."""
    preset = presets.of(results.robot)
    policies = [policy for policy in results.policies if policy.released]
    if not (preset and preset.study and policies and results.data and results.data.is_droid_100):
        return None
    rows = []
    for label, patterns, published in preset.study.figures:
        rows.append(Row([label, published, *(_measured(results, policy, patterns) for policy in policies)]))
    headings = ["Figure", "The 2026 study", *(f"This run{words.for_whom(results, p.name)}" for p in policies)]
    how_to_read = (
        f"The 2026 study ran this checkpoint on {preset.study.dataset}. Its distance and its draws are not known, so "
        "a difference in this table never blocks."
    )
    return Section(
        "published", "Beside the published figures", [Paragraph(how_to_read, "quiet"), Table(headings, rows)]
    )


def _measured(results: Results, policy: PolicyRecord, patterns: str) -> str:
    """The figure that matches, or the range of those that do."""
    figures = []
    for figure in results.figures:
        if figure.policy == policy.name and any(fnmatchcase(figure.name, pattern) for pattern in patterns.split()):
            figures.append(figure)
    values = [figure.value for figure in figures if figure.value is not None]
    if len(values) > 1:
        return span(min(values), max(values))
    return str(figures[0]) if figures else "not measured"


def data_section(results: Results) -> Section | None:
    data, robot = results.data, results.robot
    if data is None:
        return None
    counts = data.counts
    cameras = ", ".join(camera.name for camera in robot.cameras) or "none"
    moving = f"{len(robot.moving)} of {len(robot.dimensions)} dimensions move"
    failed = f", {counts['data.failed']} failed" if counts["data.failed"] else ""
    facts = {
        "Dataset": f"{data.address} ({data.name}; format: {data.format})",
        "Robot": f"{robot.rate:g} steps a second; {moving}; cameras: {cameras}",
        "Idle, so left out of distances": ", ".join(robot.dimensions[index].name for index in robot.idle),
        "Episodes": f"{counts['data.episodes']} of {data.total}: {counts['data.annotated']} with an instruction"
        + failed,
        "States": f"{counts['data.states']}, of which {counts['data.annotated_states']} have an instruction",
        "Episodes by lab": ", ".join(f"{lab} {episodes}" for lab, episodes in data.labs.items()),
    }
    for policy in results.policies:
        if difference := results.figure("data.pixel_difference", policy.name):
            facts["The two views"] = f"differ by {difference} of 255 in the mean pixel"
    blocks: list[Block] = [Facts([(name, value) for name, value in facts.items() if value])]
    if notes := [*data.notes, *map(str, data.findings[_MOST_DEFECTS:])]:
        blocks.append(Items("", list(dict.fromkeys(notes))))
    return Section("data", "What the data held", blocks, is_detail=True)


def again_section(results: Results) -> Section:
    registration = results.registration
    status = f"{registration.path}, {registration.status}" if registration.path else registration.status
    facts: list[tuple[str, Text]] = [("Registration", [status, Span(f"SHA-256 {registration.sha256}", "note")])]
    if design := registration.content.get("study"):
        facts.append(("Design", _listed(design)))
    for policy in results.policies:
        settings = policy.model_dump(include={"spec", "config", "engine", "device", "floor", "horizon"})
        fingerprint = Span(f"fingerprint {policy.fingerprint}" if policy.fingerprint else "", "note")
        given = _listed({name: value for name, value in settings.items() if value})
        facts.append(("Policy", [Span(f"{_label(policy)}:", "strong"), given, fingerprint]))
    if results.baseline:
        facts.append(("Baseline", f"{results.baseline.policy}, stored in {results.baseline.path}"))
    facts += [("Versions", _listed(results.versions)), ("Made", results.created.strftime("%Y-%m-%d %H:%M %Z"))]
    command = shlex.join(["probes", "sweep" if results.ranking else "run", *results.arguments])
    has_claims = bool(outcomes.ran(outcomes.claims(results)))
    provenance = Paragraph([_PROVENANCE if has_claims else "", _FILES], "quiet")
    blocks: list[Block] = [Code([command]), Facts(facts), provenance]
    further = [] if results.ranking else _set_up_in_brief(results)
    return Section("again", "To run it again", blocks, further=further, is_detail=True)


def _set_up_in_brief(results: Results) -> list[Brief]:
    """What ran each policy, and the registration if it is the user's own."""
    lines = []
    for policy in results.policies:
        if policy.engine and family_named(policy.kind).shows_engine:
            lines.append(f"{policy.name}: engine {policy.engine}, device {policy.device}")
    registration = results.registration
    if registration.path and not registration.changed:
        lines.append(f"Registration {registration.sha256[:12]}: {registration.status}")
    return [Paragraph(line) for line in lines]


def _listed(values: dict) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())


def limits_section(results: Results) -> Section:
    """Those that bear on what this run measured."""
    families = [family_named(policy.kind) for policy in results.policies]
    limits = [*dict.fromkeys(family.caveat for family in families if family.caveat), _OFFLINE]
    chose_its_episodes = "--dataset" not in results.arguments and all(family.names_its_dataset for family in families)
    if not chose_its_episodes or any(policy.trained_on for policy in results.policies):
        limits.append(_REMEMBERED)
    measured = words.measured_conditions(results)
    limits += [limit for condition, limit in _LIMITS_OF_CONDITIONS.items() if condition in measured]
    return Section("limits", "What this does not show", [Items("", limits)])
