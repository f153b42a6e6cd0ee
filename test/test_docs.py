"""Every command and link in the README and the docs is checked, and the quick commands are run."""

import ast
import re
import runpy
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest
import typer
from cli.test_track import export, rod
from markdown_it import MarkdownIt
from policy.samples import make_player, ppo_params, save_run
from rig import Command
from typer.testing import CliRunner

from modesuite_ros.cli.main import app
from modesuite_ros.options import HELP
from modesuite_ros.tasks import load_task
from sim_bridge.lab import VirtualLab

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    path: MarkdownIt().enable('table').parse(path.read_text())
    for path in (ROOT / 'README.md', *sorted(ROOT.glob('docs/*.md')))
}
every_page = pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)
# These take seconds. test/policy/test_extending.py runs those of docs/extending.md.
QUICK = (
    r'import (my|nn/place)\.pth .*',
    r'inspect place\.onnx',
    r'run place --policy place\.onnx --fast',
    r'track TAKE\.csv .*',
    r'trials \w+ --plan',
    r'doctor place --site lab\.yaml',
    r'replay runs/place_20270104_105311',
)
# A busy computer exceeds these, so they are raised here. test/cli/test_doctor.py tests them.
DOCTOR_TIME_LIMITS = (
    *('robot.CALL_TIMEOUT_S', 'robot.MAX_ROUND_TRIP_S', 'robot.MAX_CLOCK_ERROR_S'),
    *('stream.MAX_DELAY_S', 'stream.MAX_JITTER_S', 'stream.MAX_GAP_S', 'computer.TICK_SHARE'),
)


def inline(page, kind):
    return [part for token in PAGES[page] for part in token.children or () if part.type == kind]


def commands(page, program):
    """Yield the words after `program`, and whether a code block gives them as a whole command."""
    blocks = [token.content for token in PAGES[page] if token.type == 'fence']
    lines = [(line, True) for block in blocks for line in block.replace('\\\n', '').splitlines()]
    for line, whole in lines + [(code.content, False) for code in inline(page, 'code_inline')]:
        for found in re.finditer(rf'(?:^|&& )(?:[A-Z_]+=\S+ )*{program} ([^&|>]+)', line):
            yield shlex.split(found[1], comments=True), whole


@every_page
def test_the_command_line_accepts_each_modesuite_command(page):
    for words, whole in commands(page, 'modesuite'):
        command = typer.main.get_command(app)
        while words and hasattr(command, 'commands') and not words[0].startswith('-'):
            command, words = command.commands[words[0]], words[1:]
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        named = {word.strip('[]').partition('=')[0] for word in words}
        assert {word for word in named if re.match('--?[a-z]', word)} <= {*known, '--help'}, words
        if whole and '--help' not in words:
            command.make_context('modesuite', words)


@every_page
def test_the_other_commands_name_things_that_exist(page):
    with mock.patch('setuptools.setup') as setup:
        runpy.run_path(ROOT / 'setup.py')
    for words, _ in commands(page, 'pip install'):
        for extras in re.findall(r'(?:\.|modesuite_ros)\[(.*?)\]', ' '.join(words)):
            assert set(extras.split(',')) <= set(setup.call_args.kwargs['extras_require'])
    for (target, *_), _ in commands(page, 'make'):
        assert f'\n{target}:' in (ROOT / 'Makefile').read_text()
    for (module, *_), _ in commands(page, 'python -m'):
        assert module in ('colcon', 'benchmarks.NAME') or find_spec(module), module
    for words, _ in commands(page, 'pytest'):
        assert all((ROOT / word.split('::')[0]).exists() for word in words if 'test/' in word)
    for (file, *arguments), _ in commands(page, '.* launch modesuite_ros'):
        assert (ROOT / 'launch' / file.replace('TASK', 'place')).is_file()
        assert {word.split(':=')[0] for word in arguments if ':=' in word} <= set(HELP)


@every_page
def test_the_python_examples_import_what_exists(page):
    for token in PAGES[page]:
        if token.type == 'fence' and token.info == 'python':
            for statement in ast.parse(token.content).body:
                if getattr(statement, 'module', '').startswith(('modesuite_ros', 'sim_bridge')):
                    exec(ast.unparse(statement), {})


@every_page
def test_links_and_named_files_exist(page):
    links = inline(page, 'link_open') + inline(page, 'image')
    for target in (link.attrGet('href') or link.attrGet('src') for link in links):
        if '://' not in target:
            name, _, anchor = target.partition('#')
            path = (page.parent / name).resolve() if name else page
            assert path.exists(), target
            if anchor:
                headings = re.findall(r'(?m)^#+ (.*)', path.read_text().lower())
                assert anchor in (re.sub(r'[^\w -]', '', h).replace(' ', '-') for h in headings)
    for code in inline(page, 'code_inline'):
        if re.fullmatch(r'(test|benchmarks|config|sim_bridge)/[a-z_/.]+', code.content):
            assert (ROOT / code.content).exists()


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A folder with the files that the pages take for the reader's own."""
    monkeypatch.chdir(tmp_path)
    state = {'model': make_player(ppo_params(), 60, 9).model.state_dict()}
    checkpoint, agent = save_run(tmp_path, ppo_params(), state)
    copies = {'my.pth': checkpoint, 'nn/place.pth': checkpoint, 'params/agent.yaml': agent}
    for name, source in copies.items():
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(source, name)
    export(Path('TAKE.csv'), rod())
    with Command('run', 'place', '--json', '--seed', 1, '--lockstep') as run:
        assert run.wait() == 0
    Path(run.episodes[0]['bag']).rename('runs/place_20270104_105311')


def test_the_quick_commands_run_as_printed(desk, tmp_path, monkeypatch):
    def run(words):
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.output, words
        return result

    printed = [words for page in PAGES for words, whole in commands(page, 'modesuite') if whole]
    for pattern in QUICK:
        chosen = {tuple(words) for words in printed if re.fullmatch(pattern, ' '.join(words))}
        assert chosen, f'no page has {pattern} any more'
        for words in chosen:
            if 'lab.yaml' not in words:
                assert run(words).exit_code == 0, words
                continue
            with VirtualLab(load_task('place'), tmp_path) as lab:
                for name, value in lab.login.environment.items():
                    monkeypatch.setenv(name, value)
                shutil.copy(lab.site_file, 'lab.yaml')
                for name in DOCTOR_TIME_LIMITS:
                    monkeypatch.setattr(f'modesuite_ros.preflight.{name}', 60.0)
                result = run(words)
                assert result.output.endswith('\nReady.\n'), result.output
                assert result.exit_code == 0
