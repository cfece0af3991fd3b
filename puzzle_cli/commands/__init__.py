"""One module per command. Each imports heavy libraries only as it runs, to keep `--help` quick."""
