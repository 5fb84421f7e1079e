#!/bin/sh
# Installs Night Orders from this source tree into an environment of its own. Safe to repeat.
set -eu

usage() {
    cat <<'TEXT'
Usage: ./install.sh [--demo | --workers | --uninstall]

Installs `night`, `graph`, `night-guard` and `night-hook` into ~/.local/bin.
On a terminal it goes on to `night init`.

  --demo       run `night demo` instead: a whole night with a scripted model, no login and no spend
  --workers    install Dask too, for jobs on several machines, and stop there
  --uninstall  turn off every schedule and remove the program; workspaces and branches stay
TEXT
}

venv=${XDG_DATA_HOME:-$HOME/.local/share}/night-orders/venv
links=$HOME/.local/bin
commands='night graph night-guard night-hook'
started_in=$PWD
CDPATH='' cd -- "$(dirname -- "$0")"
. ops/provision.sh

is_our_link() { [ "$(readlink "$links/$1")" = "$venv/bin/$1" ]; }

mention_the_path() {
    case :$PATH: in
    *:"$links":*) ;;
    *) say "To use \`night\`, run this and add it to your shell's profile: export PATH=\"\$HOME/.local/bin:\$PATH\"" ;;
    esac
}

install() {
    has git || die "git was not found. Install it and run this again."
    # shellcheck disable=SC2046 # a list of package names
    get_packages $(lacking_for_the_fence) || fence=missing
    say "Installing Night Orders into $venv"
    make_environment "$venv" ".${extra-}"
    mkdir -p "$links"
    for name in $commands; do
        if is_our_link "$name"; then
            continue
        elif [ -e "$links/$name" ]; then
            say "$links/$name is another program's and was left alone. Ours is $venv/bin/$name."
        else
            ln -sf "$venv/bin/$name" "$links/$name"
        fi
    done
    trap mention_the_path EXIT # last, or the demo would scroll it away
    [ "${fence-}" != missing ] || die "Night Orders is installed, but no night runs without the packages above."
    cd "$started_in"
}

uninstall() {
    # A watchdog that outlived the program would raise its alarm for ever.
    if [ -d "$venv" ] && ! "$venv/bin/night" schedule off --all; then
        die "The schedules could not be turned off. Run ./install.sh to mend the installation, then uninstall."
    fi
    for name in $commands; do
        if is_our_link "$name"; then rm "$links/$name"; fi
    done
    rm -rf "$venv"
    rmdir "${venv%/*}" 2>/dev/null || true
    say "Night Orders is removed. Your workspaces and night branches are as they were."
}

offer_the_schedule() {
    printf 'Start nights by themselves? This loads two background jobs and tests your login. [y/N] '
    read -r answer || answer=
    case $answer in
    [yY]*) "$venv/bin/night" schedule on ;;
    *) say "Later, then: night schedule on" ;;
    esac
}

case $* in
--demo)
    install
    "$venv/bin/night" demo
    ;;
--workers)
    extra='[workers]'
    install
    say "Installed, with Dask. See docs/workers.md for what each machine needs."
    ;;
--uninstall) uninstall ;;
-h | --help) usage ;;
'')
    install
    if [ -t 0 ] && [ -t 1 ]; then
        "$venv/bin/night" init
        offer_the_schedule
    else
        say "Installed. Next: night demo, or night init --repo PATH"
    fi
    ;;
*)
    usage >&2
    exit 2
    ;;
esac
