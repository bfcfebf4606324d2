"""Item analysis: which questions are at fault, judged from the answers alone.

The course's model plays no part in a verdict, since a fit that gives each item its own parameters
learns to expect a faulty item's answers. `expectations` says how each learner should have done from
their other answers, `explanations` weighs why an item departs from that, `other_skills` looks for a
skill that it follows better, and `statistics` puts these together.
"""
