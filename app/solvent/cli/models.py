import typer

from solvent.cli.terminal import print_table


def models() -> None:
    """List the registered models and their versions."""
    from solvent.registry.catalogue import Catalogue
    from solvent.store.times import written

    rows = [
        (
            name,
            number,
            ", ".join(alias for alias, at in listed.aliases.items() if at == number),
            version.tags.get("learners", ""),
            version.tags.get("auc", ""),
            version.tags.get("verdict", ""),
            written(version.created),
        )
        for name, listed in Catalogue().listing().items()
        for number, version in listed.versions.items()
    ]
    if rows:
        print_table(
            ("Model", "Version", "Aliases", "Learners", "AUC", "Verdict", "Registered (UTC)"), rows
        )
    else:
        typer.echo("There are no models yet. Train one with `solvent train`.")
