# shellcheck shell=sh
# SHELL FOLDER START READY STOP: a service's whole life, inside its sandbox.
# START may stay in the foreground or leave a daemon. The runner and this script talk by files in $TMPDIR.
shell=$1 start=$3 ready=$4 stop=$5
cd "$2" || exit

if [ -e /proc/net/tcp ]; then # Linux: the loopback is our own, so the runner comes in by a socket
    socat "UNIX-LISTEN:$TMPDIR/door,fork,backlog=128" "TCP4:127.0.0.1:$PORT" &
    until [ -S "$TMPDIR/door" ]; do sleep 0.01; done
    : "${ready:=socat -u /dev/null TCP4:127.0.0.1:$PORT}"
fi
: "${ready:=nc -z 127.0.0.1 $PORT}"

("$shell" -c "$start" || : >"$TMPDIR/failed") &
until "$shell" -c "$ready" >"$TMPDIR/ready.log" 2>&1; do
    if [ -e "$TMPDIR/failed" ] || [ ! -e "$TMPDIR/wanted" ]; then
        cat "$TMPDIR/ready.log"
        exit 1
    fi
    sleep 0.1
done
: >"$TMPDIR/ready"

while [ -e "$TMPDIR/wanted" ]; do sleep 0.2; done
"$shell" -c "$stop"
