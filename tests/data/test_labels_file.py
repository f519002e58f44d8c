import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selftaught.base.errors import InputError
from selftaught.data.labels.editing import LabelsFile, SavedMeanwhile
from selftaught.data.labels.reading import read_entries


def labels_in(path):
    return {entry.name: entry.label for entry in read_entries(path)[0]}


def test_rows_that_are_not_changed_stay_as_typed(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_bytes(b'Survey\r\nnote;File;Class\r\n"two\r\nlines";a.png;"cat"\r\n\r\nblurred;b.png;dog\r\n;c.png')
    file = LabelsFile(path)
    assert labels_in(path) == {"a.png": "cat", "b.png": "dog", "c.png": ""}
    file.set("c.png", "=1+1")
    file.set("d;.png", "owl")
    file.remove("b.png")
    file.save()
    assert path.read_bytes() == (
        b'Survey\r\nnote;File;Class\r\n"two\r\nlines";a.png;"cat"\r\n\r\n'
        b'blurred;b.png;\r\n;c.png;\'=1+1\r\n;"d;.png";owl\r\n'
    )


def test_a_row_that_says_nothing_else_goes_with_its_label(tmp_path):
    file = LabelsFile(tmp_path / "labels.csv")
    file.set("a", "cat")
    file.set("b", "dog")
    file.remove("a")
    file.save()
    assert file.path.read_text() == "id,label\nb,dog\n"


def test_an_edit_from_outside_is_never_overwritten(tmp_path):
    file = LabelsFile(tmp_path / "labels.csv")
    file.save()
    file.save()
    file.path.write_text("id,label\na,cat\n")
    with pytest.raises(SavedMeanwhile):
        file.save()
    assert labels_in(file.path) == {"a": "cat"}


def test_a_workbook_is_refused(tmp_path):
    with pytest.raises(InputError, match="ends in .csv"):
        LabelsFile(tmp_path / "labels.xlsx")


words = st.text("ab,;\"'=-é \n\r\t", min_size=1, max_size=6).filter(lambda text: text == text.strip())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(words, words, max_size=4), st.dictionaries(words, words, max_size=4))
def test_what_is_set_is_read_back(tmp_path_factory, first, second):
    path = tmp_path_factory.mktemp("labels") / "labels.csv"
    for labels in first, second:
        file = LabelsFile(path)
        for name, label in labels.items():
            file.set(name, label)
        file.save()
    assert labels_in(path) == first | second


def test_a_file_in_a_windows_code_page_keeps_its_bytes_until_a_label_needs_unicode(tmp_path):
    path, own = tmp_path / "labels.csv", "id;label;note\r\n1;cat;пушистый\r\n".encode("cp1251")
    path.write_bytes(own)
    file = LabelsFile(path)
    file.set("2", "dog")
    file.save()
    assert path.read_bytes() == own + b"2;dog;\r\n"
    file.set("2", "犬")
    with pytest.warns(UserWarning, match="becomes UTF-8"):
        file.save()
    assert (tmp_path / "labels.kept.csv").read_bytes() == own + b"2;dog;\r\n"
    assert labels_in(path) == {"1": "cat", "2": "犬"}
