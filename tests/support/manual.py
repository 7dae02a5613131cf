"""The manual's pages, and the examples in them."""

import re
import shlex

from tests.support.commands import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL)


def command_lines(page):
    """The words of each `autoaxiom` command in the page's shell examples."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    found = (re.match(r"(?:\w+=\S+ )*(?:\.venv/bin/)?(autoaxiom .*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]
