import io
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from autoaxiom.errors import InputError
from autoaxiom.tables import cells
from autoaxiom.tables.numerals import parse
from autoaxiom.tables.sheets import read_sheet

EXPECTED = {"a": [1.5, 2.25, -3.0], "b": [1000.5, 20.0, 0.125]}


def read(text, **options):
    sheet = read_sheet(text if isinstance(text, bytes) else text.encode(), "t.csv", **options)
    return {name: sheet.numbers(name).tolist() for name in sheet.columns if sheet.is_numeric(name)}


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,1000.5\n2.25,20\n-3,0.125",
        "\ufeffa;b\r\n1,5;1.000,5\r\n2,25;20\r\n-3;0,125\r\n",
        "a\tb\r1.5\t1,000.5\r2.25\t20\r−3\t12.5%\r",
        "sep=;\na;b\n1,5;1 000,5\n2,25;20\n-3;1,25E-1\n",
        'a,b\n"1,5","1000,5"\n"2,25",20\n-3,"0,125"\n',
        "Trial 7, second run\n\na,b,\n1.5,1000.5,\n,,\n2.25,20,\n\n-3,0.125,\n\nSource: lab book\n",
        "Rate,10\nAuthor,Lab\n\na,b\n1.5,1000.5\n2.25,20\n-3,0.125\nTotal,1020.625\n",
        "2024\na,b\ns,m/s\n1.5,1000.5\na,b\n2.25,20\n# paused\n(3),0.125\n",
        "# a b\n  1.5   1000.5\n 2.25   20\n-3  0.125\n",
        "Data:  a  b\n  1.5   1000.5\n 2.25   20\n-3  0.125\n",
        "% a b\n  1.5   1000.5\n 2.25   20\n-3  0.125\n",
        "Run 7 of 12\nb1 = 500 250 2 2.7\nb2 = 1 5 5.5 7.2\nRows: 3\nData: a b\n1.5 1000.5\n2.25 20\n-3 .125",
        "note,a,b\nx; y,1.5,$1000.5\nx; z,2.25,20\nx; w,-3,.125\n",
        pytest.param(
            workbook(
                Cover=[["Results"]],
                Data=[
                    ["Title"],
                    [],
                    [None, "a", "b"],
                    [None, 1.5, 1000.5],
                    [None, "2,25", 20],
                    [None, -3, 0.125],
                ],
            ),
            id="xlsx",  # its bytes hold the time, and parallel workers must agree on the name
        ),
    ],
    ids=lambda text: repr(text[:12]),
)
def test_the_ways_people_save_a_table_read_alike(text):
    assert read(text) == EXPECTED


def test_a_unit_stays_with_its_name_and_a_short_header_gets_a_note():
    assert read("t (s)  h [m]\n1 2\n3 4\n") == {"t (s)": [1, 3], "h [m]": [2, 4]}
    assert "wider than the header" in read_sheet(b"a,b\n1,2,ok\n2,4,no\n", "t.csv").notes[0]


def test_one_column_with_decimal_commas_is_not_split():
    assert read("load\n1,5\n2,25\n3\n") == {"load": [1.5, 2.25, 3.0]}


def test_percentages_become_fractions_aloud():
    sheet = read_sheet(b"a,yield (%)\n1,12%\n2,7.5 %\n", "t.csv")
    assert (
        sheet.numbers("yield (%)").tolist() == [0.12, 0.075] and "'yield (%)' as fractions" in sheet.notes[0]
    )


def test_a_file_without_a_header_keeps_its_first_row():
    assert read("1,2\n3,4\n5,6\n") == {"x1": [1, 3, 5], "x2": [2, 4, 6]}


def test_gaps_are_nan_and_keep_their_lines():
    sheet = read_sheet(b"a,b\n1,NA\n\n2,\n3,#DIV/0!\n4,5\n5,6", "t.csv")
    np.testing.assert_array_equal(sheet.numbers("B"), [math.nan] * 3 + [5, 6])
    assert sheet.lines == (2, 4, 5, 6, 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1,234;1\n2,345;2\n", "line 2.*could be 1234 or 1.234.*--decimal"),
        ("a;b\n1.234;1\n2.345;2\n", "could be 1.234 or 1234"),
        ("a;b\n1,5;1\n2.5;2\n", "line 3.*decimal mark"),
        ("a,b\n1,<0.1\n2,3\n4,5\n", "line 2, column 'b': '<0.1' is not a number"),
        ("day,b\n2024-03-01,about 9\n2024-03-02,3\n2024-03-03,5\n", "line 2, column 'b': 'about 9'"),
        ("a,b\n1,5,2,5\n2,5,3,5\n", "line 2: 4 cells under a header of 2"),
        ("flow rate head\n1 2\n3 4\n", "line 1: 3 names over 2 columns"),
        ("a b c\n1 2 3\n4 5 6\n7   9\n1 2 3\n", "line 4: 2 cells .* which is missing"),
        ("a,a\n1,2\n3,4\n", "two columns named 'a'"),
        ("a,b\n", "no column of numbers"),
        ("", "holds no table"),
        ('a,b\n1,2\n3,4\n5,6\n"7,8\n' + "1,2\n" * 30, "line 5.*quotation mark"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (b"PK\x03\x04 cut short", "damaged"),
        ("1," * 1001, "1,000 columns"),
    ],
    ids=lambda text: repr(text[:12]),
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_decimal_mark_comes_from_the_option_or_from_other_columns():
    assert read("a;b\n1,234;1\n2,345;2\n", decimal=",")["a"] == [1.234, 2.345]
    assert read("a;b\n1.234;1,5\n2.345;2\n")["a"] == [1234, 2345]


def test_a_worksheet_is_chosen_by_name():
    data = workbook(One=[["a"], [1], [2]], Two=[["a"], [3], [4]])
    assert read(data, worksheet="Two") == {"a": [3, 4]}
    with pytest.raises(InputError, match="its sheets are One, Two"):
        read(data, worksheet="Three")


def test_size_limit(monkeypatch):
    monkeypatch.setattr(cells, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="larger than the limit"):
        read("a,b\n1,2\n")


@pytest.mark.parametrize(
    "cell", ["01.02.2024", "2024-01-02", "1,2,3", "1_000", "12:30", "--1", "1 2", "e5", ","]
)
def test_dates_and_codes_are_not_numbers(cell):
    assert parse(cell, ".") is None and parse(cell, ",") is None


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.text('12.,;\t\n "a#-', max_size=40))
def test_any_text_is_read_or_refused(text):
    try:
        columns = read(text)
    except InputError as error:
        assert "t.csv" in str(error)
    else:
        assert len(set(map(len, columns.values()))) <= 1
