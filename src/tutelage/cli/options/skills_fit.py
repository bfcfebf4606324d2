"""The options that say which skills model to fit, which `fit` and `cross-validate` share."""

from typing import Annotated, Any, Literal

from tutelage.cli.options.common import Seed, pairs, setting
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote

SKILLS_MODELS = "bkt-shared, bkt, bkt-f, bkt-i, bkt-s, bkt-fis, bkt-plus, dkt, or auto"

_FORM = "[SKILL.]PARAMETER=LEAST:MOST"


class SkillsFitOptions:
    def __init__(
        self,
        model: Annotated[
            str, setting("--model", f"The model to fit: {SKILLS_MODELS} to pick the best.")
        ] = "bkt",
        guess_slip_by: Annotated[
            Literal["skill", "item"],
            setting("--guess-slip-by", "Fit one guess and slip for each skill, or for each item."),
        ] = "skill",
        learn_by: Annotated[
            Literal["skill", "item", "resource"],
            setting("--learn-by", "Fit one learning rate for each skill, item or resource."),
        ] = "skill",
        time_forgetting: Annotated[
            bool | None,
            setting(
                "--time-forgetting/--no-time-forgetting",
                "Let mastery decay as time passes. By default, only --model auto tries it.",
            ),
        ] = None,
        bound: Annotated[
            list[str] | None,
            setting(
                "--bound",
                "Limit a parameter, as in guess=0:0.3, or fix it, as in slip=0.1. Repeatable.",
                metavar=_FORM,
            ),
        ] = None,
        candidate: Annotated[
            list[str] | None, setting("--candidate", "A model for --model auto to try. Repeatable.")
        ] = None,
        seed: Seed = 0,
        threads: Annotated[
            int | None,
            setting(
                "--threads",
                "How many threads to fit on. Default: one for each core, up to 4.",
                min=1,
            ),
        ] = None,
    ) -> None:
        from tutelage.offline.skills.batch import Plan

        if candidate and model != "auto":
            raise InvalidArgument("--candidate goes with --model auto")
        settings: dict[str, Any] = {
            "guess_slip_by": guess_slip_by,
            "learn_by": learn_by,
            "time_forgetting": time_forgetting,
            **({"candidates": candidate} if candidate else {}),
        }
        for key, text in pairs("--bound", _FORM, bound).items():
            skill, _, name = key.rpartition(".")
            within = settings.setdefault("skill_bounds", {}) if skill else settings
            within.setdefault(skill or "bounds", {})[name] = _range(text)
        self.plan: Plan = Plan(model, seed, settings, threads)


def _range(text: str) -> float | list[float]:
    try:
        return [float(end) for end in text.split(":")] if ":" in text else float(text)
    except ValueError:
        raise InvalidArgument(f"--bound takes a number, or LEAST:MOST, not {quote(text)}") from None
