"""Writes the command and RPC reference pages into the folder given. scripts/generate runs it."""

import sys
from pathlib import Path

from scripts.reference import commands, rpcs

NOTICE = "<!-- Written by `make generate`. To change this page, edit {}. -->"

for name, blocks, source in (
    ("commands.md", commands.page(), "the help texts in src/tutelage/cli"),
    ("rpcs.md", rpcs.page(), "the comments in proto/"),
):
    text = "\n\n".join(block for block in (NOTICE.format(source), *blocks) if block)
    Path(sys.argv[1], name).write_text(text + "\n", encoding="utf-8")
