"""Self-contained HTML pages."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

PAGES = Environment(loader=PackageLoader("selftaught.report"), autoescape=True, undefined=StrictUndefined)


def page_mark(template: str) -> bytes:
    return f'content="selftaught {template}"'.encode()


def write_page(template: str, path: Path, **content: Any) -> None:
    path.write_text(render(template, **content), "utf-8", "backslashreplace")  # a folder's name may be any bytes


def render(template: str, **content: Any) -> str:
    return PAGES.get_template(f"{template}.html").render(content, template=template)
