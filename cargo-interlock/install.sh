#!/bin/sh
# Installs a release of Interlock under INTERLOCK_PREFIX (by default ~/.local), once its checksum matches.
set -eu

fail() {
    echo "error: $1" >&2
    exit 1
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
}

main
