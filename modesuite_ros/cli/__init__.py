"""The `modesuite` command: one module a command, importing its work only when it runs."""
