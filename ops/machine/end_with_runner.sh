#!/bin/sh
# end_with_runner.sh INPUT COMMAND...: becomes COMMAND, but ends it should the runner die.
# Standard input is a pipe that only the runner holds, so reading it returns when the runner is gone,
# however it went. Without this an orphaned agent goes on spending.
exec 9<&0
(
    trap '' INT TERM HUP
    read -r _ <&9
    tenths=0
    while [ $tenths -lt 50 ] && kill -0 $$; do
        # SIGINT lets an agent write its result and its cost. Twice, for one that was still starting.
        case $tenths in 0 | 15) kill -INT $$ ;; esac
        sleep 0.1
        tenths=$((tenths + 1))
    done
    kill -KILL 0
) >/dev/null 2>&1 &
ulimit -f 8388608 2>/dev/null # blocks: no single file grows past 4 GB (8 where a block is 1 KB)
input=$1
shift
exec "$@" <"$input" 9<&-
