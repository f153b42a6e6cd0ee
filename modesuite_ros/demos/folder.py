"""A folder of demonstrations, which only ever grows."""

from collections import Counter, defaultdict
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from modesuite_ros.console import say
from modesuite_ros.errors import ModesuiteError, sentence
from modesuite_ros.evaluation import reading
from modesuite_ros.tasks import Task
from modesuite_ros.tasks.camera import Camera
from modesuite_ros.vision.demo import SUFFIX, Demo, find_files, load_demo

# A failed episode is a whole demonstration file too, under a name that training passes over.
FAILED = '.failed'
KINDS, COUNTS = ('task', 'source', 'look'), ('demonstrations', 'ticks', 'set_aside')


def camera_of(task: Task) -> Camera:
    if task.camera is None:
        raise ModesuiteError(
            f"The task '{task.name}' has no camera, so nothing learns from its demonstrations: "
            'choose an image task, such as curtain.'
        )
    return task.camera


def names_in(folder: Path) -> set[str]:
    return {file.stem for file in find_files(folder, SUFFIX, FAILED)}


def add_all(folder: Path, sources: list[Path], make: Callable[[Path], tuple[Demo, str]]) -> int:
    """Add each that is missing. `make` also gives why the episode failed, or ''.

    A source that cannot be read is told, and the others go on. Return how many those were.
    """
    problems, marks = 0, {name.rpartition('_')[2] for name in names_in(folder)}
    for source in sources:
        try:
            demo, failure = make(source)
        except ModesuiteError as error:
            say(str(error))
            problems += 1
            continue
        # Names repeat from one day's folder to the next, so only the content tells a copy.
        content = b''.join(view.jpeg for view in demo.views) + demo.actions.tobytes()
        if (mark := sha256(content).hexdigest()[:12]) in marks:
            say(f'{source} is in {folder} already.')
            continue
        marks.add(mark)
        name = source.resolve().stem.lstrip('.')
        path = demo.save(folder / f'{name}_{mark}{FAILED if failure else SUFFIX}')
        say(sentence(f'{path}: {len(demo)} ticks{failure and ", set aside: "}{failure}'))
    return problems


def summarise(files: list[Path]) -> list[dict[str, Any]]:
    """Return a row of COUNTS for each combination of KINDS."""
    counts: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for file in files:
        demo = load_demo(file)
        found = (
            {'set_aside': 1} if file.suffix == FAILED else {'demonstrations': 1, 'ticks': len(demo)}
        )
        counts[demo.task, demo.source, demo.look].update(found)
    return [
        {**dict(zip(KINDS, kind, strict=True)), **{name: counts[kind][name] for name in COUNTS}}
        for kind in sorted(counts)
    ]


def find_bags(path: Path) -> list[Path]:
    return reading.find_bags([path] if path.is_file() else sorted(path.rglob('*')))
