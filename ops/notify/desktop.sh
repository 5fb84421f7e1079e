#!/bin/sh
# Show a desktop notification: desktop.sh TITLE BODY. Both stay data. In sh, so that the watchdog can use it.
if command -v osascript >/dev/null; then
    exec osascript -e 'on run a' -e 'display notification (item 1 of a) with title (item 2 of a)' -e 'end run' \
        -- "$2" "$1"
elif command -v notify-send >/dev/null; then
    # notify-send reads backslash escapes in a body, and the desktop reads markup.
    body=$(printf '%s' "$2" | sed 's/\\/\\\\/g; s/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g')
    : "${DBUS_SESSION_BUS_ADDRESS:=unix:path=/run/user/$(id -u)/bus}" # cron sets none
    export DBUS_SESSION_BUS_ADDRESS
    exec notify-send --app-name='Night Orders' -- "$1" "$body"
fi
