"""Files past a limit are refused from counts, before their cells are read."""

import csv
import io
import tracemalloc
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoaxiom.errors import InputError
from autoaxiom.tables import cells, census
from autoaxiom.tables.sheets import read_sheet
from tests.support import hostile

PAST = {
    "one endless row": lambda: hostile.endless_row(5),
    "endless styles": lambda: hostile.workbook_with("xl/styles.xml", [b"<a>", b"<xf/>" * 10**6, b"</a>"]),
    "a long sheet": lambda: hostile.worksheet([b"<row><c><v>1</v></c></row>" * 10**5] * 11),
    "one endless line": lambda: b"x,y\n1,2\n" + b"," * 10**7,
    "many rows": lambda: b"x,y\r\n" + b"1,2\r\n" * 1_001_000,
    "many quoted rows": lambda: b"x,y\n" + b'"1","2"\n' * 1_001_000,
    "many cells": lambda: (b"1;" * 20 + b"1\n") * 500_000,
}


@pytest.mark.parametrize("name", PAST)
def test_a_file_past_a_limit_is_refused_in_little_memory(name):
    data = PAST[name]()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"past the limit of .* cells; use part"):
            read_sheet(data, "t")
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"x,y\n1,2\n3,4\n" + b",\n" * 1_048_000,
        lambda: b"x,y,note\n" + b'1,2,"a\nb\nc"\n' * 400_000,
        lambda: (b"1" + b" " * 20_000 + b"2\n") * 30,
    ],
    ids=["blank rows", "line breaks in cells", "aligned with spaces"],
)
def test_padding_does_not_count(make):
    assert cells.check_size(data := make(), "t") == len(data)


def test_cells_that_cost_the_file_nothing_are_limited(monkeypatch):
    monkeypatch.setattr(cells, "_MAX_PADDED_CELLS", 10**5)
    with pytest.raises(InputError, match=r"past the limit .* at line 7"):
        read_sheet(hostile.worksheet(b'<row><c r="XFD%d"/></row>' % n for n in range(1, 99)), "t")


@given(st.lists(st.lists(st.text('1a ,"\n', max_size=4), max_size=4), max_size=6), st.integers(1, 9))
def test_a_count_is_never_too_high(rows, piece):
    csv.writer(text := io.StringIO()).writerows(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(census, "_PIECE_BYTES", piece)
        counts = list(census.count_text(text.getvalue().encode(), ","))
    for count in counts:
        assert count.rows <= sum(map(any, rows))
        assert count.cells <= sum(bool(cell) for row in rows for cell in row)


@pytest.mark.parametrize(
    "data",
    [
        hostile.workbook_with(
            "xl/styles.xml", [b'<styleSheet><cellXfs><xf fontId="%d"/></cellXfs></styleSheet>' % 10**30]
        ),
        hostile.workbook_with("extra", [b"x"], zipfile.ZIP_BZIP2),
    ],
    ids=["an endless index", "bzip2"],
)
def test_a_strange_workbook_counts_as_damaged(data):
    with pytest.raises(InputError, match="damaged"):
        read_sheet(data, "t")
