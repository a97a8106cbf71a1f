import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from studies import CRITERIA, SYSTEMS, outputs_table
from visitors import by_writer, enter, log_in, press

AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
PHONE = {"width": 375, "height": 667}


def wait_for_autofocus(page):
    """A browser gives it at the first paint, which can come after the page has loaded. Keys before that are lost."""
    if page.locator("[autofocus]").count():
        expect(page.locator(":focus")).to_have_count(1, timeout=30_000)


def keys_then_enter(page, keys=""):
    wait_for_autofocus(page)
    page.keyboard.type(keys)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def tab_to(page, selector):
    wait_for_autofocus(page)
    for _ in range(20):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {selector}")


def click_on(page):
    with page.expect_navigation():
        page.locator("main button:not(.peek)").first.click()


def follow(page, text):
    """Waits for the new page's scripts too, which a click alone does not."""
    with page.expect_navigation():
        page.get_by_text(text).click()


def scores_on(page):
    texts = page.locator(".said p").all_inner_texts()
    return [by_writer(text, criterion) for text in texts for criterion in range(3)]


def assert_complete_and_on_their_systems(study):
    ratings = study.ratings()
    assert len(ratings) == study.status()["target"]
    assert ratings["score"].equals(ratings["system"].map(SYSTEMS.index) + ratings["criterion"].map(CRITERIA.index) + 1)


@pytest.mark.parametrize("layout", ["list", "one-at-a-time"])
def test_a_study_by_keyboard_alone_on_a_phone_at_one_key_a_rating(new_study, visit, layout):
    outputs = outputs_table(4).assign(source="Unbroken" * 30)
    study = new_study(outputs, raters=1, checks={"every": 0, "min_seconds_per_output": 0}, page={"layout": layout})
    with study.served():
        page = visit(study.status()["link"], viewport=PHONE)
        keys_then_enter(page, "Ann")
        tab_to(page, "button")
        keys_then_enter(page)
        for _ in range(2):
            tab_to(page, "input:not(:checked)")
            page.keyboard.press("Space")
        keys_then_enter(page)
        tab_to(page, "button")
        keys_then_enter(page)
        keys_then_enter(page, "555115")
        while page.locator("#rating").count():
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
            keys_then_enter(page, "".join(map(str, scores_on(page))))
        expect(page.locator("#completion-code")).to_be_visible()
    assert_complete_and_on_their_systems(study)


def test_a_study_without_javascript(new_study, visit):
    study = new_study(outputs_table(2), raters=1)
    with study.served():
        page = visit(study.status()["link"], java_script_enabled=False, viewport=PHONE)
        keys_then_enter(page, "Ann")
        click_on(page)
        click_on(page)
        for _ in range(2):
            for scale, score in zip(page.locator(".scale").all(), scores_on(page), strict=True):
                scale.locator(f"[value='{score}']").check()
            click_on(page)
        expect(page.locator("#completion-code")).to_be_visible()
    assert_complete_and_on_their_systems(study)


def test_a_draft_survives_a_reload_and_a_dropped_connection(new_study, visit):
    study = new_study(outputs_table(2))
    with study.served():
        page = visit(study.status()["link"] + "?rater=ann")
        click_on(page)
        click_on(page)
        page.keyboard.type("121")
        page.keyboard.press("Backspace")
        page.keyboard.type("3")
        page.reload()
        page.keyboard.type("123123")
        page.context.set_offline(True)
        page.keyboard.press("Enter")
        expect(page.locator("#offline")).to_be_visible()
        page.context.set_offline(False)
        expect(page.locator("#progress")).to_have_text("Item 2 of 2", timeout=30_000)
        assert page.locator(":checked").count() == 0
    assert study.ratings()["score"].tolist() == [1, 2, 3] * 3


@pytest.mark.skipif(not AXE.exists(), reason="needs axe-core, which make test installs with npm")
@pytest.mark.parametrize(
    ("layout", "options"), [("side-by-side", {}), ("list", {"color_scheme": "dark", "viewport": PHONE})]
)
def test_axe_finds_no_serious_violation(new_study, visit, layout, options):
    quiz = [{"group": "group-0", "question": "Its colour?", "choices": ["Red", "Blue"], "answer": "Red"}]
    study = new_study(
        outputs_table(1), checks={"every": 0}, page={"layout": layout}, screening={"ask": True, "quiz": quiz}
    )
    found = {}

    def audit(name):
        page.evaluate(AXE.read_text())
        violations = page.evaluate("axe.run().then(result => result.violations)")
        found[name] = [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]

    with study.served() as address:
        page = visit(study.status()["link"], **options)
        for name in ("consent", "screening", "quiz", "instructions"):
            audit(name)
            if name in ("screening", "quiz"):
                page.locator(".choices input").first.check()
            click_on(page)
        keys_then_enter(page, "555555")
        audit("practice feedback")
        keys_then_enter(page, "555115")
        page.keyboard.type("1234")
        audit("item")
        keys_then_enter(page, "51234")
        audit("done")
        page.goto(f"{address}/owner/")
        audit("login")
        page.fill("[name=password]", study.password)
        click_on(page)
        audit("dashboard")
        page.goto(f"{address}/owner/report")
        audit("report")
    assert {name: faults for name, faults in found.items() if faults} == {}


def rate_with_keys(page, score):
    keys_then_enter(page, str(score) * page.locator(".scale").count())


def test_a_panel_member_gives_a_name_and_the_entry_link_brings_back_their_draft(new_study, visit):
    study = new_study()
    with study.served():
        entry = study.status()["link"]
        page = visit(entry)
        keys_then_enter(page, "Ann Lee")
        click_on(page)
        click_on(page)
        personal = page.url
        page.keyboard.type("42")

        page.goto(entry)

        assert page.url == personal
        assert page.locator("input:checked").evaluate_all("inputs => inputs.map(each => each.value)") == ["4", "2"]


def test_a_cancelled_correction_is_forgotten_but_one_that_is_reloaded_is_not(new_study, visit):
    study = new_study()
    with study.served():
        page = visit(f"{study.status()['link']}?rater=ann")
        click_on(page)
        click_on(page)
        rate_with_keys(page, 2)
        follow(page, "Correct your last answers")
        page.locator("input[value='5']").first.check()
        page.reload()
        expect(page.locator("input[value='5']").first).to_be_checked()

        follow(page, "Leave them as they were")
        follow(page, "Correct your last answers")
        click_on(page)

    assert set(study.ratings()["score"]) == {2}


@pytest.mark.parametrize("width", [375, 1280])
def test_the_dashboard_fits_the_screen_with_a_long_reason_and_name(new_study, visit, width):
    study = new_study()
    for name in ("n" * 200, "bo"):
        enter(study, name).rate()
    press(log_in(study), "/owner/raters/1", decision="exclude", reason="r" * 200)
    with study.served() as address:
        page = visit(f"{address}/owner/", viewport={"width": width, "height": 700})
        keys_then_enter(page, study.password)

        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for name in ("Restore", "Exclude"):
            box = page.get_by_role("button", name=name).bounding_box()
            assert box["x"] + box["width"] <= width
