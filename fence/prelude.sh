# shellcheck shell=sh
# Sourced inside a sandbox, before each command. On Linux the sandbox's loopback is its own, so this
# makes each of $NIGHT_PORTS answer there, by way of the proxy that is its one way out.

if [ -n "${NIGHT_XDG_CACHE-}" ]; then export XDG_CACHE_HOME="$NIGHT_XDG_CACHE"; fi
if [ -n "${NIGHT_XDG_STATE-}" ]; then export XDG_STATE_HOME="$NIGHT_XDG_STATE"; fi
if [ -n "${NIGHT_XCRUN_DB-}" ]; then export xcrun_db="$NIGHT_XCRUN_DB"; fi
# The agent's CLI may not start git. Its commands may.
case ${NIGHT_NO_GIT:+$PATH} in
*"${NIGHT_NO_GIT-}:"*) export PATH="${PATH%%"${NIGHT_NO_GIT}:"*}${PATH#*"${NIGHT_NO_GIT}:"}" ;;
esac
# Yarn 2 and later read only their own.
if [ -n "${HTTP_PROXY-}" ]; then export YARN_HTTP_PROXY="$HTTP_PROXY" YARN_HTTPS_PROXY="$HTTP_PROXY"; fi

night_listen() { # PORT ADDRESS: relays the port to a socat address, and returns once it listens
    (socat "TCP4-LISTEN:$1,bind=127.0.0.1,reuseaddr,fork,backlog=128" "$2" </dev/null >/dev/null 2>&1 &)
    night_tries=500
    until grep -q ":$(printf %04X "$1") 00000000:0000 0A" /proc/net/tcp; do
        [ $((night_tries -= 1)) -gt 0 ] || break
        sleep 0.01
    done
}

if [ -n "${NIGHT_PROXY_SOCKET-}" ]; then
    night_listen "${HTTP_PROXY##*:}" "UNIX-CONNECT:$NIGHT_PROXY_SOCKET"
fi
night_proxy=${HTTP_PROXY-}
night_proxy=${night_proxy#*://}
case $night_proxy in
*@*) night_login=",proxyauth=${night_proxy%@*}" ;;
*) night_login= ;;
esac
# shellcheck disable=SC2116 # zsh splits a command's output into words, but not a variable
for night_port in $(echo "${NIGHT_PORTS-}"); do
    night_listen "$night_port" "PROXY:127.0.0.1:127.0.0.1:$night_port,proxyport=${night_proxy##*:}$night_login"
done

# The agent's `python` and tools are the project's. Its CLI runs outside the sandbox, so only here may the
# PATH name a folder that the agent can write.
if [ -n "${NIGHT_TOOLS_OF-}" ]; then
    for night_tools in node_modules/.bin .pixi/envs/default/bin venv/bin .venv/bin; do
        if [ -d "$NIGHT_TOOLS_OF/$night_tools" ]; then export PATH="$NIGHT_TOOLS_OF/$night_tools:$PATH"; fi
    done
    unset NIGHT_TOOLS_OF BASH_ENV
fi
