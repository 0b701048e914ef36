"""One module a stage of `dvc.yaml`, each with a `run(workspace, settings)`."""
