"""Carrying a belief over an edit of a skills course, as `core.fingerprints` describes.

Every setting and field counts unless it is listed here as one that no update reads. So a field that
is added later costs a replay when it changes, and never leaves a belief stale.
"""

from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from tutelage.core.courses import Section
from tutelage.core.fingerprints import Changed, Fingerprints, Moves, Renumbering, fingerprint
from tutelage.core.progress import Progress
from tutelage.core.releases import Bundle
from tutelage.skills.chains import Memory
from tutelage.skills.course import Item, Skill
from tutelage.skills.models import done_times, encoding, records, sessions
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.models.overrides import Overrides
from tutelage.skills.models.whole_learner import ESTIMATE_BYTES
from tutelage.skills.placement import evidence
from tutelage.skills.predictors.bkt_plus import BktPlus
from tutelage.skills.predictors.extended_bkt import ExtendedBkt
from tutelage.skills.q_matrix import skill_difficulties

# What no update reads, or what counts only through the entries' own fingerprints.
_OF_COURSE = {"title", "refit", "fitting", "teacher", "threshold", "skills", "items"}
_OF_TEACHER = {"name", "recycle", "success_rate", "session_seconds", "instruct", "retention"}
_OF_PARAMETERS = {"pooled", "skills", "details", "candidates"}
_OF_SKILL = {"title", "retired", "requires", "generated"}
_OF_ITEM = {"payload", "retired"}


def fingerprints(bundle: Bundle, model: SkillsModel) -> Fingerprints:
    """The lists are `skills`, the Q-matrix's `items`, and the keys of the predictor's `memory`."""
    course, settings, parameters = model.course, model.settings, bundle.model.parameters
    skills = _of_skills(model, parameters.get("details", {}))
    shared: list[object] = [
        course.model_dump(exclude=_OF_COURSE),
        settings.model_dump(exclude=_OF_TEACHER),
        {key: value for key, value in parameters.items() if key not in _OF_PARAMETERS},
        (settings.stop_rule, settings.assumed_decay, model.forgets, model.fitted),
    ]
    if model.places:  # every answer bears on every skill, by the course's order and graph
        shared += [skills, [(skill.requires, skill.retired) for skill in course.skills]]
    memory = skills
    if isinstance(model.predictor, ExtendedBkt):
        memory = list(map(fingerprint, model.predictor.own_skills()))
    lists = {"skills": skills, "items": _of_items(model, skills), "memory": memory}
    return Fingerprints(fingerprint(shared), {key: b"".join(each) for key, each in lists.items()})


def _of_skills(model: SkillsModel, details: dict[str, Any]) -> list[bytes]:
    course, fields = model.course, _reader(Skill, _OF_SKILL)
    stated = skill_difficulties(course)
    return [
        fingerprint((fields(s), own, details.get(s.id), course.threshold_of(s), stated.get(s.id)))
        for s, own in zip(course.skills, model.parameters, strict=True)
    ]


def _of_items(model: SkillsModel, skills: Sequence[bytes]) -> list[bytes]:
    fields = _reader(Item, _OF_ITEM)
    return [
        fingerprint((fields(item), [skills[skill] for skill in own]))
        for item, own in zip(model.items, model.item_skills, strict=True)
    ]


def _reader(section: type[Section], unread: Collection[str]) -> Callable[[Section], object]:
    return attrgetter(*(name for name in section.model_fields if name not in unread))


def carry(
    model: SkillsModel, moves: Renumbering, data: bytes, progress: Progress
) -> tuple[bytes, Progress]:
    """An earlier release's encoded belief and progress as `model` numbers them, or `Changed`."""
    belief, skills, items = encoding.BELIEFS.decode(data), moves["skills"], moves["items"]
    # A reset leaves no record of what came before it, which still shaped the learner's ability.
    if belief.overridden and not all(each.kept.all() for each in moves.values()):
        raise Changed
    seen = items.many(progress.seen).astype(progress.seen.dtype).tobytes()
    step = belief.problem_step
    carried = replace(
        belief,
        statuses=_statuses(model, belief, skills),
        clocks=_by_new_keys(belief.clocks, skills),
        memory=_by_new_keys(belief.memory, moves["memory"]),
        estimates=records.renumbered(belief.estimates, ESTIMATE_BYTES, skills),
        overrides=_overrides(belief.overrides, skills),
        done=records.renumbered(belief.done, done_times.RECORD.size, items),
        problem_step=None if step is None else items.one(step),
    )
    sessions.renumber(carried.clocks, items)
    if isinstance(model.predictor, BktPlus):
        model.predictor.renumber(carried.memory, items)
    if carried.placement:  # whose skills have not moved, as they are in the shared fingerprint
        answers = evidence.read(carried.placement.evidence).copy()
        answers["item"] = items.many(answers["item"])
        carried.placement.evidence = answers.tobytes()
    return encoding.encode(carried, model.initial_statuses), replace(progress, packed_seen=seen)


def _statuses(model: SkillsModel, belief: Belief, skills: Moves) -> bytearray:
    """A changed skill starts afresh if it has no answers. Instruction is among the items seen."""
    stored = encoding.stored_statuses(belief.statuses, len(skills.kept))
    answered = Belief(bytearray(stored["status"].tobytes())).columns()["answers"] > 0
    kept = stored[answered | skills.kept[stored["skill"]]]
    kept["skill"] = skills.many(kept["skill"])
    return encoding.laid_over(model.initial_statuses, kept)


def _by_new_keys(memory: Memory, moves: Moves) -> Memory:
    return {moves.one(key): row for key, row in memory.items()}


def _overrides(overrides: Overrides, skills: Moves) -> Overrides:
    return Overrides(
        tuple(sorted(map(skills.one, overrides.marked))),
        {skills.one(skill): answers for skill, answers in overrides.reopened.items()},
        tuple(sorted(map(skills.one, overrides.seeded))),
    )
