"""Dates as tables hold them."""

from datetime import datetime

import numpy as np

from selftaught.base.rows import Array
from selftaught.data.files.numbers import is_empty
from selftaught.data.files.sheet import Sheet, block_texts

ISO = "ISO"
DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y")
NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%b-%y")
TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
FORMS = (ISO, *(day + time for day in DAYS + NAMED_MONTHS for time in TIMES))
N_TRIED, MIN_SHARE = 5, 0.8


def fitting_forms(cells: list[str]) -> list[str]:
    """The forms that read the most of these filled cells, if any reads nearly all. More than one means doubt."""
    forms = [form for form in FORMS if any(_parse(cell, form) for cell in cells[:N_TRIED])]
    counts = [sum(_parse(cell, form) is not None for cell in cells) for form in forms]
    return [form for form, count in zip(forms, counts) if count == max(counts) >= MIN_SHARE * len(cells)]


def read_dates(sheet: Sheet, name: str, form: str) -> Array:
    """A column as `datetime64`, with NaT for an empty cell. ISO dates are always understood."""
    dates, start = np.empty(len(sheet.columns[name]), "datetime64[s]"), 0
    for block in sheet.columns[name].blocks():
        if sheet.columns[name].form != "times":
            cells = block_texts(block)
            known = {cell: _parse(cell, form) or _parse(cell, ISO) for cell in set(cells)}
            for row, cell in enumerate(cells, start):
                if known[cell] is None and not is_empty(cell):
                    raise sheet.fault(row, name, f"{cell!r} is not a date like the rest. Mend it, or leave it empty.")
            block = np.array([known[cell] for cell in cells], dates.dtype)
        dates[start : start + len(block)] = block
        start += len(block)
    return dates


def _parse(cell: str, form: str) -> datetime | None:
    try:
        if form == ISO:
            return datetime.fromisoformat(cell).replace(tzinfo=None) if "-" in cell else None  # 20240131 is a number
        # strptime is slow to change forms, so it is spared those that the punctuation rules out.
        return datetime.strptime(cell, form) if all(form.count(one) <= cell.count(one) for one in "/.-:") else None
    except ValueError:
        return None
