"""Fills the command reference from the commands' own help."""

import os
import subprocess
import sys

from selftaught.cli import app

PLAIN = {"PYTHONIOENCODING": "ascii", "TERMINAL_WIDTH": "88", "_TYPER_FORCE_DISABLE_TERMINAL": "1"}


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri != "commands.md":
        return markdown
    for command in app.registered_commands:
        call = [sys.executable, "-m", "selftaught", command.name, "--help"]
        text = subprocess.check_output(call, encoding="ascii", env=os.environ | PLAIN)
        markdown += f"\n## {command.name}\n\n```text\n{text}```\n"
    return markdown
