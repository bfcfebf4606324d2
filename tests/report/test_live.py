"""The page as the gateway serves it."""

from contextlib import closing
from importlib.resources import files
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.gateway.sites import site_on
from tests.report.reading import choose, names, press, rows, settled
from tests.support.courses import answer, applied, course, go_live, model
from tests.support.vocabulary import animals
from tutelage.cli.demos import school
from tutelage.cli.demos.platform import Platform
from tutelage.formats.courses.course_file import read_course
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.store import open_store

HOSTILE = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "<!-- $data &amp; #view=x",
    "__proto__",
]
DOT = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>"


@pytest.fixture
def live(site, visit):
    return lambda name, **more: visit(f"{site.url}/#{urlencode({'course': name, **more})}")


@pytest.fixture(scope="module")
def term(client):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(school, "_CLASS_SIZE", 8)
        school.teach_term(Platform(client, school.SAMPLE, unique_id=False), seed=0)
    return school.SAMPLE


def test_a_live_page_shows_what_a_saved_one_does(term, live, report):
    def everything(page):
        parts = [rows(page, "view"), rows(choose(page, "class", "7B"), "view")]
        learner = rows(press(page, names(page, "grid")[0], "#grid"), "view")
        choose(press(page, "Class"), "class", "All classes")
        others = [
            press(page, tab, "nav").text_content("#view")
            for tab in ("Questions", "Course", "Model")
        ]
        return [*parts, [row[:6] for row in learner], *others]

    saved = everything(report(term))
    assert everything(live(term)) == saved
    assert school.MISKEYED in saved[3]


def test_a_classs_view_asks_only_for_that_class(term, live, requests):
    page = live(term, **{"class": "7C"})
    assert len(names(page, "grid")) == 8
    assert "7C" in press(page, "Questions").inner_text("#status")
    asked = [request.post_data_buffer for request in requests]
    assert [b'"classId":"7C"' in body for body in asked] == [False, True, True]  # first the outline


def test_a_teacher_marks_and_reopens_a_skill(client, live):
    name = applied(client)
    client.record(name, "ada", item="q1", score=0)
    page = press(live(name, view="learner", learner="ada"), "Mark mastered: add")
    assert rows(page, "standing")[0][1] == "Mastered, marked by a teacher"
    assert client.get_learner(name, "ada").skills["add"].basis == "marked"
    assert page.evaluate("document.activeElement.id") == "mastered-0"
    assert "add was reopened" in press(page, "Reopen: add").inner_text("#status")
    assert not client.get_learner(name, "ada").skills["add"].mastered


def test_the_page_follows_a_course_that_changes_under_it(client, live):
    values = course()
    name = client.apply_course(values).course.id
    client.record(name, "ada", item="q3", score=1)
    page = live(name)
    client.apply_course(values | {"skills": [{"id": "new"}, *values["skills"]]})
    assert names(press(page, "ada", "#grid"), "standing") == ["multiply", "new", "add"]


@pytest.mark.parametrize("sample", ["fractions", "insects", "animals"])
def test_a_lesson_can_be_tried_with_its_pictures_and_leaves_no_trace(client, live, sample):
    client.apply_course(str(files("tutelage") / "samples" / f"{sample}.yaml"))
    page, pictures = live(sample, view="try"), 0
    for _ in range(30):
        pictures += page.locator("#prompt svg.picture").count()
        assert len(page.inner_text("#reason")) > len("Why: ")
        if not page.is_visible("#reply-0"):
            break
        page.press("#reply-0", "Enter")
        assert not settled(page).is_visible("#failure")
    assert bool(pictures) == (sample != "fractions")
    assert any("→" in row[3] for row in rows(page, "steps"))
    assert list(client.list_learners(sample)) == list(client.list_events(sample)) == []
    assert "after 0 steps" in press(page, "Start again").inner_text("#status")


def test_placement_shows_inferred_skills_in_a_trial_and_for_a_learner(client, live):
    chain = {f"s{n}": {"requires": [f"s{n - 1}"] * (n > 0)} for n in range(10)}
    items = {f"{skill}-{n}": [skill] for skill in chain for n in range(3)}
    name = applied(client, chain, items, placement={})
    page, decision = live(name, view="try"), client.next_action(name, "ada")
    assert page.inner_text("#reply-2") == "I have not learned this"
    while getattr(decision.action, "placement", False):
        decision = client.step(name, "ada", item=decision.item, score=1)
        press(page, "Answer right")
    assert "Mastered, inferred" in page.inner_text("#belief")
    standing = rows(live(name, view="learner", learner="ada"), "standing")
    bases = {skill: own.basis for skill, own in client.get_learner(name, "ada").skills.items()}
    assert {row[0]: row[1].removeprefix("Mastered, ") for row in standing} == bases


def test_generated_questions_instruction_and_asks_can_be_tried(client, live):
    video = {"video": {"skills": ["add"], "type": "instruction"}}
    name = applied(client, {"add": {"generated": True}}, video, teacher={"stuck_after": 1})
    page = live(name, view="try")
    while page.is_visible("#reply-1"):
        assert not press(page, "Answer wrong").is_visible("#failure")
    assert not press(page, "I have seen it").is_visible("#failure")

    name = client.apply_course(animals()).course.id
    page, images = live(name, view="try"), [{"id": i, "payload": DOT} for i in ("park", "sofa")]
    ask = {"reason": "teachers seldom ask", "ask": {"word": {"id": "gato"}, "images": images}}
    page.evaluate("([name, ask]) => { trials.get(name).action = ask; return draw() }", [name, ask])
    assert page.locator("#prompt img").count() == 2
    assert rows(press(page, "The second"), "steps")[0][:3] == ["1", ask["reason"], "✓ Right"]


