"""Commands that make and work in a workspace."""

import importlib
from pathlib import Path

import click

from byeglasses.cli.options import EXISTING, FILE, NEW_FOLDER
from byeglasses.memory import keep_freed_memory

STAGES = ("ingest", "align", "parse", "pool", "synthesize", "search", "ablate", "train", "evaluate", "report")
NETWORKS = ("bisenet", "resnet34", "mobilefacenet")


@click.command()
@click.argument("directory", type=NEW_FOLDER)
def init(directory: Path) -> None:
    """Make a workspace: a Git and DVC repository with the pipeline in it."""
    from byeglasses.pipeline.scaffold import create_workspace

    create_workspace(directory)
    click.echo(f"Made {directory}. Run `dvc repro` there.")


@click.command()
@click.argument("name")
@click.option("--celeba", type=EXISTING, help="CelebA: a folder or a zip.")
@click.option("--celebamask", type=EXISTING, help="CelebAMask-HQ.")
@click.option("--meglass", type=EXISTING, help="MeGlass, with its four test lists.")
@click.option("--rof", type=EXISTING, help="ROF, as its download script leaves it.")
@click.option("--identities", type=EXISTING, help="A folder of people to train recognizers on.")
@click.option("--people", type=EXISTING, help="Your own folder of people.")
def preset(name: str, **paths: Path | None) -> None:
    """Apply sample, cpu, paper or a preset file to params.yaml."""
    from byeglasses.pipeline.scaffold import apply_preset
    from byeglasses.pipeline.workspace import Workspace

    changes = apply_preset(Workspace.here(), name, {source: path for source, path in paths.items() if path})
    click.echo("\n".join(changes) or "params.yaml already has these values.")


@click.command()
@click.argument("name", type=click.Choice(STAGES + NETWORKS))
def stage(name: str) -> None:
    """Run one stage of the pipeline, as `dvc repro` does."""
    from byeglasses.pipeline.optional import run_optional
    from byeglasses.pipeline.workspace import Workspace

    keep_freed_memory()
    workspace = Workspace.enter()
    settings = workspace.settings()
    if name in NETWORKS:
        run_optional(name, workspace, settings)
    else:
        importlib.import_module(f"byeglasses.pipeline.stages.{name}").run(workspace, settings)


@click.command()
@click.argument("study", type=FILE)
@click.option("--dry-run", is_flag=True, help="List the trials and their resources, and stop.")
@click.option("--address", envvar="RAY_ADDRESS", help="A Ray cluster to run on.")
@click.option(
    "--storage", envvar="BYEGLASSES_STORAGE", help="A URI that all its nodes reach, such as s3://bucket/path."
)
@click.option(
    "--autoscale", envvar="BYEGLASSES_AUTOSCALE", is_flag=True, help="Wait for workers that are yet to start."
)
def sweep(study: Path, dry_run: bool, address: str | None, storage: str | None, autoscale: bool) -> None:
    """Run or resume a study, here or on a Ray cluster."""
    from byeglasses.pipeline.cluster import Cluster
    from byeglasses.pipeline.study import load_study, plan
    from byeglasses.pipeline.workspace import Workspace

    file, workspace = study.absolute(), Workspace.enter()
    loaded, cluster = load_study(file, workspace.settings()), Cluster(address, storage, autoscale)
    if dry_run:
        click.echo(plan(loaded))
    else:
        from byeglasses.pipeline.sweep import sweep

        sweep(workspace, loaded, cluster, workspace.result("studies") / loaded.name)


@click.command()
@click.option("--port", default=5000, show_default=True, type=click.IntRange(1, 65535))
def dashboard(port: int) -> None:
    """Serve MLflow's UI for this workspace, on loopback."""
    from byeglasses.pipeline.server import dashboard
    from byeglasses.pipeline.workspace import Workspace

    raise SystemExit(dashboard(Workspace.here(), port))


@click.command()
@click.argument("sources", nargs=-1)
@click.option("-o", "--output", type=NEW_FOLDER, default="report", show_default=True)
def report(sources: tuple[str, ...], output: Path) -> None:
    """Write a page, and CSV, LaTeX, SVG and picture files, for any runs or studies.

    Each source is a study's name, a study's folder, or the id of an MLflow run. With none, the report
    covers what `dvc repro` made.
    """
    from byeglasses.pipeline.report.export import export
    from byeglasses.pipeline.report.sources import sections_of
    from byeglasses.pipeline.workspace import Workspace

    export(sections_of(Workspace.here(), sources), output)
    click.echo(f"Wrote {output / 'report.html'}, with its tables and figures beside it.")


COMMANDS = [init, preset, stage, sweep, dashboard, report]
