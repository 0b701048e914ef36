"""The `byeglasses` command. Commands import what they need when they run, so that `--help` is quick."""

from typing import Any

import click

from byeglasses.cli import benchmarks, experiments, photos
from byeglasses.errors import UserError

_EXTRAS = dict.fromkeys(("dvc", "filelock", "matplotlib", "mlflow", "optuna", "ray", "requests"), "pipeline")
_EXTRAS |= dict.fromkeys(("onnx", "onnxscript"), "export")
_DISK_FAULTS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}." if error.filename else str(error)
            ) from error
        except ModuleNotFoundError as error:
            if error.name not in _EXTRAS:
                raise
            raise click.ClickException(
                f"This command needs byeglasses installed with its `{_EXTRAS[error.name]}` extra."
            ) from error
        except Exception as error:
            if fault := _database_fault(error):
                raise click.ClickException(f"A database could not be written: {fault}.") from error
            raise


def _database_fault(error: BaseException | None) -> BaseException | None:
    """SQLite's own word that the disk is full or read-only, which MLflow wraps twice."""
    while error and not getattr(error, "sqlite_errorname", "").startswith(_DISK_FAULTS):
        error = error.__cause__ or error.__context__
    return error


@click.group(cls=_Commands, commands=[*photos.COMMANDS, *experiments.COMMANDS, *benchmarks.COMMANDS])
@click.version_option(package_name="byeglasses")
def main() -> None:
    """Remove eyeglasses from faces and measure what that does to recognition."""
