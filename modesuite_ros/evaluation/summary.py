"""A manifest as a person reads it in a terminal."""

from modesuite_ros.errors import sentence
from modesuite_ros.evaluation.manifest import Aggregate, Manifest
from modesuite_ros.evaluation.report.table import manifest_lines, markdown


def summarise(manifest: Manifest) -> str:
    lines = manifest_lines(manifest)
    parts = [markdown(lines).rstrip()] if lines else []
    if findings := findings_of(manifest):
        parts.append('\n'.join(findings))
    parts.append(f'Decision on {manifest.contract.name}: {manifest.decision}')
    parts[-1] += ''.join(f'\n  - {sentence(reason)}' for reason in manifest.reasons)
    parts.append('This evidence does not support claims about:')
    parts[-1] += ''.join(f'\n  - {sentence(claim)}' for claim in manifest.exclusions)
    return '\n\n'.join(parts)


def findings_of(manifest: Manifest) -> list[str]:
    """Return the comparisons and the figures across training seeds, as sentences."""
    return [
        *(sentence(comparison.summary) for comparison in manifest.comparisons),
        *map(_across_seeds, manifest.aggregates),
    ]


def _across_seeds(aggregate: Aggregate) -> str:
    each = ', '.join(f'{name} {rate:.0%}' for name, rate in aggregate.rates.items())
    interval = 'no interval, as the seeds do not differ'
    if aggregate.interval:
        interval = 'bootstrap interval {:.0%} to {:.0%}'.format(*aggregate.interval)
    return (
        f"Across the {aggregate.role}'s training seeds ({each}), the interquartile mean of "
        f'success is {aggregate.interquartile_mean:.0%} ({interval}).'
    )
