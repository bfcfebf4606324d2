from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.skills import oracle
from tests.support.courses import (
    PLANTED,
    PUBLISHED,
    TEXTBOOK,
    applied,
    course,
    go_live,
    live_parameters,
    model,
)
from tutelage import Aborted, FailedPrecondition, InvalidArgument, NotFound
from tutelage.core.releases import Change, Model


def test_applying_the_same_file_or_the_stored_definition_changes_nothing(client):
    values = course()
    first = client.apply_course(values)
    assert (first.course.revision, first.total_changes) == (1, 6)
    info, definition = client.get_course(values["id"])
    for again in (client.apply_course(values), client.apply_course(definition)):
        assert (again.course, again.changes) == (first.course, ())
    assert info in client.list_courses()


def test_a_dry_run_shows_the_diff_and_stores_nothing(client):
    values = course()
    assert client.apply_course(values, dry_run=True).course is None
    with pytest.raises(NotFound):
        client.get_course(values["id"])
    client.apply_course(values)
    skills = {"add": {**TEXTBOOK, "guess": 0.2}}
    edited = course(skills, {"q1": ["add"], "q4": ["add"]}, id=values["id"], threshold=0.9)
    assert client.apply_course(edited, dry_run=True).changes == (
        Change("changed", "skill", "add", "guess 0.1 -> 0.2"),
        Change("retired", "skill", "multiply"),
        Change("retired", "item", "q2"),
        Change("retired", "item", "q3"),
        Change("changed", "setting", "threshold", "0.95 -> 0.9"),
        Change("added", "item", "q4"),
    )
    assert client.get_course(values["id"])[0].revision == 1


def test_what_a_file_drops_is_retired_and_its_events_still_count(client):
    values = course()
    name = client.apply_course(values).course.id
    client.record(name, "s", item="q2", score=1)
    before = client.get_learner(name, "s").skills
    client.apply_course(course({"add": TEXTBOOK}, {"q4": ["add"]}, id=name))
    assert client.get_learner(name, "s").skills == {"add": before["add"]}
    decision = client.step(name, "t", item="q1", score=0, top_k=9)  # a late answer is still taken
    assert (decision.item, decision.alternatives) == ("q4", ())
    assert Change("restored", "item", "q2") in client.apply_course(values).changes
    assert client.get_learner(name, "s").skills == before


def test_reordering_items_changes_what_is_taught_first(client):
    name = applied(client, {"a": {}}, {"q1": ["a"], "q2": ["a"]})
    applied(client, {"a": {}}, {"q2": ["a"], "q1": ["a"]}, id=name)
    assert client.next_action(name, "s").item == "q2"


def test_a_bad_file_leaves_the_course_as_it_was(client):
    name = applied(client)
    with pytest.raises(InvalidArgument, match="cycle") as error:
        applied(
            client, {"add": {"requires": ["multiply"]}, "multiply": {"requires": ["add"]}}, id=name
        )
    assert error.value.field == "skills[0].requires"
    assert len(list(client.list_releases(name))) == 1


def test_a_skill_that_can_never_be_practised_is_warned_of(client):
    warnings = client.apply_course(course(items={"q2": ["add", "multiply"]})).warnings
    assert warnings[0] == "no practice item can be offered for: 'add'"


def test_skills_with_too_few_items_are_named(client):
    items = {"q1": ["few", "three"], "q2": ["few", "three"], "q3": ["three"]}
    items["t"] = {"skills": ["generated"], "template": True}
    values = course({name: {} for name in ("few", "three", "generated")}, items)
    (warning,) = client.apply_course(values).warnings
    assert warning.startswith("with fewer than 3 practice items")
    assert warning.endswith(": 'few'")


def test_fitted_parameters_are_kept_unless_the_file_changes_them(client):
    name = applied(client)
    go_live(client, name)
    applied(
        client, {"add": {**TEXTBOOK, "slip": 0.15}, "multiply": {}, "new": {"init": 0.7}}, id=name
    )
    assert live_parameters(client, name) == {**PLANTED["add"], "slip": 0.15, "answers": 100}
    assert live_parameters(client, name, "multiply") == {**PLANTED["multiply"], "answers": 100}
    assert live_parameters(client, name, "new") == {**PLANTED["add"], "init": 0.7, "answers": 0}
    skills = client.get_learner(name, "s").skills
    assert (skills["add"].fitted, skills["new"].fitted) == (True, False)


def test_a_course_larger_than_one_message_goes_in_and_comes_out(client):
    items = {f"q{n}": {"skills": ["add"], "payload": "é" * 4000} for n in range(700)}
    result = client.apply_course(course(items=items))
    assert (len(result.changes), result.total_changes) == (500, 703)
    assert len(client.get_course(result.course.id)[1]["items"]) == 700
    assert client.next_action(result.course.id, "s").action.payload == "é" * 4000


