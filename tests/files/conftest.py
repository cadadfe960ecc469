import json

import pytest

from sbmlimits.cli.main import main


@pytest.fixture
def write(tmp_path):
    """Put text or bytes in a file, exactly as given."""

    def write(content, name="file.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def command(capsys):
    """Run a command that should succeed: its summary, or with --json its values."""

    def command(*arguments):
        status = main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert status == 0, output.err
        return json.loads(output.out) if "--json" in arguments else output.out

    return command


@pytest.fixture
def refusal(capsys):
    """Run a command that should fail: its message."""

    def refusal(*arguments):
        status = main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert (status, output.out) == (1, "")
        return output.err

    return refusal
