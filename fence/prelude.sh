# shellcheck shell=sh
# Sourced inside a sandbox, before each command. On Linux the sandbox's loopback is its own, so this
# makes each of $NIGHT_PORTS answer there, by way of the proxy that is its one way out.

if [ -n "${NIGHT_XDG_CACHE-}" ]; then export XDG_CACHE_HOME="$NIGHT_XDG_CACHE"; fi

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
