import re
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from selftaught.data.export.safe_names import file_names, folder_names
from selftaught.data.files.cells import FORMULA

AWKWARD = ["..", ".", "a/b", "a\\b", "a_b", "A", "a", "a (2)", "CON", "nul.txt", "COM1 .x", "a.", "a ", "é", "e\u0301"]
AWKWARD += ["=1", "-1", "__a", ".git", "unlabeled", "Metadata.csv", "猫" * 200, "猫" * 201, "a\0", "C:", "\xa0a"]
NAMES = st.lists(st.sampled_from(AWKWARD) | st.text(min_size=1), unique=True)


def assert_safe_and_distinct(names):
    assert len({unicodedata.normalize("NFD", name).lower() for name in names}) == len(names)
    for name in names:
        assert 0 < len(name.encode()) <= 200 and not FORMULA.match(name)
        assert not re.search(r'[<>:"/\\|?*\0-\x1f]|^\.|^__|[. ]$', name)
        assert name.split(".")[0].strip().upper() not in ("CON", "NUL", "COM1")
        assert name.lower() not in ("unlabeled", "metadata.csv")


@given(NAMES)
def test_any_classes_make_safe_and_distinct_folders(classes):
    assert_safe_and_distinct([folder_names(classes)[name] for name in classes])


@given(NAMES, st.sampled_from([".jpg", "", "." + "x" * 300]))
def test_any_paths_make_safe_and_distinct_files(stems, ending):
    assert_safe_and_distinct(file_names([f"{folder}{stem}{ending}" for stem in stems for folder in ("", "a/")]))


def test_safe_names_are_kept():
    assert folder_names(["a/b", "a_b", "Café au lait"]) == {
        "a/b": "a_b (2)",
        "a_b": "a_b",
        "Café au lait": "Café au lait",
    }
    assert file_names(["jan/1.jpg", "feb/1.JPG", "feb/2.jpg"]) == ["jan_1.jpg", "feb_1.JPG", "2.jpg"]