def test_every_picture_of_the_samples_has_a_drawing(live, term):
    page = live(term)
    for sample, key in (("insects", "examples"), ("animals", "images")):
        text = (files("tutelage") / "samples" / f"{sample}.yaml").read_text(encoding="utf-8")
        captions = [entry.payload for entry in getattr(read_course(text), key)]
        drawn = page.evaluate("all => all.map((text) => payload(text, '').innerHTML)", captions)
        assert all("<path" in each for each in drawn)
        assert len(set(drawn)) == len(set(captions))


@pytest.mark.parametrize("saved", [False, True])
def test_hostile_text_stays_text(client, live, report, saved):
    payloads = [
        HOSTILE[1],
        "javascript:alert(1)",
        "data:text/html,<b>",
        "https://x.invalid/a.png",
        DOT,
    ]
    items = {text: {"skills": [text], "payload": text} for text in HOSTILE}
    items |= {f"q{n}": {"skills": HOSTILE[:1], "payload": p} for n, p in enumerate(payloads)}
    name = applied(client, {text: {} for text in HOSTILE}, items, title=HOSTILE[0])
    client.record_batch(name, [(text, answer(i, 0), text) for text in HOSTILE for i in items])
    fitted = model()
    fitted.parameters["skills"][HOSTILE[3]] = fitted.parameters["pooled"]
    client.promote_release(name, client.publish_release(name, fitted).id, actor=HOSTILE[1])
    page = (report if saved else live)(name)
    assert page.inner_text("h1") == HOSTILE[0]
    for text in HOSTILE:
        assert names(choose(press(page, "Class"), "class", text), "grid") == [text]
        assert press(page, text, "#grid tbody").inner_text(".subject h2") == text
    assert HOSTILE[2] in press(page, "Model").inner_text("#warnings")
    assert HOSTILE[1] in page.inner_text("#releases")
    press(page, "Questions")
    outward = "links => links.map(a => a.getAttribute('href')).filter(href => href[0] != '#')"
    assert page.eval_on_selector_all("a", outward) == [payloads[3]]
    assert page.eval_on_selector_all("img", "all => all.map(img => img.src)") == [DOT]
    assert all(text in page.inner_text("#items") for text in payloads[:4])
    policy = page.get_attribute("meta[http-equiv]", "content")
    assert policy.startswith("default-src 'none'")
    assert ("unsafe" in policy, "connect-src" in policy) == (False, not saved)


def test_an_id_cannot_hide_or_reverse_its_letters(client, live):
    name = applied(client, {"a\nb": {}}, {"q": ["a\nb"]}, title="\u202eevil")
    client.record(name, "\u202eevil", item="q", score=1)
    page = live(name)
    assert page.inner_text("h1") == names(page, "grid")[0] == r"\u202eevil"
    assert names(press(page, r"\u202eevil", "#grid"), "standing") == [r"a\nb"]


def test_no_other_site_may_frame_the_page(site):
    assert "frame-ancestors 'none'" in site.get("/").headers["Content-Security-Policy"]


def test_with_keys_on_it_asks_for_one_and_shows_what_that_may_read(visit, tmp_path):
    def enter(key):
        page.fill("#key", key)
        return press(page, "Open")

    with closing(open_store(None, tmp_path, timeout=30)) as store:
        oak = {s: Keys(store, "oak").create_key([s])[0] for s in ("admin", "teach", "author")}
        elm = Keys(store, "elm").create_key(["teach"])[0]
        with (
            site_on(store, apart=True, auth=True) as site,
            site.grpc(api_key=oak["admin"]) as client,
        ):
            name = applied(client, {"add": {}, "multiply": {}})
            go_live(client, name)
            client.record(name, "ada", item="q1", score=1)
            page = visit(site.url + "/")
            assert "key" in enter("wrong").inner_text("[role=alert]")
            assert "There is no course yet" in enter(elm).inner_text("#view")
            press(page, "Forget the key")
            enter(oak["teach"]).click(".node")
            assert names(settled(page), "grid") == ["ada"]
            assert names(press(page, "Questions"), "items") == ["q1"]
            assert not press(page, "Model").is_visible("#releases")
            assert press(page, "Try it").is_visible("#reply-0")
            kept = "[localStorage.length, sessionStorage.length, document.cookie]"
            assert page.evaluate(kept) == [0, 0, ""]
            assert oak["teach"] not in page.url + page.content()

            page.reload()
            settled(page)
            assert enter(oak["author"]).is_visible("#reply-0")
            assert press(page, "Model").is_visible("#releases")
            assert "cannot read learners" in press(page, "Course").inner_text("#map")
            assert "This cannot be shown" in press(page, "Class").inner_text("#view")
            assert "ada" not in page.inner_text("main").split()


def test_no_view_breaks_an_accessibility_rule(term, live, client):
    learner = next(iter(client.list_learners(term))).id
    views = [{}, {"class": "7D"}, {"view": "learner", "learner": learner, "skill": "parts"}]
    views += [{"view": view} for view in ("questions", "course", "model", "try")]
    for view in views:
        found = Axe().run(
            live(term, **view), options={"resultTypes": ["violations"], "preload": False}
        )
        assert found.violations_count == 0, found.generate_report()
