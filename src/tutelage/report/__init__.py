"""The HTML report: `sources` fill a `Survey` by replaying logs, and `page` writes it out."""
