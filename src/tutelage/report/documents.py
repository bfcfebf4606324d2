"""The data that the page's scripts read, whether it is saved in the file or sent by a server.

A document is gzipped. It holds a line of JSON, which may be followed by bytes. Topics are named
only in the outline, and go by their index elsewhere.
"""

import gzip
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec
import numpy as np
from google.protobuf.json_format import MessageToDict

from tutelage.core.events import UNTIMED
from tutelage.core.metrics import score
from tutelage.registry import Engine
from tutelage.report import checks
from tutelage.report.answers import AnswerTable, grouped
from tutelage.report.curves import EVERY_TOPIC
from tutelage.report.standings import LearnerRow
from tutelage.report.survey import Survey
from tutelage.rpc.messages.mirror import to_message
from tutelage.v1.catalogue_pb2 import Release


def packed(facts: object, rest: bytes = b"") -> bytes:
    return gzip.compress(msgspec.json.encode(facts) + b"\n" + rest, compresslevel=6, mtime=0)


def outline(engine: Engine, title: str, warnings: Sequence[str] = ()) -> bytes:
    """The course and its model, which says nothing of any learner."""
    reporter, course, model = engine.kind.reporter, engine.course, engine.bundle.model
    own, topics = reporter.outline(engine.model), engine.model.topics
    index = {topic: n for n, topic in enumerate(topics)}
    notes = reporter.topic_warnings(course, model)
    return packed(
        {
            "release": engine.release_id,
            "title": title,
            "layout": reporter.layout,
            "words": reporter.words,
            "topics": topics,
            "titles": [own.titles.get(topic, topic) for topic in topics],
            "requires": [[index[name] for name in own.requires.get(t, ())] for t in topics],
            "rules": list(own.rules.items()),
            "choices": own.choices,
            "model": model.name,
            "parameters": reporter.parameter_table(course, model)._asdict(),
            "warnings": [*reporter.warnings(course, model), *warnings],
            "topicWarnings": [notes.get(topic, ()) for topic in topics],
        }
    )


def saved(survey: Survey) -> Iterator[tuple[str, bytes]]:
    """Every document of a saved page, with its name."""
    engine = survey.engine
    yield "outline", outline(engine, survey.title, survey.warnings)
    yield "standings", standings(engine, survey.rows, survey.time, bool(survey.experiment))
    yield "analysis", analysis(survey)
    releases = (to_message(release, Release) for release in survey.releases)
    yield "releases", packed({"releases": list(map(MessageToDict, releases))})  # as ListReleases
    for number, block in enumerate(survey.histories.blocks() if survey.histories else ()):
        yield f"histories-{number}", block


def one_learner(survey: Survey) -> bytes:
    """The `standings` of a survey of one learner, which also hold their history."""
    assert survey.histories
    history = msgspec.Raw(survey.histories.latest)
    return standings(survey.engine, survey.rows, survey.time, False, history=history)


def standings(
    live: Engine, rows: Sequence[LearnerRow], time: datetime, experiment: bool, **more: object
) -> bytes:
    """Some learners, followed by their started topics as three columns: topic, level and state.

    Topics are stored as the gaps between their indices, which compress better.
    """
    gaps = (np.diff(row.topics, prepend=0).astype("<u2") for row in rows)
    columns = (gaps, (row.levels for row in rows), (row.states for row in rows))
    facts = {
        "release": live.release_id,
        "time": None if time == UNTIMED else int(time.timestamp()),
        "experiment": experiment,
        "learners": [row.id for row in rows],
        "classes": [row.class_ids or [""] for row in rows],
        "started": [len(row.topics) for row in rows],
        "troubles": [row.troubles for row in rows],
    }
    return packed(facts | more, b"".join(part.tobytes() for column in columns for part in column))


def analysis(survey: Survey) -> bytes:
    """What the answers say of the questions and of the model. It names no learner.

    The curves and scores are for all topics together, and then for each.
    """
    engine, answers, items = survey.engine, survey.answers.table(), survey.items()
    payloads, topics = engine.kind.reporter.outline(engine.model).payloads, engine.model.topics
    gaps = checks.prediction_gaps(survey)
    return packed(
        {
            "release": engine.release_id,
            "answers": len(answers),
            "curves": [survey.curves.rows(topic) for topic in (EVERY_TOPIC, *topics)],
            "scores": _scores(answers, len(topics)),
            "items": items,
            "payloads": [payloads.get(item.id, "") for item in items],
            "judged": engine.kind.reporter.judges_items,
            "warnings": checks.of_predictions(gaps),
            "gaps": [gaps.get(topic) for topic in topics],
        }
    )


def _scores(answers: AnswerTable, topics: int) -> list[Any]:
    rows, topic = answers.by_topic()
    predicted, right = (
        [column, *grouped(topic, column[rows], topics)]
        for column in (answers.predicted, answers.right)
    )
    return [score(p, r) if len(r) else None for p, r in zip(predicted, right, strict=True)]
