"""A program that answers each PDF on its input with a line of JSON: its text, and why there is none.

A damaged file can crash the parser or keep it busy, so it gets a process of its own. It imports nothing of ours.
"""

import faulthandler
import json
import sys
from contextlib import closing, suppress

MAX_PAGES, MAX_SECONDS, MAX_MEMORY = 100, 20, 2**31


def read(content: bytes, n_characters: int) -> tuple[str, str]:
    import pypdfium2

    pages: list[str] = []
    try:
        with closing(pypdfium2.PdfDocument(content)) as document:
            while len(pages) < min(len(document), MAX_PAGES) and sum(map(len, pages)) < n_characters:
                with closing(document[len(pages)]) as page:
                    pages.append(page.get_textpage().get_text_range())
    except pypdfium2.PdfiumError as error:
        return "", "it is locked with a password" if "password" in str(error) else "it is damaged, or is no PDF"
    text = "\n".join(pages).replace("\r\n", "\n").replace("\ufffe", "")  # which marks a hyphen at a line's end
    return text, "" if text.strip() else "it has no text; a scan needs OCR first"


def serve(n_characters: int) -> None:
    with suppress(ImportError, ValueError, OSError):  # only some systems have such a limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    while size := sys.stdin.buffer.readline():
        content = sys.stdin.buffer.read(int(size))
        faulthandler.dump_traceback_later(MAX_SECONDS, exit=True)
        print(json.dumps(read(content, n_characters)), flush=True)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
