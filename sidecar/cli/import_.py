"""`sidecar import`: bring over another tool's config."""

from pathlib import Path

import click

from sidecar.cli.edits import transaction
from sidecar.cli.listings import note, say
from sidecar.cli.options import BadInput, config_errors, config_option
from sidecar.cli.views.figures import plural
from sidecar.config.blade import Imported, convert, read_blade
from sidecar.config.rewriting import is_same
from sidecar.config.tree import Edit, apply, get


@click.group()
def command() -> None:
    """Bring over another tool's config."""


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@config_option
@config_errors()
def blade(file: Path, config_path: Path | None) -> None:
    """Add the providers and models of a Blade Code config, such as ~/.blade/config.json.

    Nothing that the config has already is replaced, and no key is copied.
    """
    source = read_blade(file)
    with transaction(config_path) as edit:
        imported = convert(source, taken=())
        if _clashes(edit, imported):
            imported = convert(source, taken=edit.section("models"))
        if clashes := _clashes(edit, imported):
            raise BadInput(f"Nothing was imported: the config has other settings in {', '.join(clashes)}.")
        edit.section("providers").update(imported.providers | edit.section("providers"))
        edit.section("models").update(imported.models | edit.section("models"))
        default = get(edit.data, "default_model") or imported.default_model
        apply(edit.data, {"default_model": default})
    for remark in imported.notes:
        note(remark)
    if imported.default_model not in (None, default):
        note(f"default_model stays {default}")
    say(
        f"Imported {plural(len(imported.models), 'model')} and {plural(len(imported.providers), 'provider')}."
    )


def _clashes(edit: Edit, imported: Imported) -> list[str]:
    return [
        f"{section}.{name}"
        for section, entries in (("providers", imported.providers), ("models", imported.models))
        for name, entry in entries.items()
        if name in edit.section(section) and not is_same(edit.section(section)[name], entry)
    ]
