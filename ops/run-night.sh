#!/bin/sh
# A night, in order. `night run` starts this with the lock held and the night's record open.
# A stage reads and writes the logbook, and its exit code says whether the night goes on.

stage() {
    "$NIGHT_PYTHON" -I -m ops stage "$@"
}

trap : INT TERM HUP # a signal winds the running stage down; the night is still scored

stage gate &&         # paused? anything to do? money, quota and power for it? does the fence hold?
    stage canary &&   # one tiny real turn proves the login
    stage snapshot && # record each base, open the night branches, save uncommitted changes
    stage work        # the jobs, along their graph

stage score --after $? # however the others ended: the report, the alert, the verdict
