#!/bin/sh
# watchdog.sh WORKSPACE PYTHON: hourly, raises the alarm when nights have gone silent.
# Plain sh, so that it works when Python does not. The stamps are described in stamps.py.
#
# An old stamp proves nothing, since the machine may have slept. But it was awake at our previous tick,
# and the poller is due whenever we are. So silence is whatever gave no sign at that tick or since.
set -u
workspace=$1 python=$2
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
SLACK=300 # seconds by which two jobs that are due together may differ
MAX_LOG_BYTES=1000000

desktop() { sh "$here/../notify/desktop.sh" "$@"; }

# stamp NAME: sets $time and $count from it, each 0 if it is absent or damaged.
stamp() {
    time='' count=''
    [ ! -f ".night/stamps/$1" ] || read -r time count <".night/stamps/$1"
    case $time in '' | *[!0-9]*) time=0 ;; esac
    case $count in '' | *[!0-9]*) count=0 ;; esac
}

# The twin of pm/alerts.py. Every writer looks again after writing, so none needs a lock.
sections() {
    for file in .night/alerts/*; do
        text=$(cat "$file" 2>/dev/null) && printf '\n## %s\n\n%s\n' "${file##*/}" "$text"
    done
}
publish() {
    written=nothing
    while standing=$(sections); [ "$standing" != "$written" ]; do
        if [ "$standing" ]; then
            printf '# Alert\n%s\n' "$standing" >.night/ALERT.$$ && mv .night/ALERT.$$ ALERT.md
        else
            rm -f ALERT.md
        fi
        written=$standing
    done
}

# judge CAUSE TITLE FIX: raises the cause, once, if the function of that name succeeds; else clears it.
judge() {
    alert=.night/alerts/watchdog-$1
    if ! "$1"; then
        [ -f "$alert" ] && rm "$alert" && publish && echo "$(date) cleared: $2"
    elif [ ! -f "$alert" ]; then
        mkdir -p .night/alerts
        printf '%s. %s\n' "$2" "$3" >.night/alerts/.$$ && mv .night/alerts/.$$ "$alert"
        publish
        echo "$(date) raised: $2"
        "$python" -I -m ops.capture.alarm "$workspace" "$2" "$3" || desktop "$2" "$3"
    fi
    return 0
}

no_beat() { beat=$(date -r .night/heartbeat +%s) && [ "$beat" -lt $((previous - SLACK)) ]; }

stalled() {
    [ -f .night/heartbeat ] && no_beat || return
    # A laptop may have woken for too short a time to beat, so give it the time for one.
    [ -f "$alert" ] || { sleep 5 && no_beat; }
}

failing() {
    stamp poll-failed
    [ "$count" -ge 3 ]
}

is_old() { stamp "$1" && [ "$time" -lt $((previous - SLACK)) ]; }

silent() {
    ! failing && is_old poll-failed && is_old polled || return
    # A tick lasts as long as the night that it started, so a night is excuse enough, but no cure.
    [ -f "$alert" ] || { [ ! -f .night/heartbeat ] && is_old concluded; }
}

missed() {
    [ ! -f .night/heartbeat ] || return
    stamp window
    owed=$time
    stamp concluded
    [ "$time" -lt "$owed" ] && [ "$owed" -le "$previous" ]
}

if ! cd "$workspace" || ! (umask 077 && mkdir -p .night/stamps .night/logs); then
    [ -f "$here/workspace-gone" ] ||
        desktop "No night can start" "$workspace cannot be opened. Restore it, or run: night schedule off --all"
    : >"$here/workspace-gone"
    exit 1
fi
[ ! -f "$here/workspace-gone" ] || rm "$here/workspace-gone"

for log in .night/logs/poller.log .night/logs/watchdog.log; do
    [ ! -f $log ] || [ $(($(wc -c <$log))) -le $MAX_LOG_BYTES ] || mv $log $log.1
done
exec </dev/null >>.night/logs/watchdog.log 2>&1

now=$(date +%s)
stamp watched
previous=$time
# A tick caught up on waking may come just before a regular one, with no time between for any sign.
[ "$now" -lt "$previous" ] || [ $((now - previous)) -ge 60 ] || exit 0
[ "$now" -gt "$previous" ] || previous=0 # the clock was set back
echo "$now" >.night/stamps/watched

judge stalled "A night has stopped in mid-run" \
    "Its work is kept. In $workspace, see 'night status'; 'night run' takes it up again."
judge failing "The poller keeps failing" \
    "See $workspace/.night/logs/poller.log. If the program is gone, install it again and run 'night schedule on'."
judge silent "The poller has stopped" \
    "No night will start. In $workspace, run 'night schedule on'."
judge missed "A night was due and did not run" \
    "See $workspace/.night/logs/poller.log, or run 'night doctor'."
