#!/bin/sh
# tether.sh INPUT COMMAND...: becomes COMMAND, but ends it should the runner die.
# Standard input is a pipe that only the runner holds, so reading it returns when the runner is gone,
# however it went. Without this an orphaned agent goes on spending.
exec 9<&0
(
    trap '' INT TERM HUP
    read -r _ <&9
    kill -INT $$ # lets an agent write its result and its cost
    tenths=50
    while [ $((tenths -= 1)) -gt 0 ] && kill -0 $$; do sleep 0.1; done
    kill -KILL 0
) >/dev/null 2>&1 &
ulimit -f 8388608 2>/dev/null # blocks: no single file grows past 4 GB (8 where a block is 1 KB)
input=$1
shift
exec "$@" <"$input" 9<&-
