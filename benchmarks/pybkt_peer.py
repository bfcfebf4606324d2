"""Run in pyBKT's own environment: fits TRAIN, and prints its CPU seconds and log loss on TEST."""

import sys
import time

import numpy as np
import pandas as pd
from pyBKT.fit import E_step
from pyBKT.models import Model

assert E_step.__file__.endswith(".so"), "this is not pyBKT's C++ build"
train, test = (pd.read_csv(path) for path in sys.argv[1:3])
model = Model(seed=0, num_fits=5, parallel=False)
start = time.process_time()
model.fit(data=train, forgets=sys.argv[3] == "bkt-f")
seconds = time.process_time() - start
found = model.predict(data=test)
chances = np.where(found["correct"], found["correct_predictions"], 1 - found["correct_predictions"])
print(seconds, -np.log(np.nan_to_num(chances, nan=0.5).clip(1e-6)).mean())
