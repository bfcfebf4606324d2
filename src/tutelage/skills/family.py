"""The skills models that can be fitted, each as a combination of parts, and their settings."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field

from tutelage.core.courses import Id, Section, Share
from tutelage.core.errors import FailedPrecondition
from tutelage.core.wording import quote


class Recipe(NamedTuple):
    """The parts that a model is made of. The first two shape its BKT, and the rest add a predictor.

    Attributes:
        shared: One set of parameters serves every skill.
        forgets: A known skill can be lost at each step.
        ability: Each learner has an ability, which shifts guess and slip.
        discovers: Items are regrouped into the skills that fit the log best.
        mlp: A small neural network refines BKT's prediction.
        recurrent: A recurrent network predicts instead of BKT.
    """

    shared: bool = False
    forgets: bool = False
    ability: bool = False
    discovers: bool = False
    mlp: bool = False
    recurrent: bool = False


MODELS: Mapping[str, Recipe] = {  # from the simplest, which `auto` prefers in a tie
    "bkt-shared": Recipe(shared=True),
    "bkt": Recipe(),
    "bkt-f": Recipe(forgets=True),
    "bkt-i": Recipe(ability=True),
    "bkt-s": Recipe(discovers=True),
    "bkt-fis": Recipe(forgets=True, ability=True, discovers=True),
    "bkt-plus": Recipe(forgets=True, mlp=True),
    "dkt": Recipe(forgets=True, recurrent=True),
}
AUTO = "auto"
NAMES = ("init", "learn", "guess", "slip", "forget")


def check_extra(name: str) -> None:
    """Refuse a model that this installation cannot train."""
    if MODELS[name].recurrent and not all(map(find_spec, ("jax", "optax"))):
        raise FailedPrecondition(
            f"training {name} needs JAX, from the extra `deep`: in Tutelage's folder, run "
            "pip install '.[deep]' wherever fits run. Serving and predicting need no extra"
        )


def _pair(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) != 2:
        raise ValueError("it must be one value, or the least and the most")
    return value if isinstance(value, list | tuple) else (value, value)


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("the least comes first")
    return pair


def _model(name: str) -> str:
    if name not in MODELS:
        raise ValueError(f"there is no model {quote(name)}; choose from {', '.join(MODELS)}")
    return name


_Ends = tuple[Share, Share]
_Range = Annotated[_Ends, BeforeValidator(_pair, _Ends | Share), AfterValidator(_ordered)]


class Bounds(Section):
    """For any parameter, the least and the most that a fit may give it, or its fixed value."""

    init: _Range | None = None
    learn: _Range | None = None
    guess: _Range | None = None
    slip: _Range | None = None
    forget: _Range | None = None


class FitSettings(Section):
    """The `fitting` section of a course file."""

    guess_slip_by: Literal["skill", "item"] = "skill"
    learn_by: Literal["skill", "item", "resource"] = "skill"
    time_forgetting: bool | None = None
    bounds: Bounds = Bounds()
    skill_bounds: dict[Id, Bounds] = Field(default_factory=dict)
    candidates: tuple[Annotated[str, AfterValidator(_model)], ...] = Field(
        default=("bkt", "bkt-f", "bkt-i", "bkt-plus"), min_length=1
    )

    @property
    def by_item(self) -> bool:
        """Whether any parameter can differ between a skill's items."""
        return (self.guess_slip_by, self.learn_by) != ("skill", "skill")

    @property
    def detailed(self) -> bool:
        """Whether a fit needs more than which answers were right."""
        return self.by_item or bool(self.time_forgetting)
