"""The command that checks notes."""

import click

from .shared import BAD_INPUT, STATUS, as_json, save, timeout


@click.command()
@click.argument("notes", nargs=-1, required=True)
@click.option("--strict", is_flag=True, help="Fail a rounded =. A rounded ≈ still passes.")
@click.option("--all", "every", is_flag=True, help="List every link, and why any is unchecked.")
@timeout
@as_json
def check(
    notes: tuple[str, ...], strict: bool, every: bool, timeout: float | None, as_json: bool
) -> int:
    """Check the hand-computed examples in notes.

    NOTES are Markdown, LaTeX or text files, or folders of them.
    """
    import json

    from ..jobs.check import check

    result = check(*notes, strict=strict, timeout=timeout)
    if as_json:
        click.echo(json.dumps(result.to_json()))
    else:
        click.echo("\n".join([*result.messages(every), result.summary()]))
    for warning in result.warnings:
        click.echo(f"warning: {warning}", err=True)
    save(result, None)
    return BAD_INPUT if result.problems else STATUS[result.verdict]
