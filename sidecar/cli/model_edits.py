"""`sidecar models add`, `edit` and `remove`."""

from pathlib import Path
from typing import Any

import click

from sidecar.cli import edits
from sidecar.cli.completion import complete_configured_model, complete_model, complete_provider
from sidecar.cli.listings import say
from sidecar.cli.options import BadInput, config_option, options
from sidecar.config.credentials import Credential, model_entry
from sidecar.config.fields import checked_base_url
from sidecar.config.ids import readable_id
from sidecar.config.schema import ModelConfig
from sidecar.config.tree import Data, Edit, apply, get

_PRICES = ("input", "output", "cache_read", "cache_write")

_settings = options(
    click.option("--provider", shell_complete=complete_provider, help="A built-in or custom provider."),
    click.option("--model", help="The provider's id for the model."),
    click.option("--fallback", "fallbacks", multiple=True, metavar="NAME", help="Repeatable, in order."),
    click.option("--price", metavar="IN,OUT[,READ[,WRITE]]", help="USD per million tokens."),
    click.option("--base-url", metavar="URL", help="An address for this model alone."),
    edits.header_option,
    click.option("--temperature", metavar="NUMBER"),
    click.option("--max-output-tokens", metavar="NUMBER"),
    click.option("--reasoning-effort", metavar="EFFORT"),
    click.option("--service-tier", metavar="TIER"),
    click.option("--verbosity", metavar="LEVEL"),
    click.option("--default", is_flag=True, help="Make it the default_model."),
    edits.key_option,
    config_option,
)


@click.command()
@click.argument("name", metavar="PROVIDER/MODEL", nargs=-1, shell_complete=complete_model)
@click.option("--id", "config_id", help="The name to call it by. Default: made from the model's.")
@_settings
def add(
    name: tuple[str, ...],
    config_id: str | None,
    default: bool,
    key_stdin: bool,
    config_path: Path | None,
    **settings: Any,
) -> None:
    """Add a model to the config. With --provider and --model, the argument is the id to call it by."""
    provider, model = settings.pop("provider"), settings.pop("model")
    if provider and model and name and not config_id:
        config_id, name = name[0], name[1:]
    words = [word for word in (provider, *name, model) if word]
    provider, _, model = "/".join(words).partition("/")
    if not model or len(words) > 2:
        raise BadInput("Name the model as PROVIDER/MODEL, as `sidecar models` lists it.")
    key = edits.read_key(f"{provider}/{model}") if key_stdin else None
    with edits.transaction(config_path) as edit:
        models = edit.section("models")
        if config_id in models:
            raise BadInput(f"The model {config_id!r} exists already: change it with `sidecar models edit`.")
        config_id = config_id or readable_id(
            provider, model, {*models, *map(str.lower, edit.section("aliases"))}
        )
        models[config_id] = {"provider": provider.lower(), "model": model}
        _change(edit, config_id, _changes(settings), default, key)
    say(f"Added the model {config_id} ({provider}/{model}).")


@click.command("edit")
@click.argument("config_id", metavar="ID", shell_complete=complete_configured_model)
@edits.unset_option
@_settings
def edit_(
    config_id: str,
    unset: tuple[str, ...],
    default: bool,
    key_stdin: bool,
    config_path: Path | None,
    **settings: Any,
) -> None:
    """Change a configured model."""
    changes = _changes(settings, unset)
    if not (changes or default or key_stdin):
        raise BadInput("Nothing to change: see `sidecar models edit --help`.")
    key = edits.read_key(config_id) if key_stdin else None
    with edits.transaction(config_path) as edit:
        _change(edit, config_id, changes, default, key)
    say(f"Changed the model {config_id}.")


@click.command()
@click.argument("config_id", metavar="ID", shell_complete=complete_configured_model)
@click.option("--force", is_flag=True, help="Also remove the fallbacks, aliases and default that name it.")
@click.option("--keep-key", is_flag=True, help="Leave the stored key of its base_url.")
@config_option
def remove(config_id: str, force: bool, keep_key: bool, config_path: Path | None) -> None:
    """Remove a configured model, and the stored key of its own base_url."""
    with edits.transaction(config_path) as edit:
        entry = _own_entry(config_id, edits.existing(edit.section("models"), config_id, "configured model"))
        del edit.section("models")[config_id]
        if (places := _drop_references(edit, config_id)) and not force:
            raise BadInput(f"{config_id!r} is named in {', '.join(places)}. With --force, those go too.")
        if entry and not keep_key:
            edit.keys[entry] = None
    say(f"Removed the model {config_id}.")


def _changes(settings: dict[str, Any], unset: tuple[str, ...] = ()) -> Data:
    changes = edits.changes_from(settings, unset, ModelConfig.model_fields)
    if price := changes.get("price"):
        rates = [rate.strip() for rate in price.split(",")]
        if not 2 <= len(rates) <= len(_PRICES):
            raise BadInput("A price is INPUT,OUTPUT, then perhaps the cache's read and write rates: 0.6,2.2")
        changes["price"] = dict.fromkeys(_PRICES) | dict(zip(_PRICES, rates, strict=False))
    return changes


def _change(edit: Edit, config_id: str, changes: Data, default: bool, key: Credential | None) -> None:
    """The key of a model's own address moves with it. Without such an address, a key is the provider's."""
    model = edits.existing(edit.section("models"), config_id, "configured model")
    before = _own_entry(config_id, model)
    apply(model, changes)
    after = _own_entry(config_id, model)
    if before and after and before != after and before in edit.stored:
        edit.keys |= {before: None, after: edit.stored[before]}
    if key:
        edit.keys[after or str(get(model, "provider")).lower()] = key
    if default:
        apply(edit.data, {"default_model": config_id})


def _own_entry(config_id: str, model: Data) -> str | None:
    try:
        return model_entry(config_id, checked_base_url(str(get(model, "base_url"))))
    except ValueError:  # it has none; a faulty one is reported when the edit is checked
        return None


def _drop_references(edit: Edit, config_id: str) -> list[str]:
    places = []
    if get(edit.data, "default_model") == config_id:
        apply(edit.data, {"default_model": None})
        places.append("default_model")
    for alias, name in list(edit.section("aliases").items()):
        if name == config_id:
            del edit.section("aliases")[alias]
            places.append(f"aliases.{alias}")
    for other, model in edit.section("models").items():
        listed = get(model, "fallbacks") or []
        fallbacks = listed if isinstance(listed, list) else [listed]
        kept = [fallback for fallback in fallbacks if config_id not in (fallback, get(fallback, "id"))]
        if kept != fallbacks:
            apply(model, {"fallbacks": kept or None})
            places.append(f"models.{other}.fallbacks")
    return places