def test_publishing_changes_nothing_until_promotion_and_rollback_restores_the_beliefs(client):
    name = applied(client, teacher=PUBLISHED)
    for score in (1, 0, 1):
        client.record(name, "s", item="q1", score=score)
    before = client.get_learner(name, "s")
    release = client.publish_release(name, model())
    assert client.get_learner(name, "s") == before
    client.promote_release(name, release.id, actor="ops")
    replayed = oracle.mastery_after(PLANTED["add"], [1, 0, 1])
    assert client.get_learner(name, "s").skills["add"].mastery == pytest.approx(replayed)
    assert client.rollback_release(name).id == before.release_id
    assert client.get_learner(name, "s") == before
    newer, older = client.list_releases(name)
    assert (newer.live, [(p.action, p.actor) for p in newer.promotions]) == (
        False,
        [("promote", "ops")],
    )
    assert (older.live, [p.action for p in older.promotions]) == (True, ["apply", "rollback"])


def test_rollbacks_walk_back_through_parameters_and_teachers_and_keep_the_current_content(client):
    name = applied(client)
    go_live(client, name, init=0.11)
    go_live(client, name, init=0.22)
    items = {"q1": ["add"], "newer": ["add"]}
    applied(client, items=items, id=name)
    applied(client, items=items, id=name, teacher={"recycle": False})
    for init in (0.22, 0.11, TEXTBOOK["init"]):
        assert client.rollback_release(name).revision == 3
        assert live_parameters(client, name)["init"] == init
        assert client.get_release(name)[1].teacher["recycle"]
        assert client.next_action(name, "s", exclude=["q1"]).item == "newer"
    with pytest.raises(FailedPrecondition, match="no earlier"):
        client.rollback_release(name)


def test_rollback_undoes_parameters_that_a_file_declared(client):
    name = applied(client, {"a": {}}, {"q": ["a"]}, teacher=PUBLISHED)
    applied(client, {"a": {"init": 0.8}}, {"q": ["a"]}, id=name, teacher=PUBLISHED)
    client.rollback_release(name)
    assert client.get_learner(name, "s").skills["a"].mastery == 0.3


def test_one_rollback_undoes_a_promotion_that_was_repeated(client):
    name = applied(client)
    release = client.publish_release(name, model())
    applied(client, id=name, title="Edited")
    for _ in range(2):
        client.promote_release(name, release.id)
    client.rollback_release(name)
    assert live_parameters(client, name)["init"] == TEXTBOOK["init"]


def test_the_same_file_again_does_not_undo_a_rollback_and_says_so(client):
    items = {name: ["a"] for name in "pqr"}
    values = course({"a": {"init": 0.8}}, items, teacher={"recycle": False})
    applied(client, {"a": {}}, items, id=values["id"])
    assert client.apply_course(values).warnings == ()
    client.rollback_release(values["id"])
    again = client.apply_course(values)
    assert again.changes == ()
    assert [warning.split("the file's ")[1] for warning in again.warnings] == [
        "teacher",
        "parameters: 'a'",
    ]


def test_of_racing_promotions_from_one_release_exactly_one_wins(client):
    name = applied(client)
    live = client.get_course(name)[0].release_id
    candidates = [client.publish_release(name, model()).id for _ in range(8)]

    def promote(release):
        try:
            return client.promote_release(name, release, expected=live).id
        except Aborted:
            return None

    with ThreadPoolExecutor(8) as pool:
        winners = list(filter(None, pool.map(promote, candidates)))
    assert winners == [client.get_course(name)[0].release_id]


def test_an_apply_can_insist_on_the_revision_it_read(client):
    name = applied(client)
    with pytest.raises(Aborted, match="now at revision 1"):
        client.apply_course(course(id=name, title="New"), expected_revision=0)


def test_publishing_twice_under_one_request_id_makes_one_release(client):
    name = applied(client)
    first, second = (client.publish_release(name, model(), request_id="r") for _ in range(2))
    assert first == second
    assert len(list(client.list_releases(name))) == 2


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (model(guess=0.6, slip=0.5), "wrong answers can lead"),
        (model(learn=0.97), "wrong answers can lead"),
        (model(init=float("nan")), "init"),
        (Model(kind="skills", name="bkt", parameters={}), "none of the course's skills"),
        (Model(kind="skills", name="magic", parameters={}), "no model 'magic'"),
        (Model(kind="other", name="bkt", parameters={}), "cannot run"),
    ],
)
def test_an_unfit_model_is_not_published(client, bad, message):
    name = applied(client)
    with pytest.raises(InvalidArgument, match=message):
        client.publish_release(name, bad)
    assert len(list(client.list_releases(name))) == 1


def test_another_courses_release_cannot_be_promoted(client):
    with pytest.raises(NotFound, match="has no release"):
        client.promote_release(applied(client), client.get_course(applied(client))[0].release_id)
