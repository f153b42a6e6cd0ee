"""The CPU environment of Isaac Lab that our own tasks run in."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from modesuite_ros.console import say
from modesuite_ros.errors import ModesuiteError

MANAGERS = ('micromamba', 'mamba', 'conda')
# PyPI's torch for Linux brings gigabytes of CUDA with it.
CONDA_PACKAGES = ('python=3.12', 'pytorch-cpu=2.13', 'pip')
PIP_PACKAGES = (
    *('warp-lang==1.17.0', 'newton[sim]==1.6.1', 'newton-usd-schemas==0.6.0'),
    *('mujoco==3.12.0', 'mujoco-warp==3.12.0', 'usd-exchange==3.0.1', 'gymnasium==1.4.0'),
    *('numpy==2.5.4', 'scipy==1.18.1', 'trimesh==5.2.6', 'lazy-loader==0.6', 'psutil==7.2.2'),
    *('prettytable==3.19.0', 'pyyaml==6.0.5', 'rich==15.0.0', 'tqdm==4.70.2'),
)
# Without its dependencies, most of which serve Isaac Sim and the GPU.
ISAAC_LAB = 'isaaclab==3.0.0'
SIZE_GB = 3

_RECIPE = '\n'.join((*CONDA_PACKAGES, *PIP_PACKAGES, ISAAC_LAB, ''))


def folder() -> Path:
    data = os.environ.get('XDG_DATA_HOME') or Path.home() / '.local' / 'share'
    return Path(data).absolute() / 'modesuite' / 'isaac'


def is_installed() -> bool:
    """The recipe is written last, so an interrupted or outdated install does not count."""
    recipe = folder() / 'recipe.txt'
    return recipe.is_file() and recipe.read_text() == _RECIPE and _python().exists()


def installed_python() -> Path:
    if not is_installed():
        raise ModesuiteError(
            f'Isaac Lab is not installed in {folder()}: run modesuite isaac install.'
        )
    return _python()


def clean_environment() -> dict[str, str]:
    """Return our variables, less those that would lead another Python to our packages or ROS's."""
    kept = {k: v for k, v in os.environ.items() if k not in ('PYTHONPATH', 'PYTHONHOME')}
    ros = tuple(filter(None, kept.get('AMENT_PREFIX_PATH', '').split(':')))
    if libraries := kept.get('LD_LIBRARY_PATH'):
        kept['LD_LIBRARY_PATH'] = ':'.join(p for p in libraries.split(':') if not p.startswith(ros))
    return kept


def install() -> Path:
    """Return the folder, at once if it is complete."""
    if not is_installed():
        try:
            folder().parent.mkdir(parents=True, exist_ok=True)
            with folder().with_suffix('.lock').open('w') as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not is_installed():
                    _create()
        except OSError as error:
            raise ModesuiteError(
                f'Cannot install in {folder()}: {error.strerror}; set XDG_DATA_HOME elsewhere.'
            ) from error
    return folder()


def _python() -> Path:
    return folder() / 'bin' / 'python'


def _create() -> None:
    if not (manager := next(filter(None, map(shutil.which, MANAGERS)), None)):
        raise ModesuiteError(
            'Isaac Lab needs Python 3.12 and a CPU build of torch from conda-forge, and there is '
            'no micromamba, mamba or conda on PATH: install micromamba (mamba.readthedocs.io).'
        )
    say(f'Installing Isaac Lab in {folder()}: {SIZE_GB} GB, and a few minutes.')
    if folder().exists():
        shutil.rmtree(folder())
    channel = '--override-channels', '--channel', 'conda-forge'
    pip = _python(), '-s', '-m', 'pip', 'install', '--quiet', '--root-user-action=ignore'
    for name, command in {
        'Python and torch': (manager, 'create', '-qyp', folder(), *channel, *CONDA_PACKAGES),
        'Warp and Newton': (*pip, *PIP_PACKAGES),
        'Isaac Lab': (*pip, '--no-deps', ISAAC_LAB),
    }.items():
        say(f'Installing {name}.')
        if subprocess.call(command, stdout=sys.__stderr__, env=clean_environment()):
            raise ModesuiteError(
                f'Installing {name} failed: mend the cause above, and run the command again.'
            )
    (folder() / 'recipe.txt').write_text(_RECIPE)
