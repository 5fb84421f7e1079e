"""`night serve`: the report with buttons, and the pages around it.

`server` listens, and `access` turns strangers away. A GET renders one of `pages`, `job_pages` or `day`, and
changes nothing. The one POST is the press of a button: `buttons` says which are offered, `actions` does what
the commands do, and `presses` runs that in the background and keeps its result.
"""
