import os
from pathlib import Path
from types import SimpleNamespace

import pytest

# Tests of threads must get them, however busy the machine is.
os.environ["OMP_DYNAMIC"] = "false"

import texcore


@pytest.fixture(scope="session")
def real_data():
    """The folder of real texture databases."""
    folder = os.environ.get("TEXCORE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("real texture data is absent: set TEXCORE_DATA to its folder")
    return Path(folder)


@pytest.fixture
def cli(capsys):
    """Run `texcore ARGUMENTS...` in this process, giving its status, out and err."""
    from texcore.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=captured.out, err=captured.err)

    return run


@pytest.fixture(autouse=True)
def _restore_thread_count():
    count = texcore.get_num_threads()
    yield
    texcore.set_num_threads(count)
