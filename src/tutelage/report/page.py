"""A survey as one HTML file that loads nothing.

Users' text reaches the page in two ways only: through the template, which escapes it, and in the
packed data, which is base64 and which the script puts into text nodes.
"""

import base64
import gzip
import re
from hashlib import sha256
from importlib.resources import files

import jinja2
import msgspec
import numpy as np
from markupsafe import Markup

from tutelage.core.events import UNTIMED
from tutelage.report import checks
from tutelage.report.curves import EVERY_TOPIC
from tutelage.report.survey import Survey

_SCRIPTS = ("dom.js", "data.js", "charts.js", "views.js", "main.js")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render(survey: Survey) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = _asset("page.css"), "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    reporter, scores = survey.engine.kind.reporter, survey.scores()
    header, parameters = reporter.parameter_table(survey.engine.course, survey.engine.bundle.model)
    topics = survey.engine.model.topics
    facts = {
        "layout": reporter.layout,
        "words": reporter.words,
        "topics": _visible(topics),
        "learners": [_visible(row.id) for row in survey.rows],
        "classes": [_visible(row.class_id) for row in survey.rows],
        "started": [len(row.topics) for row in survey.rows],
        "curves": [survey.curves.rows(topic) for topic in (EVERY_TOPIC, *topics)],
        "calibration": scores.calibration if scores else [],
        "parameters": {"header": header, "rows": _visible(parameters)},
    }
    return environment.from_string(_asset("page.html")).render(
        survey=survey,
        layout=reporter.layout,
        words=reporter.words,
        time=None if survey.time == UNTIMED else survey.time,
        scores=scores,
        warnings=checks.warnings(survey),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        facts=_packed(msgspec.json.encode(facts)),
        cells=_packed(_cells(survey)),
    )


def _visible(value: object) -> object:
    """Escape control characters, which a browser would hide or use to reverse the text."""
    if isinstance(value, list | tuple):
        return list(map(_visible, value))
    if isinstance(value, str) and not isinstance(value, Markup):
        return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], value)
    return value


def _cells(survey: Survey) -> bytes:
    """Pack every learner's started topics as three columns: topic, level and state.

    Topics are stored as the gaps between their indices, which compress better.
    """
    gaps = (np.diff(row.topics, prepend=0).astype("<u2") for row in survey.rows)
    columns = (gaps, (row.levels for row in survey.rows), (row.states for row in survey.rows))
    return b"".join(part.tobytes() for column in columns for part in column)


def _packed(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, compresslevel=6, mtime=0)).decode()


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(sha256(text.encode()).digest()).decode()}'"


def _asset(name: str) -> str:
    return files("tutelage.report").joinpath("assets", name).read_text(encoding="utf-8")
