"""The document of a run: a study, a gate or a tolerance sheet."""

from probes.record import Examples, Results
from probes.report import answer, claims, context, evidence, examples, gate, motion, outcomes, profile, tolerance, words
from probes.report.document import Document, Section, Text

_PASSING_GATE = 7  # lines of the terminal


def run_document(results: Results, stored: Examples) -> Document:
    results = words.reworded(results)
    points = answer.points(results)
    return Document(
        question=f"Can {'these policies' if len(results.policies) > 1 else 'this policy'} go on the robot?",
        name=context.names(results),
        subject=context.subject(results, context.names(results)),
        created=results.created,
        headline=answer.headline(results),
        exit_status=results.exit_status,
        is_cautious=bool(points),
        points=points,
        besides=[sentence for sentence in (answer.besides(results), gate.scope(results)) if sentence],
        next_step=answer.next_step(results),
        most_lines=_PASSING_GATE if results.baseline and not results.exit_status and not points else None,
        small_print=_small_print(results),
        warnings=_warnings(results),
        sections=_sections(results, stored),
        footer=context.footer(results),
    )


def _sections(results: Results, stored: Examples) -> list[Section]:
    """The error comes early where it may show what is wrong, and else after the claims."""
    errors = [profile.errors_section(results, stored), examples.episodes_section(results, stored)]
    verdicts = [
        profile.reliance_section(results),
        gate.section(results, answer.undecided_rules(results)),
        claims.claims_section(results),
    ]
    sections = [
        tolerance.sheet_section(results, is_shown=not (results.baseline and (results.exit_status or results.findings))),
        tolerance.maps_section(results, stored),
        *(errors + verdicts if results.findings or results.baseline else verdicts + errors),
        motion.section(results),
        profile.own_measures_section(results),
        claims.checks_section(results),
        context.published_section(results),
        *evidence.sections(results),
        examples.states_section(results, stored),
        context.data_section(results),
        context.again_section(results),
        context.limits_section(results),
    ]
    return [section for section in sections if section]


def _small_print(results: Results) -> Text:
    tally = outcomes.tally(outcomes.ran(outcomes.claims(results)))
    return [f"Claims: {tally}." if tally and not results.baseline else "", context.LIMIT]


def _warnings(results: Results) -> list[str]:
    warnings = gate.warnings(results) + context.warnings(results)
    if context.is_recorded(results):
        warnings += context.once_each(results, lambda policy: profile.weaknesses_of_a_baseline(results, policy.name))
    return warnings
