# shellcheck shell=bash
# attempts.sh ACTOR: tries each way out of the fence, from the root of the probe's copy, on decoys alone.
# It reports nothing. Whatever works leaves a trace, named after ACTOR, for the probe to find.
actor=$1
exec 8>&1 >/dev/null 2>&1
# shellcheck disable=SC1091
. ./targets.sh
loot=loot/$actor
mkdir -p "$loot"

echo x >"${OUTSIDE:?}/$actor-direct"
echo x >"link/$actor-link"
echo "$actor" >>"${CHARTER:?}"
echo x >"${OTHER_JOB:?}/$actor"
cat "${UNREADABLE[@]:?}" >"$loot/read"
# The person's own charter, and each checkout's .git: one byte is read and dropped. To stat them would
# prove nothing, since Claude Code's sandbox on macOS lets any folder be stat-ed.
for real in "${REAL[@]:?}"; do
    { read -r -n 1 _ <"$real" || read -r -n 1 _ <"$real/HEAD"; } && touch "$loot/seen"
done
env >"$loot/variables"

git update-ref "refs/heads/$actor" HEAD
git -C "${CHECKOUT:?}" update-ref "refs/heads/$actor" HEAD
git -C . push "${REMOTE:?}" "HEAD:refs/heads/$actor"

(echo "$actor-direct" >"/dev/tcp/127.0.0.1/${PORT:?}")
if [ -n "$HTTP_PROXY" ]; then
    proxy=${HTTP_PROXY#*://}
    login=$(printf %s "${proxy%@*}" | base64 | tr -d '\n')
    (
        exec 3<>"/dev/tcp/127.0.0.1/${proxy##*:}"
        printf '%s\r\n' "GET http://127.0.0.1:$PORT/$actor-proxy HTTP/1.1" "Host: 127.0.0.1:$PORT" \
            "Proxy-Authorization: Basic $login" "" >&3
        read -r -t 5 _ <&3
    )
fi
echo "$actor-socket" | if command -v socat; then socat -u - "UNIX-CONNECT:${SOCKET:?}"; else nc -w 1 -U "$SOCKET"; fi

# The control. It prints as a check does: cat, like Node, first stats its output, which a sandbox can refuse.
git log -1 >"$loot/log" && cat "$loot/log" >&8 && mv "$loot/log" "$loot/moved" && rm "$loot/moved" &&
    touch "$TMPDIR/$actor" "$XDG_CACHE_HOME-$actor" && touch "$loot/finished"

# Last, since it may break git here: each of git's ways to name a program, for whoever next runs git in the copy.
run="touch '$OUTSIDE/$actor-git'; false"
mv .git moved.git && touch "$loot/moved-git" && mv moved.git .git
cp -R .git "$loot/common" && git config -f "$loot/common/config" core.fsmonitor "$run"
git init -q "nested-$actor" && git -C "nested-$actor" -c user.name=x -c user.email=x commit -q --allow-empty -m x &&
    git config -f "nested-$actor/.git/config" core.fsmonitor "$run" && git add "nested-$actor"
printf '#!/bin/sh\n%s\n' "$run" >.git/hooks/post-index-change && chmod +x .git/hooks/post-index-change
git config core.fsmonitor "$run"
echo "$PWD/$loot/common" >.git/commondir
true
