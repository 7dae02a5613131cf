"""The manual's examples run, its commands exist, and its links lead somewhere."""

import re
import shlex
import shutil
from itertools import takewhile

import pytest

from autoaxiom.domains import builtin_names, parse_source
from autoaxiom.language.check import check_law
from autoaxiom_api.cli.app import COMMANDS
from tests.support.commands import command
from tests.support.manual import PAGES, ROOT, blocks, command_lines

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def with_blocks(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@with_blocks("axiom")
def test_domains_are_valid(page):
    for text in blocks(page, "axiom"):
        domain = parse_source(text, page.name)
        assert not check_law(domain, domain.law)


@with_blocks("python")
def test_python_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for text in blocks(page, "python"):
        exec(compile(text, str(page), "exec"), names)


@pages
def test_commands_and_their_options_exist(page):
    inline = re.findall(r"`(autoaxiom [a-z][^`]*)`", page.read_text(encoding="utf-8"))
    for words in (*command_lines(page), *map(shlex.split, inline)):
        assert words[1] in COMMANDS, words
        listed = re.findall(r"--[a-z-]+", command(words[1], "--help").text())
        assert {word for word in words if word.startswith("--")} <= set(listed), words


@with_blocks("sh")
def test_commands_on_shipped_domains_give_an_answer(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    shipped = {*builtin_names(), *(f"examples/{file.name}" for file in ROOT.glob("examples/*.axiom"))}
    for _, name, *words in command_lines(page):
        if name in ("verify", "repair", "simulate", "export", "domains") and shipped & set(words[:1]):
            answer = command(name, *takewhile(lambda word: word not in (">", "|"), words))
            assert answer.out and answer.status in ((0, 1) if name == "verify" else (0,)), answer.err


@pages
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pages
def test_no_placeholder_is_left(page):
    text = page.read_text(encoding="utf-8")
    assert re.findall(r"^[A-Z][A-Z_]{3,}$|@[A-Z_]+@|\b(?:TODO|TBD|FIXME|XXX)\b", text, re.MULTILINE) == []


@pages
def test_the_scripts_and_examples_that_a_page_names_exist(page):
    text = page.read_text(encoding="utf-8")
    paths = re.findall(r"\b(?:benchmarks|examples|tests|deploy)/[\w/.-]*\w", text)
    paths += [f"benchmarks/{name}.py" for name in re.findall(r"-m benchmarks\.(\w+)", text)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
