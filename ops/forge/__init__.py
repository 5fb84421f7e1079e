"""GitHub, Gitea and Linear, behind the Protocols of `protocol.py`. Only the runner talks to them."""
