"""Small requests that stand for much work. The tests and the load benchmark send the same ones."""

import io
import zipfile
from functools import cache

from openpyxl import Workbook

_HEAD = "control u in 0..1\nu = 0.5\nmetric m = average(u)\nminimize m\n"


def workbook_with(member, pieces, method=zipfile.ZIP_DEFLATED):
    """A sound workbook with one member's text in place of its own."""
    book = Workbook()
    book.active.append(["x", "y"])
    book.save(sound := io.BytesIO())
    with (
        zipfile.ZipFile(sound) as old,
        zipfile.ZipFile(made := io.BytesIO(), "w", method) as new,
    ):
        for name in set(old.namelist()) - {member}:
            new.writestr(name, old.read(name))
        with new.open(member, "w") as part:
            for piece in pieces:
                part.write(piece)
    return made.getvalue()


def worksheet(pieces):
    head = b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
    return workbook_with("xl/worksheets/sheet1.xml", [head, *pieces, b"</sheetData></worksheet>"])


def endless_row(millions=97):
    """An xlsx of 384 KB, whose one row has millions of empty cells."""
    return worksheet([b"<row>", *[b"<c/>" * 10**6] * millions, b"</row>"])


def long_table(rows=995_000):
    """An ordinary CSV of ten columns, in which y = a + b."""
    block = "".join(
        f"{n % 97}.25,{n % 89}.5,{n}.1,{n % 7}.75,{n % 11}.5,{n % 13}.25,{n % 17}.5,{n % 19}.5,{n % 23}.5,"
        f"{n % 97 + n % 89}.75\n"
        for n in range(1000)
    )
    return ("a,b,c,d,e,f,g,h,i,y\n" + block * (rows // 1000)).encode()


def many_vectors(count=9000, length="[1000]"):
    """179 KB of text that declares nine million numbers."""
    return _HEAD + "simulate 10 steps of 1\n" + "".join(f"state a{n}{length}=0\n" for n in range(count))


def long_vector(steps=10, start=0):
    return _HEAD + f"state v[1000] = {start}\nnext v = 0.5 * v + u\nsimulate {steps} steps of 1\n"


def many_series(count=20):
    """A domain whose series all come from `log.csv`, which `long_table` can supply."""
    series = "".join(f'series s{n} = "log.csv" column "{"abcdefghiy"[n % 10]}"\n' for n in range(count))
    return _HEAD + series + "simulate 10 steps of 1\n"


@cache
def requests():
    """By name: a spec, and the file to upload for it, if any."""
    table, simulation = long_table(), {"kind": "simulation", "seeds": 2}
    return {
        "an xlsx with an endless row": ({"kind": "regression"}, endless_row()),
        "a CSV past the limit": ({"kind": "regression"}, table + table[20:700_000]),
        "nine million declared numbers": (simulation | {"source": many_vectors()}, None),
        "a simulation without end": (simulation | {"source": long_vector(10**7), "seeds": 100_000}, None),
        "a CSV of 995,000 rows": ({"kind": "regression", "target": "y"}, table),
        "twenty series from one file": (simulation | {"source": many_series()}, long_table(50_000)),
        "a domain too long for the door": (simulation | {"source": many_vectors(9000, length="")}, None),
    }


def prepared(client, name):
    """That request's spec, once its file is uploaded."""
    spec, file = requests()[name]
    if file is None:
        return spec
    dataset = client.upload(file, "hostile").id
    return spec | ({"dataset": dataset} if spec["kind"] == "regression" else {"series": {"log.csv": dataset}})
