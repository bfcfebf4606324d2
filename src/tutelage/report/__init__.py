"""The class report: one page, which is saved as a file or served live.

A `Survey` replays learners' logs, `documents` packs what it found, and the scripts in `assets` draw
that. `sources` fills a survey for a saved page, and the learner-state service does so for a live
one. Whatever differs between kinds of course comes from the kind's `Reporter`.
"""
