"""The day side: what runs in and around the person's own Claude Code conversations.

`hook` runs before every tool call and `statusline` after every response. So they, and all that they import
at their top, do without click, typing, dataclasses, pathlib and the book. This file stays empty.
"""
