"""The text of a document, by its format's usual library."""

import io
import json
import subprocess
import sys
import zipfile
from contextlib import ExitStack, suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from functools import cache
from itertools import count
from typing import Any

from selftaught.base.limits import MAX_FILE_BYTES, MIB, beyond
from selftaught.data.files.encodings import Undecodable, decode_text
from selftaught.data.files.folders import Files, Unreadable, ending_of
from selftaught.data.files.workbooks import LOCKED_START
from selftaught.data.texts import pdf_program

MAX_BYTES = {".txt": MAX_FILE_BYTES, ".pdf": 256 * MIB, ".docx": 256 * MIB, ".eml": 256 * MIB}
MAX_BYTES |= dict.fromkeys([".md", ".markdown", ".html", ".htm"], 32 * MIB)
MAX_WORD_XML, MAX_MAIL_PARSED, MAX_HEADER = 32 * MIB, 2 * MIB, 2000
MAX_MAIL_PARTS, MAX_TAGS = 500, 10**6
MAX_CHARACTERS = 100_000  # that are kept of a document; the views read fewer
UNSEEN = ("script", "style", "template", "noscript", "nav", "svg")
BLOCKS = "title p div br li tr td th dt dd h1 h2 h3 h4 h5 h6 pre blockquote section article header footer"


class Documents(ExitStack):
    """Reads some files, one at a time."""

    def __init__(self, files: Files, encoding: str | None) -> None:
        super().__init__()
        self.files, self.encoding = files, encoding
        self._pdf_reader: Any = None

    def read(self, name: str) -> tuple[str, bytes | None]:
        """Its text; and its bytes, if another version of the library might find another text in them."""
        ending, size = ending_of(name), self.files.size_of(name)
        if size > MAX_BYTES[ending]:
            raise Unreadable(f"it takes {beyond(size, MAX_BYTES[ending])}")
        content = self.files.read(name)
        try:
            if ending == ".txt":
                return self._decoded(content).strip(), None
            text = self._text(ending, content)[:MAX_CHARACTERS].encode(errors="replace").decode()
        except (Unreadable, MemoryError, ImportError):
            raise
        except Exception as error:  # the parsers raise errors of any type
            raise Unreadable(f"it is damaged: {str(error)[:80] or type(error).__name__}") from None
        lines = (" ".join(line.split()) for line in text.split("\n"))
        return "\n".join(filter(None, lines)), content if ending == ".pdf" else None

    def _text(self, ending: str, content: bytes) -> str:
        if ending in (".md", ".markdown"):
            from markdown_it import MarkdownIt

            return _page_text(MarkdownIt().enable("table").render(self._decoded(content)[:MAX_CHARACTERS]))
        if ending in (".html", ".htm"):
            return _page_text(self._decoded(content))
        return {".pdf": self._pdf_text, ".docx": _word_text, ".eml": _mail_text}[ending](content)

    def _decoded(self, content: bytes) -> str:
        try:
            text = decode_text(content, legacy=self.encoding)
        except Undecodable as reason:
            raise Unreadable(f"{reason}; save it as UTF-8, or give --encoding") from None
        if "\0" in text:
            raise Unreadable("it is not text")
        return text

    def _pdf_text(self, content: bytes) -> str:
        if self._pdf_reader is None:
            command = [sys.executable, "-P", pdf_program.__file__, str(MAX_CHARACTERS)]
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._pdf_reader = subprocess.Popen(command, **pipes)
            self.callback(_stop, self._pdf_reader)
        with suppress(OSError):
            self._pdf_reader.stdin.writelines([b"%d\n" % len(content), content])
            self._pdf_reader.stdin.flush()
        if not (answer := self._pdf_reader.stdout.readline()):
            self._pdf_reader = None
            self.close()
            raise Unreadable(f"it is damaged, or takes over {pdf_program.MAX_SECONDS} seconds or 2 GiB to read")
        text, reason = json.loads(answer)
        if reason:
            raise Unreadable(reason)
        return text


def _stop(process: Any) -> None:
    process.kill()
    process.communicate()


def _page_text(markup: str) -> str:
    from lxml import etree

    if markup.count("<") > MAX_TAGS:
        raise Unreadable(f"it has over {MAX_TAGS:,} tags")
    page = etree.fromstring(markup.encode(), etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True))
    if page is None:
        return ""
    etree.strip_elements(page, *UNSEEN, with_tail=False)
    parts, n_characters, blocks = [], 0, set(BLOCKS.split())
    for event, element in etree.iterwalk(page, ("start", "end")):
        text = (element.text if event == "start" else element.tail) or ""
        parts += ["\n" * (element.tag in blocks), text.replace("\n", " ")]
        if (n_characters := n_characters + len(text.strip())) > MAX_CHARACTERS:
            break
    return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(parts).split("\n"))))


def _word_text(content: bytes) -> str:
    """Of its paragraphs wherever they stand, as in tables, and with tracked changes taken as made."""
    from docx import Document
    from docx.oxml.ns import qn

    if content.startswith(LOCKED_START):
        raise Unreadable("it is locked with a password, or is an old .doc")
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    markup = sum(member.file_size for member in members if "/media/" not in member.filename)
    for size, limit in (markup, MAX_WORD_XML), (sum(member.file_size for member in members), MAX_BYTES[".docx"]):
        if size > limit:
            raise Unreadable(f"unzipped it takes {beyond(size, limit)}")
    gaps, body = {qn("w:p"): "\n", qn("w:br"): "\n", qn("w:tab"): " "}, Document(io.BytesIO(content)).element.body
    text = "".join(gaps.get(element.tag) or element.text or "" for element in body.iter(qn("w:t"), *gaps))
    if not text.strip() and len(list(body.iter(qn("w:drawing")))):
        raise Unreadable("it has no text; a scan needs OCR first")
    return text


def _mail_text(content: bytes) -> str:
    """Its subject and body. Attachments follow those, and are not read."""
    n_parts = count(1)

    def new_part(policy: Any) -> EmailMessage:
        if next(n_parts) > MAX_MAIL_PARTS:
            raise Unreadable(f"it has over {MAX_MAIL_PARTS:,} parts")
        return EmailMessage(policy)

    parse = cache(lambda name, text: policy.default.header_factory(name, text[:MAX_HEADER]))  # which is slow
    rules = policy.default.clone(header_factory=parse, message_factory=new_part)
    mail = message_from_bytes(content[:MAX_MAIL_PARSED].removeprefix(b"\xef\xbb\xbf"), policy=rules)
    if not mail.keys():
        raise Unreadable("it is damaged, or is no mail")
    if mail.get_content_subtype() in ("encrypted", "pkcs7-mime", "x-pkcs7-mime"):
        raise Unreadable("it is encrypted")
    text = ""
    for body in filter(None, map(mail.get_body, [("plain",), ("html",)])):
        stored: Any = body.get_payload(decode=True)
        try:
            text = decode_text(stored, body.get_content_charset())
        except (Undecodable, LookupError):  # mails often misname their encoding
            text = _guessed(stored)
        if (text := _page_text(text) if body.get_content_subtype() == "html" else text).strip():
            break
    return f"{mail['subject'] or ''}\n{text}"


def _guessed(stored: bytes) -> str:
    try:
        return decode_text(stored)
    except Undecodable:  # its sender cannot be asked to save it again
        return stored.decode(errors="replace")
