"""Settings for every test: seeded properties, a scratch home, and no skipping in CI."""

import os
import signal

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores SIGINT, and so would each process that the tests start and then interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def scratch_home(tmp_path_factory):
    """A developer's own database, server and cluster stay out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("DATABASE_URL", "API_TOKEN", "URL", "DATA"):
            patch.delenv(f"AUTOAXIOM_{name}", raising=False)
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("AUTOAXIOM_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
    return report
