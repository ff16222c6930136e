"""The report in a real browser, with markup wherever a user's text goes."""

import shutil

import pytest
from stored_runs import gated, stored_examples, stored_run

from probes.record import Ranked
from probes.report.files import write_reports

MARKUP = '"></title></svg><script>document.title=1</script><img src="absent.png" onerror="alert(1)">{{7*7}}'
POLICY, LAB, INSTRUCTION = (f"{what}{MARKUP}{'w' * 80}" for what in ("policy", "lab", "instruction"))


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        yield browser
        browser.close()


# Without the Content-Security-Policy too, so that it cannot hide a fault in the escaping.
@pytest.mark.parametrize(("width", "bypass_csp"), [(390, False), (1100, True)])
def test_the_report_asks_for_nothing_and_shows_markup_as_text(browser, tmp_path, width, bypass_csp):
    results = gated(stored_run(POLICY, LAB, INSTRUCTION), "fail")
    other = stored_run("other", LAB, INSTRUCTION)
    for field in ("tests", "figures", "policies"):
        getattr(results, field).extend(getattr(other, field))
    results.policies[0].released = results.data.is_droid_100 = True
    write_reports(results, stored_examples(POLICY, INSTRUCTION + "\x1b\u202e"), tmp_path)
    address = (tmp_path / "report.html").as_uri()

    page = browser.new_page(viewport={"width": width, "height": 800}, bypass_csp=bypass_csp, offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.goto(address)

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
    assert page.locator("script").count() == 0
    assert POLICY in page.title()
    assert POLICY in page.inner_text("header")
    assert LAB in page.inner_text("#labs")
    assert INSTRUCTION + r"\x1b\u202e" in page.inner_text("#states")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [32] * 4
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("width", [390, 1100])
def test_a_sweeps_page_and_table_show_markup_as_text(browser, tmp_path, width):
    results = stored_run(f"={POLICY}/100")
    results.policies[0].measures["error.steps_8"] = [0.2] * 4
    why = f"It cannot be loaded: {MARKUP}"
    results.ranking = [Ranked(policy=results.policies[0].name, rank=1, run=POLICY, step=100, error=0.2, why=why)]
    write_reports(results, stored_examples(), tmp_path)
    page = browser.new_page(viewport={"width": width, "height": 800}, bypass_csp=True, offline=True)
    page.goto((tmp_path / "report.html").as_uri())
    assert (page.locator("script, img").count(), page.locator("#curves figure").count()) == (0, 3)
    assert [text in page.inner_text("#ranking") for text in (POLICY, why)] == [True, True]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (tmp_path / "ranking.csv").read_text().splitlines()[1].startswith("\"'=policy")
