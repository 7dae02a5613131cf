"""Sound inputs, ways to damage them, and what the parsers must then do."""

import io
import json
import random
import re
import signal
import zipfile
from datetime import date
from functools import cache

from openpyxl import Workbook

from autoaxiom.domains import builtin_names, load_domain, parse_source, source_of
from autoaxiom.errors import InputError
from autoaxiom.identification.logs.recording import read_recording
from autoaxiom.identification.logs.resampling import on_a_grid
from autoaxiom.identification.options import LogOptions
from autoaxiom.language.check import check_law
from autoaxiom.language.jsonform.write import domain_json
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law
from autoaxiom.language.size import flat_size
from autoaxiom.regress.tables import read_table
from autoaxiom_workers.tasks import memory_limit
from tests.support.commands import ROOT

# As much as a request can carry in a domain's text.
MAX_CHARACTERS = 200_000
NUMBERS = [
    "0",
    "-1",
    "1000",
    "1001",
    "0.5",
    "1e308",
    "1e999",
    "1e-999",
    "9" * 30,
    "9" * 5000,
    "2^2^2^2^2^2",
    "٣",
]
WORDS = [
    *"()[]{},;:\"'#=~^\\\n\r\t\0\ufeff\u202e%$<>&",
    *(
        "..",
        "next(",
        "previous(",
        "ewma(",
        "laplacian(",
        "fill(",
        "sd(",
        "if(",
        "when ",
        "use heat\n",
        "law {",
    ),
    *(
        "[m^1e9]",
        "[m/0]",
        "[10**10**10]",
        "[degC*km]",
        "[1000]",
        " integer",
        "nan",
        "inf",
        "sep=",
        "#N/A",
        "é",
    ),
    *(
        'series s = "a.csv" column "x"\n',
        't="s"',
        't="d"',
        't="inlineStr"',
        'r="XFD9"',
        's="99"',
        "<c/>",
        "<row/>",
    ),
]
VALUES = [None, True, 0, -1, 1e308, 10**400, float("nan"), "", "x" * 200, [], {}, [[]], {"op": "+"}]
TABLES = [
    "x,y\n" + "".join(f"{n},{n * n / 4}\n" for n in range(12)),
    "Run 7\r\n\r\nt;Weg;Name\r\n[s];[m];\r\n"
    + "".join(f'{n};1.00{n},5;"a; b"\r\n' for n in range(12))
    + "Total;9\r\n",
    "# a  b\n" + "".join(f"  {n}   {n}e-3\n" for n in range(12)),
    "when\tshare\tcost\n" + "".join(f"2024-01-1{n}\t{n}%\t$({n}.20)\n" for n in range(9)),
]
LOGS = [
    "time (s),u,y\n" + "".join(f"{2 * n},{n // 4},{n / 4}\n" for n in range(16)),
    "when,u,y\n" + "".join(f"2024-03-31T01:{40 + n}:00+01:00,on,{n}.5\n" for n in range(16)),
    "day;clock;batch;u;y\n" + "".join(f"01.02.2024;23:{n + 30}:00;{n // 9};{n};{n},5\n" for n in range(18)),
    "time,tag,value\n" + "".join(f"2/1/2024 1:{n + 10} PM,{tag},{n}\n" for n in range(12) for tag in "uy"),
]
RANGE_QUERY = json.dumps(
    {
        "data": {
            "result": [
                {"metric": {"__name__": name}, "values": [[1.7e9 + 15 * n, str(n)] for n in range(10)]}
                for name in "uy"
            ]
        }
    }
)
SERIES = ("x,requests\n" + "1,2\n" * 30).encode()
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


class Finding(Exception):
    """A crash, a hang or a swelling."""


@cache
def domains():
    examples = [file.read_text(encoding="utf-8") for file in sorted(ROOT.glob("examples/*.axiom"))]
    return [re.sub("#.*", "", text) for text in (*map(source_of, builtin_names()), *examples)]


@cache
def documents():
    return [domain_json(load_domain(name)) for name in ("heat", "queueing", "triage", "composition")]


@cache
def laws():
    loaded = map(load_domain, builtin_names())
    return [(domain, show_law(law)) for domain in loaded for law in (domain.law, *domain.baselines.values())]


@cache
def workbook_parts():
    book = Workbook()
    for row in [["x", "y", "day"], *([n, n / 3, date(2024, 1, n)] for n in range(1, 9))]:
        book.active.append(row)
    book.create_sheet("Other").append(["note"])
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist() if "docProps" not in name}


