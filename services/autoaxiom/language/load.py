"""From a domain's text, in either form, to a checked Domain."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from autoaxiom.errors import InputError, SourceError
from autoaxiom.language.assemble import assemble_domain
from autoaxiom.language.domain import Domain, Outside
from autoaxiom.language.ir import Position
from autoaxiom.language.jsonform.modules import read_statements
from autoaxiom.language.limits import MAX_NAME, MAX_USED_FILES
from autoaxiom.language.parser import clean, parse_statements
from autoaxiom.language.statements import Clause, Declaration, Statement, refuse
from autoaxiom.language.validate import validate

Reader = Callable[[str], bytes]


def parse_domain(
    text: str,
    file: str = "<domain>",
    *,
    resolve_use: Callable[[str], Domain] | None = None,
    resolve_series: Reader | None = None,
    plant: str | None = None,
) -> Domain:
    """Raises SourceError at the first mistake.

    `resolve_series` reads the files that the text names: a series, another domain, or a vocabulary.
    `plant` names a plant that the caller will supply, in place of any outside one.
    The starting law and the baselines are only parsed: their faults are verdicts of `check_law`.
    """
    return _Loader(resolve_use, resolve_series, plant).domain(text, file, "")


class _Loader:
    """Every file is read by its path from the first file's folder."""

    def __init__(
        self, builtin: Callable[[str], Domain] | None, read: Reader | None, plant: str | None
    ) -> None:
        self._builtin, self._read, self._plant = builtin, read, plant
        # None marks a file that is still being read.
        self._used: dict[str, Domain | None] = {}

    def domain(self, text: str, file: str, folder: str) -> Domain:
        text, read = clean(text, file), self._read
        beside = read and (lambda name: read(_joined(folder, name)))
        is_json = text.lstrip().startswith("{")
        statements = read_statements(text, file, beside) if is_json else parse_statements(text, file)
        statements = [_from_the_first_folder(statement, folder) for statement in statements]
        name = "-".join(re.findall(r"\w+", PurePath(file).stem))[:MAX_NAME] or "domain"
        domain = assemble_domain(statements, name, self._resolve, read)
        if self._plant:
            domain = replace(domain, plant=domain.plant or self._plant, outside=None)
        validate(domain, Position(file, 1, 1), statements)
        return domain

    def _resolve(self, clause: Clause) -> Domain:
        read, builtin = self._read, self._builtin
        resolve = builtin if clause.field == "use" else read and partial(self._file, read=read)
        if resolve is None:
            refuse("'use' is not available here", clause.position, "write the domain out in full")
        try:
            return resolve(clause.value)
        except SourceError:
            raise
        except InputError as error:
            refuse(str(error), clause.position)

    def _file(self, path: str, read: Reader) -> Domain:
        if path not in self._used:
            if len(self._used) >= MAX_USED_FILES:
                raise InputError(f"a domain can use at most {MAX_USED_FILES} files")
            self._used[path] = None
            self._used[path] = self.domain(decoded(read(path), path), path, posixpath.dirname(path))
        if (domain := self._used[path]) is None:
            raise InputError(f"{path} uses itself, directly or through another file")
        return domain


def decoded(content: bytes, file: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text: save it as UTF-8") from None


def _joined(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name)) if folder else name


def _from_the_first_folder(statement: Statement, folder: str) -> Statement:
    match statement:
        case Declaration(series=(file, column)):
            return replace(statement, series=(_joined(folder, file), column))
        case Clause(field="use_file", value=file):
            return replace(statement, value=_joined(folder, file))
        case Clause(value=Outside(kind=kind, target=file)) if kind != "gymnasium":
            return replace(statement, value=Outside(kind, _joined(folder, file)))
    return statement
