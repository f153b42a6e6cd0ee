"""The result of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    name: str
    status: Literal['ok', 'warn', 'fail', 'skipped']
    detail: str
    fix: str = ''


def judged(name: str, good: object, detail: str, fix: str, *, needed: bool = True) -> Finding:
    """A check that is not `needed` warns: the stack copes, with less to spare."""
    if good:
        return Finding(name, 'ok', detail)
    return Finding(name, 'fail' if needed else 'warn', detail, fix)


def failed(name: str, cause: object) -> Finding:
    """Split an error, which always ends in its remedy, into what was found and what to do."""
    text = str(cause).rstrip('.')
    cut = text.rfind('; ') if '; ' in text else text.rfind(': ')
    if cut < 0:
        return Finding(name, 'fail', text, 'correct it and run modesuite doctor again')
    return Finding(name, 'fail', text[:cut], text[cut + 2 :])