def damaged(chance, text):
    """A few edits by tokens. One in thirty repeats a stretch or a line thousands of times."""
    tokens = _TOKEN.findall(text)
    for _ in range(chance.choice((1, 1, 2, 5))):
        at = chance.randrange(len(tokens) or 1)
        end = at + chance.choice((1, 1, 2, 3, 8, 30))
        numbers = [index for index, token in enumerate(tokens) if token.isdigit()] or [at]
        match chance.choices(("cut", "word", "number", "graft", "repeat", "swell"), (5, 7, 7, 7, 3, 1))[0]:
            case "cut":
                del tokens[at:end]
            case "word":
                tokens.insert(at, chance.choice(WORDS))
            case "number":
                tokens[(at := chance.choice(numbers)) : at + 1] = [chance.choice(NUMBERS)]
            case "graft":
                tokens[at : at + 1] = tokens[(other := chance.randrange(len(tokens) or 1)) : other + end - at]
            case "repeat":
                tokens[at:end] *= chance.choice((2, 3, 40))
            case "swell":
                tokens[at:at] = [_swollen(chance, "".join(tokens), "".join(tokens[at:end]))]
    return "".join(tokens)[:MAX_CHARACTERS]


def _swollen(chance, text, stretch):
    times = chance.choice((160, 1100, 20_000))
    if chance.random() < 0.5:
        return stretch * min(times, MAX_CHARACTERS // (len(stretch) + 1))
    line = chance.choice(text.splitlines() or [""])[:200]
    renamed = (re.sub(r"(?<=\w)(?=\s*[=~\[])", f"_{n}", line, count=1) for n in range(min(times, 3000)))
    return "\n" + "\n".join(renamed) + "\n"


def damaged_json(chance, text):
    document = json.loads(text)
    for _ in range(chance.choice((1, 1, 3))):
        if not (places := list(_places(document))):
            break
        (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
        value = json.loads(json.dumps(chance.choice([other[other_key], chance.choice(VALUES)])))
        if chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = value
    return json.dumps(document)


def _places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from _places(node[key])


def read_domain(text):
    """All that the door does with a domain, however large."""
    domain = parse_source(text, "fuzz", lambda name: SERIES)
    check_law(domain, domain.law)
    flat_size(domain)


def read_law(chance):
    domain, text = chance.choice(laws())
    check_law(domain, parse_law(damaged(chance, text)[:20_000]), baseline=chance.random() < 0.5)


def read_workbook(chance):
    parts = dict(workbook_parts())
    name = chance.choice([*parts, *["xl/worksheets/sheet1.xml"] * len(parts)])
    parts[name] = damaged(chance, parts[name])
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    data = bytearray(packed.getvalue())
    if chance.random() < 0.2:
        data[chance.randrange(4, len(data))] = chance.randrange(256)
    read_table(bytes(data), "fuzz.xlsx")


def read_log(text):
    recording = read_recording(text.encode(), "fuzz.log", LogOptions(), ["u", "y"])
    on_a_grid(recording, [recording.find("u")], [recording.find("y")], None)


READERS = {
    "domain": lambda chance: read_domain(damaged(chance, chance.choice(domains()))),
    "json": lambda chance: read_domain(
        chance.choice([damaged, damaged_json])(chance, chance.choice(documents()))
    ),
    "law": read_law,
    "csv": lambda chance: read_table(damaged(chance, chance.choice(TABLES)).encode(), "fuzz.csv"),
    "xlsx": read_workbook,
    "log": lambda chance: read_log(damaged(chance, chance.choice(LOGS))),
    "promql": lambda chance: read_log(chance.choice([damaged, damaged_json])(chance, RANGE_QUERY)),
}


class _Hang(BaseException):
    """No `except Exception` in a library can swallow it."""


def _hang(*_):
    raise _Hang


def attempt(kind, seed, number, seconds, megabytes):
    """Gives "read" or "refused", or raises a `Finding`."""
    previous = signal.signal(signal.SIGPROF, _hang)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        with memory_limit(megabytes):
            READERS[kind](random.Random(f"{kind} {seed} {number}"))
    except InputError:
        return "refused"
    except (Exception, _Hang) as error:
        raise Finding(f"{kind} case {number}: {type(error).__name__}: {str(error)[:200]}") from error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    return "read"
