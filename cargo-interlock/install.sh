#!/bin/sh
# Installs a release of Interlock under INTERLOCK_PREFIX (by default ~/.local), once its checksum matches.
set -eu

fail() {
    echo "error: $1" >&2
    exit 1
}

# Says what `interlock run` needs of this Linux machine. The hook and the gate need none of it.
advise_on_sandbox() {
    if ! command -v bwrap >/dev/null; then
        echo "note: bubblewrap is not installed, and 'interlock run' does not start without it."
        if command -v apt-get >/dev/null; then
            echo "      Run: sudo apt-get install bubblewrap"
        elif command -v dnf >/dev/null; then
            echo "      Run: sudo dnf install bubblewrap"
        elif command -v pacman >/dev/null; then
            echo "      Run: sudo pacman -S bubblewrap"
        elif command -v zypper >/dev/null; then
            echo "      Run: sudo zypper install bubblewrap"
        else
            echo "      Install your system's package 'bubblewrap'."
        fi
    fi
    kernel=$(uname -r)
    case $kernel in
    [0-4].* | 5.[0-9].* | 5.1[0-8].*)
        echo "note: the write supervisor needs Linux 5.19, and this is $kernel."
        echo "      'interlock run' will use read-only mounts, which protect less."
        ;;
    esac
    # Only a run can tell: the kernel may have these built in, or load them when they are first used.
    echo "note: for rules about hosts, 'interlock run' needs nftables with NAT in the kernel, and says if it is missing."
}

# In a function, so that a download that was cut short runs nothing.
main() {
    # The release workflow fills this in.
    release=${INTERLOCK_RELEASE_URL:-@RELEASE_URL@}
    prefix=${INTERLOCK_PREFIX:-$HOME/.local}
    case $release in
    https://* | http://127.0.0.1:*) ;;
    *) fail "set INTERLOCK_RELEASE_URL to the https address of a release's files" ;;
    esac

    suffix=
    case $(uname -s) in
    Linux) system=linux ;;
    Darwin) system=darwin ;;
    MINGW* | MSYS* | CYGWIN*) system=windows suffix=.exe ;;
    *) fail "there is no build for $(uname -s); use cargo install" ;;
    esac
    case $(uname -m) in
    x86_64 | amd64) machine=amd64 ;;
    aarch64 | arm64) machine=arm64 ;;
    *) fail "there is no build for $(uname -m); use cargo install" ;;
    esac
    [ "$system-$machine" != windows-arm64 ] || fail "there is no build for Windows on Arm; use cargo install"
    archive=interlock_${system}_$machine.tar.gz

    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    for file in checksums.txt "$archive"; do
        curl --fail --silent --show-error --location --proto-redir =https --output "$work/$file" "$release/$file" ||
            fail "could not download $release/$file"
    done
    expected=$(awk -v name="$archive" '$2 == name { print $1 }' "$work/checksums.txt")
    if command -v sha256sum >/dev/null; then
        found=$(sha256sum <"$work/$archive")
    else
        found=$(shasum -a 256 <"$work/$archive")
    fi
    [ "${found%% *}" = "$expected" ] || fail "$archive does not match its checksum, so nothing was installed"

    tar -xzf "$work/$archive" -C "$work"
    "$work/interlock$suffix" version >/dev/null || fail "this build does not run here; use cargo install"
    # An agent blocks every call if its hook cannot start, so this is tried before anything is replaced.
    "$work/interlock-hook$suffix" --help >/dev/null || fail "interlock-hook does not run here; use cargo install"
    mkdir -p "$prefix/bin"
    for program in "interlock-hook$suffix" "interlock$suffix" "cargo-interlock$suffix"; do
        # By a rename, because a hook may start the program at any moment.
        cp "$work/$program" "$prefix/bin/.$program.new"
        mv -f "$prefix/bin/.$program.new" "$prefix/bin/$program"
    done
    "$prefix/bin/interlock$suffix" man "$prefix/share/man/man1"
    echo "installed interlock, interlock-hook and cargo-interlock in $prefix/bin"
    case :$PATH: in
    *:"$prefix/bin":*) ;;
    *) echo "Add $prefix/bin to PATH." ;;
    esac
    case $system in
    linux) advise_on_sandbox ;;
    darwin) echo "note: the sandbox, 'interlock run', needs Linux." ;;
    windows) echo "note: the sandbox, 'interlock run', needs Linux, and Windows has no output filter." ;;
    esac
    echo "Next, also after an upgrade: run 'interlock setup', restart your agents, and check with 'interlock doctor'."
}

main
