"""Known words, passes, stuck words and review, as a platform meets them."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.courses import engine_for
from benchmarks.vocabulary_worlds import plain_cards
from tests.support.vocabulary import answers, cards
from tutelage import Event, Options, Stop, Teach, WordTaught
from tutelage.core.replay import fold, replay

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)

DAY = timedelta(days=1)


class Learner:
    """Learns a word from one teach, unless it is `unlearnable`. With no `time` it is live."""

    def __init__(self, client, values, name="ada", known=(), unlearnable=(), time=None):
        self.client, self.course, self.name = client, client.apply_course(values).course.id, name
        self.known, self.unlearnable, self.time = set(known), set(unlearnable), time
        self.taught, self.asked = Counter(), Counter()

    def respond(self, action):
        if self.time:
            self.time += timedelta(seconds=5)
        if isinstance(action, Teach):
            self.taught[action.word.id] += 1
            self.known |= {action.word.id} - self.unlearnable
            return action.taught()
        self.asked.update(word.id for word in action.questions)
        return action.taken({word.id: word.id in self.known for word in action.questions})

    def session(self, **options):
        self.taught.clear()
        self.asked.clear()
        action = self.client.next_action(self.course, self.name, **options).action
        for _ in range(1000):
            if isinstance(action, Stop):
                return action
            done = self.respond(action)
            action = self.client.step(self.course, self.name, done, at=self.time, **options).action
        raise AssertionError("the session does not end")

    def record(self, done):
        self.client.record(self.course, self.name, done, at=self.time)

    def words(self, state="passed"):
        found = self.client.get_learner(self.course, self.name).words
        return {name for name, word in found.items() if getattr(word, state)}


def words(*numbers):
    return {f"w{n}" for n in range(*numbers)}


def ago(days):
    return datetime.now(UTC) - days * DAY


def test_after_a_pretest_only_the_missed_words_are_taught_and_asked(client):
    ada = Learner(client, cards(10), known=words(7))
    ada.record(answers(**{word: word in ada.known for word in words(10)}))
    assert ada.session().cause == "mastered"
    assert set(ada.taught) == words(7, 10) >= set(ada.asked)


def test_a_word_that_a_passed_pretest_missed_is_taught_before_it_is_passed(client):
    ada = Learner(client, cards(10))
    ada.record(answers(**{word: word != "w4" for word in words(10)}))
    assert ada.words() == words(10) - {"w4"}
    assert ada.session().cause == "mastered"
    assert (ada.taught, ada.asked, ada.words()) == ({"w4": 1}, {}, words(10))


def test_later_lessons_use_what_earlier_ones_showed_of_the_learner(client):
    novice = Learner(client, values := cards(30))
    expert = Learner(client, values, "bob", known=words(30))
    for learner in (novice, expert):
        learner.session(goal=["w0"])
    guesses = (client.get_learner(values["id"], name).words["w29"] for name in ("ada", "bob"))
    assert [word.p_correct > 0.6 for word in guesses] == [False, True]
    assert novice.session().cause == expert.session().cause == "mastered"
    assert (novice.taught.total(), novice.asked.total()) == (20, 16)
    assert (expert.taught.total(), expert.asked.total()) == (0, 20)


def test_a_typed_answer_that_is_no_concept_is_wrong(client):
    ada = Learner(client, cards(2))
    ada.record(answers(w0="c0", w1="no idea"))
    assert client.next_action(ada.course, "ada").action.word.id == "w1"


def test_unlearnable_words_are_set_aside_and_tried_again_after_a_week(client):
    hard = {"w1", "w2", "w3"}
    ada = Learner(client, cards(20), unlearnable=hard, time=ago(20))
    stop = ada.session()
    assert (stop.cause, ada.words(), ada.words("stuck")) == ("stuck", words(20) - hard, hard)
    assert "3 words ('w1', 'w2', 'w3')" in stop.reason
    ada.time += 2 * DAY
    ada.session()
    assert ada.words("stuck") == hard
    assert (ada.taught + ada.asked).keys().isdisjoint(hard)
    ada.time += 8 * DAY
    ada.unlearnable = set()
    assert (ada.session().cause, ada.words()) == ("mastered", words(20))


def test_a_learner_whom_nothing_helps_is_not_led_through_the_whole_course(client):
    ada = Learner(client, cards(8, lesson_size=2), unlearnable=words(8))
    assert "later lessons wait" in ada.session().reason
    assert (set(ada.taught), ada.words()) == (words(4), set())


def test_a_pass_fades_and_a_failed_review_reopens_it(client):
    ada = Learner(client, cards(10), time=ago(365))
    stop = ada.session()
    assert stop.cause == "mastered"
    assert ada.time + DAY / 2 < stop.come_back < ada.time + 3 * DAY
    assert client.get_learner(ada.course, "ada").words["w0"].p_correct < 0.3
    ada.time, ada.known = None, set()
    review = client.next_action(ada.course, "ada").action
    ada.record(ada.respond(review))
    assert (len(review.questions), ada.words()) == (10, set())
    assert ada.session().come_back > datetime.now(UTC)
    assert (set(ada.taught), ada.words()) == (words(10), words(10))


@pytest.mark.usefixtures("store")
def test_reviews_come_when_promised_and_further_apart_for_one_who_remembers():
    engine, now, rests = engine_for(plain_cards(10)), ago(0), []
    state = replay(engine.model, "s", ())

    def decide(time):
        belief = engine.model.as_of(state.belief, time)
        return engine.teacher.decide(belief, state.progress, Options(), state.randomness).action

    for _ in range(12):
        while not isinstance(action := decide(now), Stop):
            asked = () if isinstance(action, Teach) else action.questions
            done = (
                action.taken({w.id: bool(state.progress.events) for w in asked})
                if asked
                else action.taught()
            )
            state = fold(engine.model, state, [Event("e", done, now)])
        assert decide(action.come_back - timedelta(seconds=2)) == action
        assert decide(action.come_back).reason.startswith("review")
        rests.append(action.come_back - now)
        now = action.come_back + DAY / 2
    assert rests[0] < 2 * DAY
    assert max(rests) > 10 * DAY


def test_recording_in_the_past_and_asking_apart_still_gets_through_the_course(client):
    ada = Learner(client, cards(30), time=ago(100))
    for _ in range(40):
        ada.record(ada.respond(client.next_action(ada.course, "ada").action))
    assert ada.words() == words(30)


def test_the_time_left_cuts_a_test_short_and_spare_time_goes_to_review(client):
    ada = Learner(client, cards(10), known=words(10))
    assert len(client.next_action(ada.course, "ada", seconds_left=7).action.questions) == 1
    assert client.next_action(ada.course, "ada", seconds_left=4).action.cause == "budget"
    ada.time = ago(0.1)
    ada.session()
    assert client.next_action(ada.course, "ada").action.cause == "mastered"
    assert client.next_action(ada.course, "ada", seconds_left=60).reason.startswith("review")


def _added(values):
    more = plain_cards(13)
    return more | {"words": [word | {"lesson": "1"} for word in more["words"]], "id": values["id"]}


EDITS = {
    "added": _added,
    "retired": lambda values: values | {"words": values["words"][2:]},
    "regrouped": lambda values: values | {"lesson_size": 2},
    "stricter": lambda values: values | {"pass_mark": 1},
    "redefined": lambda values: (
        values | {"words": [{"id": "w0", "means": "c1"}, *values["words"][1:]]}
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_undoes_no_pass_and_adds_work_only_for_new_words(client, edit):
    ada = Learner(client, values := cards(10))
    for n in range(10):
        ada.record(WordTaught(f"w{n}", f"i{n}"))
    ada.record(answers(**{f"w{n}": f"c{n}" if n < 8 else False for n in range(10)}))
    client.apply_course(edited := EDITS[edit](values))
    client.apply_course(edited := edited | {"title": "Edited twice"})
    now = {word["id"] for word in edited["words"]}
    assert ada.words() == now & words(10)
    assert ada.session().cause == "mastered"
    assert (set(ada.taught), ada.words()) == (now - words(10), now)
    assert client.apply_course(client.get_course(ada.course)[1]).total_changes == 0
    late = Learner(client, edited, "dated before the edit", time=ago(3))
    assert (late.session().cause, late.words()) == ("mastered", now)


def test_a_raised_pass_mark_holds_for_later_tests(client):
    client.apply_course(values := cards(10))
    bob = Learner(client, values | {"pass_mark": 1}, "bob")
    bob.record(answers(**{word: word != "w4" for word in words(10)}))
    assert not bob.words()
