#!/bin/sh
# poller.sh WORKSPACE PYTHON: one tick, as the scheduler runs it every ten minutes.
# It counts failures here, in sh, because a broken Python cannot.
set -u
python=$2
cd "$1" || exit 1
[ -d .night/stamps ] && [ -d .night/logs ] || (umask 077 && mkdir -p .night/stamps .night/logs) || exit 1
exec </dev/null >>.night/logs/poller.log 2>&1

# Secrets stay in this file, out of the scheduler's. What sh says about a bad line could quote one.
take_secrets() {
    trap 'echo "A line of .night/env failed. Write each as NAME=value, with no space around the =."' EXIT
    plain=$(printf '1s/^\357\273\277//; s/\r$//') # no byte-order mark, and any line end
    set -ae
    eval "$(LC_ALL=C sed "$plain" .night/env | LC_ALL=C tr '\r' '\n')" 2>/dev/null
    trap - EXIT
}

(
    [ ! -f .night/env ] || take_secrets
    exec "$python" -I -m ops poll --home .
) &
tick=$!
trap 'kill $tick; wait $tick; exit $?' TERM INT HUP
wait $tick
status=$?

failed=.night/stamps/poll-failed
if [ $status != 0 ]; then
    count=0
    [ ! -f $failed ] || read -r _ count <$failed
    case $count in '' | 0* | *[!0-9]*) count=0 ;; esac
    echo "$(date +%s) $((count + 1))" >$failed
elif [ -f $failed ]; then
    rm $failed
fi
exit $status
