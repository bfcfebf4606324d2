"""Runs the benchmarks that are named, or all of them."""

import sys
import warnings
from importlib import import_module

BENCHMARKS = (
    "skills_accuracy",
    "mastery",
    "placement",
    "skills_speed",
    "skills_scale",
    "files",
    "skills_teaching",
    "exact_teaching",
    "serving",
    "scaling",
    "refits",
    "gateway",
    "teacher_speed",
    "concept_teaching",
    "concept_speed",
    "vocabulary_cards",
    "vocabulary_teaching",
    "vocabulary_speed",
    "experiments",
    "items",
    "report",
)

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"There is no benchmark {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
warnings.filterwarnings("ignore", "the model has no fit")  # a test set may have a skill of its own
for name in sys.argv[1:] or BENCHMARKS:
    import_module(f"benchmarks.{name}").main()
