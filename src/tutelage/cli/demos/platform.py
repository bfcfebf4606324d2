"""The demo's stand-in for a tutoring platform, which drives a course of any kind."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files

from tutelage.cli.courses.refits import describe, follow
from tutelage.cli.output import progress_bar, say
from tutelage.client import Client
from tutelage.core.actions import Action, Decision, Stop, Turn
from tutelage.core.errors import TutelageError
from tutelage.core.events import Event, Interaction
from tutelage.core.releases import RefitState
from tutelage.formats.courses.course_file import read_course
from tutelage.registry import Engine

_BATCH = 250


class Platform:
    """A sample course, applied to the server and taught through the client.

    With `unique_id`, the course gets a random id, so that it cannot replace one in a real store.
    """

    def __init__(self, client: Client, sample: str, unique_id: bool) -> None:
        text = files("tutelage").joinpath(f"samples/{sample}.yaml").read_text(encoding="utf-8")
        definition = read_course(text).model_dump(exclude_none=True)
        if unique_id:
            definition["id"] = f"demo-{sample}-{secrets.token_hex(4)}"
        definition["refit"]["scheduled"] = False
        client.apply_course(definition, actor="demo")
        self.client = client
        self.course: str = definition["id"]

    def live(self) -> Engine:
        release, bundle = self.client.get_release(self.course)
        return Engine(release.id, bundle)

    def tutor(
        self, name: str, respond: Callable[[Action], Interaction]
    ) -> Iterator[tuple[Action, Interaction | None]]:
        """Teach one learner. Yield each action with what was recorded for it, and last the stop."""
        decision = self.client.next_action(self.course, name)
        while not isinstance(action := decision.action, Stop):
            interaction = respond(action)
            decision = self.client.step(self.course, name, interaction, decision_id=decision.id)
            yield action, interaction
        yield action, None

    def teach(self, names: Iterable[str], respond: Callable[[str, Action], Interaction]) -> int:
        """Teach a class to the end, in batches, and return how many actions that took."""
        waiting, actions = [Turn(name) for name in names], 0
        size = len(waiting)
        with progress_bar("teaching") as bar:
            while waiting:
                turns, waiting = waiting[:_BATCH], waiting[_BATCH:]
                for turn, result in zip(
                    turns, self.client.step_batch(self.course, turns), strict=True
                ):
                    if not isinstance(result, Decision):
                        raise result
                    if not isinstance(result.action, Stop):
                        interaction = respond(turn.learner_id, result.action)
                        event = Event(result.id, interaction, decision_id=result.id)
                        waiting.append(Turn(turn.learner_id, event))
                        actions += 1
                bar(1 - len(waiting) / size)
        return actions

    def refit(self, seed: int, model: str = "") -> None:
        job = self.client.start_refit(self.course, model=model, seed=seed)
        job = follow(self.client, self.course, job, max_wait=600)
        say("Refitted through Celery.", *describe(job), "")
        if job.state is RefitState.FAILED:
            raise TutelageError("the demo's refit failed")
