"""Trains the weights that policy-gradient ships with. They belong in vocabulary/parameters.py."""

from benchmarks.courses import engine_for
from benchmarks.vocabulary_teaching import task_of
from benchmarks.vocabulary_worlds import reference_world
from tutelage.core.randomness import RandomStream
from tutelage.vocabulary.fitting.training import train_controller
from tutelage.vocabulary.parameters import UNTRAINED

if __name__ == "__main__":
    settings = [task_of(engine_for(reference_world(seed))) for seed in range(5)]
    start = settings[0].parameters.with_setting("policy-gradient", UNTRAINED)
    settings[0] = settings[0]._replace(parameters=start)
    print(f"WEIGHTS = {train_controller(settings, 160, RandomStream('shipped', 0))}")
