"""`modesuite report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modesuite_ros.console import say


def report(
    paths: Annotated[
        list[Path], Argument(help='Manifests, bags, or folders that hold any number of either.')
    ],
    output: Annotated[
        Path, Option('--output', '-o', help='The folder for report.md, .csv, .tex and .html.')
    ] = Path('report'),
) -> None:
    """Make the table of results, and a page with the gates, paths, commands and latency."""
    from modesuite_ros.evaluation.report.page import page
    from modesuite_ros.evaluation.report.studies import gather
    from modesuite_ros.evaluation.report.table import NOTE, as_csv, latex, markdown
    from modesuite_ros.files import require_replaceable, write_whole

    signatures = {'md': NOTE, 'csv': 'task,rule,policy,', 'tex': NOTE, 'html': 'Evaluation report'}
    for suffix, signature in signatures.items():
        require_replaceable(output / f'report.{suffix}', signature.encode())
    studies, warnings = gather(paths)
    lines = [line for study in studies for line in study.lines]
    texts = {
        'md': markdown(lines),
        'csv': as_csv(lines),
        'tex': latex(lines),
        'html': page(studies, warnings),
    }
    for suffix, text in texts.items():
        write_whole(output / f'report.{suffix}', text)
    print(texts['md'], flush=True)
    for warning in warnings:
        say(f'Warning: {warning}')
    say(f'Wrote report.md, report.csv, report.tex and report.html in {output}.')
