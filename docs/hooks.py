"""Fills the command reference from the commands' own help."""

import subprocess
import sys

from selftaught.cli import app


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri != "commands.md":
        return markdown
    for command in app.registered_commands:
        text = subprocess.check_output([sys.executable, "-m", "selftaught", command.name, "--help"], text=True)
        markdown += f"\n## {command.name}\n\n```text\n{text}```\n"
    return markdown
