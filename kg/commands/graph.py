import typer

from kg.commands import canonical

app = typer.Typer(help="Build, import and look at graphs.")
app.add_typer(canonical.app)
