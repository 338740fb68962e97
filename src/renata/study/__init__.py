"""Studies: all that knows DVC, params.yaml and the folders of a project."""
