"""A file that is imported again with other options stores nothing, and a later export does."""

import random
from contextlib import closing
from datetime import timedelta
from functools import partial

import pytest

from tests.support.commands import run, run_json
from tests.support.courses import START, applied, course
from tutelage import Client
from tutelage.cli.embedded import serve_all
from tutelage.rpc.serving.server import Safeguards
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.store import open_store

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)

SECONDS, MINUTES, DATES = "%d/%m/%Y %H:%M:%S", "%d/%m/%Y %H:%M", "%d/%m/%Y"
USUAL = ("--create", "--date-order", "day-first", "--max-score", 10)


def sessions(days, hour=9, seed=0, learners=8):
    """Each learner answers the same six items each day, and always with the same marks."""
    rng = random.Random(seed)
    for learner in range(learners):
        for day in days:
            time = START.replace(day=1) + timedelta(days=day, hours=hour, minutes=rng.random() * 50)
            for item in range(6):
                time += timedelta(seconds=rng.randrange(20, 200))
                yield learner, item, random.Random(f"{learner} {item}").choice((0, 5, 10)), time


@pytest.fixture
def write(tmp_path):
    def written(rows, form=SECONDS):
        path = tmp_path / "log.csv"
        lines = (
            f"s{who},u{who},q{item},{mark},{time:{form}},{time + timedelta(seconds=15):{form}},"
            f"{time:{DATES}},{who}-{time:%j%H%M%S}\n"
            for who, item, mark, time in rows
        )
        path.write_text("learner,login,item,score,time,ended,day,ref\n" + "".join(lines))
        return path

    return written


@pytest.fixture
def cli(address):
    return partial(run, "import", TUTELAGE_ADDRESS=address)


def state(client, name):
    return client.get_course(name)[0], list(client.list_learners(name))


@pytest.mark.parametrize("form", [SECONDS, MINUTES])
@pytest.mark.parametrize(
    "change",
    [
        "--time-zone Asia/Kathmandu",
        "--time-zone America/New_York",  # whose summer time begins during the log
        "--date-order month-first",
        "--max-score 20",
        "--max-score 20 --time-zone Europe/Paris",
        "--item-prefix quiz-",
        "--column learner=login",
        "--column time=",
        "--column time=day",
        "--column time=ended",
        "--column event=ref",
    ],
)
def test_other_options_stop_a_second_import(cli, client, write, change, form):
    name, path = course()["id"], write(sessions([1, 5, 10, 11]), form)
    cli(name, path, *USUAL)
    before = state(client, name)
    assert "--allow-repeats" in cli(name, path, *USUAL, *change.split(), status=1).stderr
    assert state(client, name) == before


@pytest.mark.parametrize("change", ["--max-score 20", "--item-prefix x", "--column learner=login"])
def test_other_options_stop_a_log_with_no_times_too(cli, write, change):
    words = (course()["id"], write(sessions([1, 5, 10])), *USUAL, "--column", "time=")
    cli(*words)
    cli(*words, *change.split(), status=1)


def test_a_small_overlap_or_lost_seconds_are_enough(cli, write):
    name, rows = course()["id"], sorted(sessions(range(20)), key=lambda row: row[3])
    cli(name, write(rows[:500]), *USUAL)
    cli(name, write(rows[490:]), *USUAL, "--time-zone", "Europe/Paris", status=1)
    cli(name, write(rows, MINUTES), *USUAL, status=1)
    cli(name, write(rows[490:]), *USUAL)


@pytest.mark.parametrize("form", [SECONDS, MINUTES, DATES])
def test_pupils_who_repeat_themselves_later_are_imported(cli, client, write, form):
    name = course()["id"]
    for seed, (day, hour) in enumerate([(1, 9), (1, 14), (1, 15), (2, 9), (0, 9)]):
        cli(name, write(sessions([day], hour, seed), form), *USUAL)
    assert client.get_learner(name, "s0").events == (18 if form == DATES else 30)


def test_one_answer_some_whole_hours_later_is_new(cli, write):
    name = course()["id"]
    for hours in (9, 14):
        cli(name, write([(0, 0, 10, START + timedelta(hours=hours))]), *USUAL)


def test_a_dry_run_says_so_and_a_flag_or_voids_let_it_through(cli, client, address, write):
    name, path = course()["id"], write(sessions([1], learners=1))
    again = (name, path, *USUAL, "--time-zone")
    cli(*again, "UTC")
    assert "would be refused: 6 rows" in cli(*again, "Asia/Tokyo", "--dry-run").stdout
    for _, event in list(client.list_events(name)):
        client.void_event(name, "s0", event.id)
    cli(*again, "Asia/Tokyo")
    forced = run_json("import", *again, "Asia/Dubai", "--allow-repeats", "--address", address)
    assert forced["recorded"] == 6


def test_a_key_that_can_only_teach_is_protected_too(store, write, tmp_path):
    with (
        closing(open_store(None, tmp_path / "closed", timeout=30)) as own,
        serve_all(own, safeguards=Safeguards(auth=True)) as address,
    ):
        admin, teach = (Keys(own, "a").create_key([scope])[0] for scope in ("admin", "teach"))
        with Client(address, api_key=admin) as client:
            name = applied(client, {"s": {}}, {f"q{n}": ["s"] for n in range(6)})
        words = ("import", name, write(sessions([1, 2])), *USUAL[1:])
        cli = partial(run, *words, TUTELAGE_ADDRESS=address, TUTELAGE_API_KEY=teach)
        cli()
        assert "96 were there already" in cli("--dry-run").stdout
        assert "96 rows would repeat" in cli("--time-zone", "Asia/Tokyo", status=1).stderr


def test_zones_with_opposite_summers_are_found_out(cli, write):
    words = (course()["id"], write(sessions(range(0, 360, 30), learners=2)), *USUAL, "--time-zone")
    cli(*words, "Europe/London")
    cli(*words, "Australia/Sydney", status=1)


def test_a_day_whose_date_mirrors_an_earlier_one_is_imported(cli, write):
    name, rng = course()["id"], random.Random(0)
    for month, day in ((2, 3), (3, 2)):
        date = START.replace(month=month, day=day)
        rows = [(who, 0, rng.choice((0, 10)), date) for who in range(8) for _ in range(10)]
        cli(name, write(rows, DATES), *USUAL)
    cli(name, write([(*row[:3], date.replace(day=5)) for row in rows], DATES), *USUAL)
    cli(
        name,
        write([(*row[:3], date.replace(month=5, day=3)) for row in rows], DATES),
        *USUAL,
        status=1,
    )
