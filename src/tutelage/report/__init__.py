"""The class report, which is one HTML file.

`sources` replays learners' logs into a `Survey`, and `page` renders it. Whatever differs between
kinds of course comes from the kind's `Reporter`.
"""
