import csv
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from evidence import gate_table, modesuite
from markdown_it import MarkdownIt

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.share import SHARE

ODD = r'=1+1 <img src=x onerror=alert(1)> | *a* _b_ $c^2$ 50% & #{\input{x}} [d](e) {{ 7*7 }}'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.cells = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.tags and self.tags[-1][0] == 'td' and data.strip():
            self.cells.append(data)


@pytest.fixture(scope='module')
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp('report')
    rows = [
        {'policy': policy, 'survived': 1, 'success': int(n < wins), 'steps': n, 'seconds': n / 2}
        for policy, wins in ((ODD, 9), ('old', 0))
        for n in range(10)
    ]
    scope = {'earns': 'subsystem', 'covers': ODD, 'excludes': ODD}
    verdict = gate_table(folder, rows, candidate=ODD, baseline='old', episodes=10, scope=scope)
    modesuite('report', verdict.folder, '-o', folder)
    return folder


def test_every_format_holds_the_same_figures_and_names_stay_text(report):
    expected = [
        *('place', ODD, 'table', 'nominal', '9/10', '60\u201398%', '4.0', '2.0'),
        *('place', 'old', 'table', 'nominal', '0/10', '0\u201328%', '\u2013', '\u2013'),
    ]
    rendered = MarkdownIt().enable('table').render((report / 'report.md').read_text())
    assert Page(rendered).cells == expected
    page = Page((report / 'report.html').read_text())
    assert page.cells[: len(expected)] == expected
    assert not {'img', 'script'} & {tag for tag, _ in page.tags}
    first, second = csv.DictReader((report / 'report.csv').read_text().splitlines())
    assert (first['policy'], first['low'], first['high']) == (f"'{ODD}", '0.5958', '0.9821')
    assert (second['successes'], second['count'], second['steps']) == ('0', '10', '')
    assert r'9/10 & 60--98\% & 4.0 & 2.0 \\' in (report / 'report.tex').read_text()


@pytest.mark.skipif(not shutil.which('pdflatex'), reason='pdflatex is not installed')
def test_latex_compiles_with_no_package(report):
    document = r'\documentclass{article}\begin{document}\input{report.tex}\end{document}'
    (report / 'paper.tex').write_text(document)
    subprocess.run(['pdflatex', '-halt-on-error', 'paper.tex'], cwd=report, check=True, input=b'')


def test_the_page_needs_no_other_file(tmp_path):
    modesuite('report', SHARE / 'policies' / 'evaluations' / 'place_ppo', '-o', tmp_path)
    page = Page((tmp_path / 'report.html').read_text())
    links = [value for _, tag in page.tags for key, value in tag.items() if key in ('src', 'href')]
    assert sum(link.startswith('data:image/svg') for link in links) == 2
    assert all(link.startswith(('data:', '#')) for link in links)


def test_a_manifest_and_its_promoted_copy_are_one_result(report, tmp_path):
    modesuite('report', report, shutil.copytree(report / 'out', tmp_path / 'copy'), '-o', tmp_path)
    assert (tmp_path / 'report.md').read_text() == (report / 'report.md').read_text()


def test_nothing_to_report_is_an_error_and_writes_nothing(tmp_path):
    for path, told in (
        (tmp_path, 'no bag'),
        (tmp_path / 'typo', 'There is no'),
        (__file__, 'not an'),
    ):
        with pytest.raises(ModesuiteError, match=told):
            modesuite('report', path, '-o', tmp_path / 'out')
    assert not (tmp_path / 'out').exists()


def test_a_report_replaces_an_earlier_one_and_no_other_file(tmp_path):
    manifests = SHARE / 'policies' / 'evaluations' / 'lift_ppo'
    for _ in range(2):
        modesuite('report', manifests, '-o', tmp_path)
    (paper := tmp_path / 'report.tex').write_text('\\documentclass{article}')
    with pytest.raises(ModesuiteError, match=r'report\.tex already exists'):
        modesuite('report', manifests, '-o', tmp_path)
    assert paper.read_text() == '\\documentclass{article}'
