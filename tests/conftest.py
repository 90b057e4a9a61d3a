"""Fixtures for every test: the shared recordings, outside tools and the command line."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("SPEECHGAUGE_DATA", ROOT.parent / "shared" / "data"))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _absent(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and reference values."""
    if not DATA.is_dir():
        _absent("the test data is absent: put it in ../shared/data, or set SPEECHGAUGE_DATA")
    return DATA.resolve()


@pytest.fixture(scope="session")
def program():
    """Find a program on PATH, or skip."""
    return lambda name: shutil.which(name) or _absent(f"{name} is not installed")


@pytest.fixture(scope="session")
def embedded():
    """The folder of the package's own synthetic audio."""
    return ROOT / "src" / "speechgauge" / "embedded"


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""
    from speechgauge.cli.app import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run
