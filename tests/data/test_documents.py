import mailbox
import shutil
from email.message import EmailMessage
from pathlib import Path

import pytest
from docx import Document
from PIL import Image

from selftaught import read_data
from selftaught.data.texts import documents

pytestmark = pytest.mark.filterwarnings("ignore:Texts that cannot be read")
LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<33><33>]"


@pytest.fixture(autouse=True)
def pile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pile").mkdir()


def pdf(text, trailer=""):
    drawing = f"BT /F 12 Tf 9 9 Td ({text}) Tj ET"
    page = (
        "/MediaBox[0 0 300 99]/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    )
    parts = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R{page}>>",
        f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{part}\nendobj\n" for number, part in enumerate(parts, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def mail(subject, body, **options):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content(body, **options)
    message.add_attachment(b"not this", maintype="application", subtype="pdf")
    return message


def put(**files):
    for name, content in files.items():
        Path("pile", name.replace("_", ".")).write_bytes(content)


def test_each_format_gives_what_a_reader_sees():
    word = Document()
    word.add_paragraph("Dear ").add_run("café")
    word.add_table(1, 1).cell(0, 0).text = "in a table"
    word.save("pile/a.docx")
    put(
        b_eml=bytes(mail("Счёт", "<p>Добрый <b>день</b></p>", subtype="html", charset="cp1251")),
        c_html=b"<title>T</title><style>p{}</style><p>caf\xe9 &amp;\n<i>t</i>ea</p><p>two<script>no()</script></p>",
        d_md=b"# Head\n\nA [link](http://x.invalid) and *more*.",
        e_pdf=pdf("Invoice for rent"),
    )
    assert read_data("pile").samples.tolist() == [
        "Dear café\nin a table",
        "Счёт" + "\n" + "Добрый день",
        "T\ncafé & tea\ntwo",
        "Head\nA link and more.",
        "Invoice for rent",
    ]
    assert read_data("pile/e.pdf").ids == ["e.pdf"]


def test_what_cannot_be_read_is_named_with_the_reason_and_the_rest_goes_on(monkeypatch):
    monkeypatch.setitem(documents.MAX_BYTES, ".md", 10)
    Image.new("L", (9, 9)).save("pile/scan.pdf")
    put(locked_pdf=pdf("x", LOCK), cut_pdf=pdf("x")[:30], cut_docx=b"PK\3\4", locked_docx=b"\xd0\xcf\x11\xe0")
    put(long_md=b"x" * 11, no_eml=b"\x01\x02", no_mbox=b"words", z_pdf=pdf("fine"), **{"~$a_docx": b"Word's lock"})
    data = read_data("pile")
    reasons = {"scan.pdf": "OCR", "locked.pdf": "password", "locked.docx": "password", "long.md": "limit"}
    reasons |= dict.fromkeys(["cut.pdf", "cut.docx", "no.eml", "no.mbox#0.eml"], "damaged")
    assert data.samples.tolist() == ["fine"] and data.unreadable.keys() == reasons.keys()
    assert all(reason in data.unreadable[name] for name, reason in reasons.items())


def test_a_pdf_that_ends_its_reader_costs_only_itself(monkeypatch):
    source = Path(documents.pdf_program.__file__).read_text()
    Path("crashing.py").write_text(
        source.replace("    import pypdfium2\n", "    import pypdfium2\n    assert b'boom' not in content\n")
    )
    monkeypatch.setattr(documents.pdf_program, "__file__", "crashing.py")
    put(a_pdf=pdf("one"), b_pdf=pdf("boom"), c_pdf=pdf("two"))
    data = read_data("pile")
    assert (data.samples.tolist(), list(data.unreadable)) == (["one", "two"], ["b.pdf"])


def test_a_mailbox_alone_in_a_folder_or_in_a_zip():
    Path("pile/spam").mkdir()
    for name, bodies in {"inbox": ["From here on", "two"], "spam/old": ["three"]}.items():
        box = mailbox.mbox(f"pile/{name}.mbox")
        for body in bodies:
            box.add(mail("Hi", body))
        box.close()
    alone = read_data("pile/inbox.mbox")
    assert (alone.ids, alone.labels.tolist(), alone.samples[1]) == (["0", "1"], [None, None], "Hi\ntwo")
    for path in "pile", shutil.make_archive("pile", "zip", "pile"):
        data = read_data(path)
        assert data.ids == ["inbox.mbox#0.eml", "inbox.mbox#1.eml", "spam/old.mbox#0.eml"]
        assert (data.labels.tolist(), data.samples[2]) == ([None, None, "spam"], "Hi\nthree")


def test_the_commoner_kind_of_file_is_the_pile_and_captions_do_not_count():
    Path("pile/#recycle").mkdir()
    put(a_txt=b"a cat", b_txt=b"a dog", classes_txt=b"cat dog")
    for name in "a", "#recycle/x":
        Image.new("L", (4, 4)).save(f"pile/{name}.png")
    assert read_data("pile").ids == ["a.txt", "b.txt", "classes.txt"]
    Image.new("L", (4, 4)).save("pile/b.png")
    assert read_data("pile").ids == ["a.png", "b.png"]
