"""`summary.md`, as Markdown parsers and pull requests take it."""

import re

import pytest
from markdown_it import MarkdownIt
from stored_runs import gated, outcome, stored_run

from probes.report.summary import summary
from probes.support.text import printable


@pytest.mark.parametrize(
    "text",
    [
        "a | b",
        r"a \| b \\",
        "`a`` b",
        "<img src=x> <!-- &amp;",
        "[a](b) ![a](b) *a* _a_ ~~a~~ $a$",
        "@someone #12 GH-12 :smile: me@example.invalid www.example.invalid https://example.invalid",
        "a\n\n# b\r\x1b[31m\u202e",
    ],
)
def test_users_text_stays_text_in_markdown(text):
    def parsed(text):
        results = gated(stored_run(policy=text), "fail")
        results.data.address = results.policies[0].problem = results.baseline.policy = text
        results.tests[0].title, results.tests[-1].detail, results.registration.changed = text, f"Why {text}", [text]
        tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(summary(results))
        return [part for token in tokens for part in token.children or [token] if part.content or part.type != "text"]

    def markup(tokens):
        return [token.type for token in tokens if token.type not in ("text", "code_inline")]

    tokens = parsed(text)
    assert markup(tokens) == markup(parsed("plain"))
    assert not re.search("@|#|:smile|www|https|GH-", "".join(t.content for t in tokens if t.type == "text"))
    shown, expected = ("".join(token.content for token in found) for found in (tokens, parsed("plain")))
    assert shown == expected.replace("plain", printable(text))


def test_the_summary_is_bounded_and_keeps_its_ending():
    results = stored_run()
    long = {"title": "é" * 9000, "detail": "`" * 9000, "blocks": True, "figures": ["error"]}
    results.tests = [outcome(f"h1.{i}", "fail", **long) for i in range(100)]
    text = summary(results)
    assert len(text.encode()) < 32_000
    for part in ("and 90 more", "The rest is in", "abababababab", "do not show task success"):
        assert part in text
