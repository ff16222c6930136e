"""The report in a real browser, with markup wherever a user's text goes."""

import shutil

import pytest
from stored_runs import (
    figure,
    finding,
    gated,
    stored_examples,
    stored_run,
    stored_traces,
    swept,
    with_motion,
    with_tolerances,
)

from probes.record import Examples, Look
from probes.report.files import write_reports

MARKUP = '"></title></svg><script>document.title=1</script><img src="absent.png" onerror="alert(1)">{{7*7}}'
POLICY, LAB, INSTRUCTION, FAULT = (f"{what}{MARKUP}{'w' * 80}" for what in ("policy", "lab", "instruction", "fault"))


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        yield browser
        browser.close()


def study():
    results, examples = stored_run(POLICY, LAB, INSTRUCTION), stored_examples(POLICY, INSTRUCTION + "\x1b\u202e")
    results.policies[0].released = results.data.is_droid_100 = True
    results.figures.append(figure("other_wrist.ratio", 2, 1, 3, POLICY))
    with_motion(results).policies[0].measures[LAB.replace(".", "")] = [1, 2, 3, 4]
    examples.traces = [stored_traces(POLICY, INSTRUCTION)]
    return results, examples, {"#labs": LAB, "#states": INSTRUCTION + r"\x1b\u202e", "#episodes": INSTRUCTION}


def blocked_gate():
    results, examples, texts = study()
    other = stored_run("other", LAB, INSTRUCTION)
    for field in ("tests", "figures", "policies"):
        getattr(results, field).extend(getattr(other, field))
    results.findings = [finding(POLICY, FAULT, about=["joint_2"])]
    return gated(results, "fail"), examples, texts | {"header": FAULT, "#reliance": POLICY, "#errors": POLICY}


def sweep():
    results = swept("other", POLICY)
    results.policies[0].measures["error.steps_8"] = [0.2] * 4
    results.findings = [finding(POLICY, FAULT)]
    return results, Examples(), {"#ranking": FAULT, "#curves": "Floor"}


def tolerance_sheet():
    image = stored_examples().examples[0].before.images["wrist"]
    look = Look(policy=POLICY, camera=LAB, episode=INSTRUCTION, step=1, image=image, ratios=[[0.5, None], [0, 2]])
    results = with_tolerances(stored_run(POLICY), LAB, needed=0.04)
    return results, Examples(looks=[look]), {"header": LAB, "#tolerance": LAB, "#looks": INSTRUCTION}


# Without the Content-Security-Policy too, so that it cannot hide a fault in the escaping.
@pytest.mark.parametrize(("width", "bypass_csp"), [(390, False), (1280, True)])
@pytest.mark.parametrize(("kind", "images"), [(study, 6), (blocked_gate, 6), (sweep, 0), (tolerance_sheet, 2)])
def test_each_kind_of_page_asks_for_nothing_and_shows_markup_as_text(
    browser, tmp_path, kind, images, width, bypass_csp
):
    results, examples, texts = kind()
    write_reports(results, examples, tmp_path)
    address = (tmp_path / "report.html").as_uri()

    page = browser.new_page(viewport={"width": width, "height": 800}, bypass_csp=bypass_csp, offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.goto(address)
    assert page.locator(".conclusion").bounding_box()["y"] < 800
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
    assert page.locator("script").count() == 0
    assert POLICY in page.title()
    assert [place for place, text in texts.items() if text not in page.inner_text(place)] == []
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [32] * images
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
