# shellcheck shell=sh
# Getting what a fresh machine lacks. Sourced by install.sh and tests/run, from the top of the source tree.

has() { command -v "$1" >/dev/null 2>&1; }
say() { printf '%s\n' "$*" >&2; }
die() {
    say "$@"
    exit 1
}

# package_name MANAGER NAME: what MANAGER calls the package that Debian calls NAME.
package_name() {
    case $1:$2 in
    dnf:postgresql | zypper:postgresql) echo postgresql-server ;;
    brew:postgresql) echo postgresql@17 ;;
    brew:chromium) echo google-chrome ;;
    brew:nodejs | brew:npm) echo node ;;
    *) echo "$2" ;;
    esac
}

# get_packages NAME...: install system packages; directly as root, else through sudo, else print the line.
get_packages() {
    [ $# -gt 0 ] || return 0
    for manager in apt-get dnf pacman zypper brew ''; do
        has "$manager" && break
    done
    case $manager in
    apt-get) line='apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends' ;;
    dnf) line='dnf install -q -y' ;;
    pacman) line='pacman -S --needed --noconfirm' ;;
    zypper) line='zypper --non-interactive install' ;;
    brew) line='brew install' ;;
    *)
        say "Install these with your package manager, then run this again: $*"
        return 1
        ;;
    esac
    for package; do
        line="$line $(package_name "$manager" "$package")"
    done
    if [ "$(id -u)" = 0 ] || [ "$manager" = brew ]; then
        say "Installing $*"
        sh -c "$line" >&2 && return
    elif has sudo && { [ -t 0 ] || sudo -n true 2>/dev/null; }; then
        say "Installing $*, which takes sudo"
        sudo sh -c "$line" >&2 && return
    fi
    say "Could not install $*. Run this line, then try again:"
    say "  sudo sh -c '$line'"
    return 1
}

# Prints the packages that the fence needs and this machine lacks. macOS has its sandbox built in.
lacking_for_the_fence() {
    [ "$(uname -s)" = Linux ] || return 0
    has bwrap || echo bubblewrap
    has socat || echo socat
}

find_python() {
    for python in python3 python3.15 python3.14 python3.13 python3.12 python3.11; do
        if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            command -v "$python"
            return
        fi
    done
    return 1
}

# make_environment DIR PIP-ARGUMENT...: install into the virtual environment DIR, at the pinned versions.
make_environment() {
    environment=$1
    shift
    if has uv; then
        "$environment/bin/python" -I -c pass 2>/dev/null || {
            rm -rf "$environment"
            uv venv --quiet --python "$(find_python || echo '>=3.11')" "$environment"
        }
        uv pip install --quiet --python "$environment/bin/python" \
            --constraint .constraints.txt --reinstall-package night-orders "$@"
    else
        "$environment/bin/python" -I -c 'import pip' 2>/dev/null || {
            python=$(find_python) || die "Python 3.11 or newer was not found. Install it, or uv, and run this again."
            "$python" -I -c 'import ensurepip' 2>/dev/null || get_packages "${python##*/}-venv" || exit 1
            "$python" -I -m venv --clear "$environment"
        }
        "$environment/bin/python" -I -m pip install --quiet --disable-pip-version-check \
            --constraint .constraints.txt "$@"
    fi
}
