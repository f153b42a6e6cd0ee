"""Prints the benchmark table and writes build/bench.json."""

import json
from importlib import import_module
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

BENCHMARKS = ('graph', 'natnet_decode', 'tracking', 'inference', 'image_encoder', 'isaac')

console, figures = Console(width=100), {}
for name in BENCHMARKS:
    with console.status(f'Measuring {name}'):
        figures.update(import_module(f'benchmarks.{name}').measure())

table = Table(Column('Lower is better', no_wrap=True), 'Ours', 'Baseline', 'Floor', 'Unit', 'Ratio')
for name, figure in figures.items():
    ours, baseline = figure['ours'], figure['baseline']
    ratio = f'{baseline / ours:.1f}x' if ours else '-'
    floor = f'{figure["floor"]:.3g}' if 'floor' in figure else ''
    table.add_row(name, f'{ours:.3g}', f'{baseline:.3g}', floor, figure['unit'], ratio)
console.print(table)
Path('build').mkdir(exist_ok=True)
Path('build/bench.json').write_text(json.dumps(figures, indent=2))
