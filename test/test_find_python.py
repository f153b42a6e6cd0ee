"""make finds the interpreter of .python-version, whatever `python3` is."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[1] / 'scripts' / 'find_python.sh'
VERSION = '{}.{}'.format(*sys.version_info)


@pytest.fixture
def find_python(tmp_path):
    """Run the script in a project whose PATH has only a `python3` and a shim that both fail."""
    (tmp_path / '.python-version').write_text(f'{VERSION}\n')
    (broken := tmp_path / 'broken').mkdir()
    for name in ('python3', f'python{VERSION}'):
        (broken / name).symlink_to('/bin/false')

    def run(*arguments):
        return subprocess.run(
            ['/bin/sh', SCRIPT, 'uv', *arguments],
            cwd=tmp_path,
            env={'PATH': str(broken), 'HOME': str(tmp_path)},
            capture_output=True,
            text=True,
        )

    return run


@pytest.mark.parametrize('directory', ['.python/conda', f'.pyenv/versions/{VERSION}.1'])
def test_a_working_interpreter_is_found_behind_a_broken_shim(find_python, tmp_path, directory):
    (python := tmp_path / directory / 'bin' / 'python3').parent.mkdir(parents=True)
    python.symlink_to(Path(sys.executable).resolve())
    assert find_python().stdout == f'{python}\n'


def test_with_no_interpreter_and_no_installer_the_error_gives_the_remedy(find_python):
    result = find_python()
    assert result.returncode == 1 and not result.stdout
    assert 'install it or micromamba' in result.stderr


def test_a_named_interpreter_is_used_only_if_it_works(find_python):
    assert find_python(sys.executable).stdout == f'{sys.executable}\n'
    assert 'PYTHON=python3 is not a working Python' in find_python('python3').stderr
