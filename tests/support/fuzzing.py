"""Schemathesis, briefly and from a fixed seed, against a server on loopback."""

import subprocess

from tests.support.commands import PROGRAM

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def fuzz(url, folder, *options):
    done = subprocess.run(
        [
            *(PROGRAM.with_name("schemathesis"), "run", f"{url}/openapi.json", "--checks", CHECKS),
            *("--seed", "0", "--max-examples", "20", "--generation-database", "none", "--no-shrink"),
            *("--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all", *options),
        ],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
