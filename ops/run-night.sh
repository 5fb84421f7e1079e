#!/bin/sh
# A night, in order. `night run` starts this with the lock held and the night's record open.
# A stage reads and writes the logbook, and its exit code says whether the night goes on.
#
#   gate      paused? what is new on the forge? anything to do? money, quota and power for it? does the fence hold?
#   canary    one tiny real turn proves the login
#   snapshot  record each base, open the night branches, save uncommitted changes
#   work      the jobs, along their graph
#   offer     pull requests, where the charter asks for them
#   learn     what keeps going wrong goes into the inbox
#   score     the report, the alert, the verdict

stage() {
    "$NIGHT_PYTHON" -I -m ops stage "$@"
}

trap : INT TERM HUP # a signal winds the running stage down; the night is still scored

stage gate canary snapshot work    # up to the first that says no; together, for one start of Python
stage offer learn score --after $? # however the others ended
