"""The `livedet` command. Its modules import the heavy libraries only once a command runs."""
