# shellcheck shell=bash
# Sourced by the other scripts, which then run in the root of the checkout.

set -euo pipefail
shopt -s inherit_errexit
script=$(realpath "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR=$target
# A Rust that scripts/setup has just installed is not on the caller's PATH yet.
rustup_bin=${CARGO_HOME:-$HOME/.cargo}/bin
if [[ -x $rustup_bin/cargo ]]; then PATH=$rustup_bin:$PATH; fi

say() { printf '%s\n' "$*" >&2; }
die() { say "$(basename "$0"): $*"; exit 1; }
has() { command -v "$1" >/dev/null; }
is_mlir_off() { [[ ${TYPEART_BUILD_MLIR:-} =~ ^(off|false|no|0)$ ]]; }

# Prints a script's opening comment for --help.
help_if_asked() {
  if [[ ${1:-} == -h || ${1:-} == --help ]]; then
    sed -n '1d; /^# shellcheck/q; s/^# \?//p' "$script"
    exit
  fi
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif has sudo; then
    sudo "$@"
  else
    die "this needs root, and there is no sudo: $*"
  fi
}

toolchains=${TOOLCHAINS:-${XDG_CACHE_HOME:-$HOME/.cache}/typeart/toolchains}

# Makes an environment with rattler, the conda library on PyPI.
create_with_rattler() {
  local python=$toolchains/rattler/bin/python
  if ! "$python" -c 'import rattler' 2>/dev/null; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv ca-certificates
    python3 -m venv --clear "$toolchains/rattler"
    "$python" -m pip install --quiet --disable-pip-version-check 'py-rattler==0.28.*'
  fi
  "$python" - "$@" <<'PYTHON'
import asyncio, sys
import rattler

async def create(prefix: str, *packages: str) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)

asyncio.run(create(*sys.argv[1:]))
PYTHON
}

# usage: from_conda PREFIX PACKAGE...
from_conda() {
  local prefix=$1
  shift
  [[ $(cat "$prefix/.packages" 2>/dev/null) == "$*" ]] && return
  say "Installing $* from conda-forge"
  local client
  client=$(type -P micromamba mamba conda | sed -n 1p) || true
  if [[ $client ]]; then
    "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || return
  else
    create_with_rattler "$prefix" "$@" >&2 || return
  fi
  echo "$*" >"$prefix/.packages"
}

# A version of Clang with its headers, that builds for RHEL 8: against glibc 2.28 and the C++ library of GCC 8.
conda_clang() {
  local prefix=$toolchains/clang-$1
  from_conda "$prefix" "clangxx=$1" "clangdev=$1" sysroot_linux-64=2.28 \
    libstdcxx-devel_linux-64=8.5 libgcc-devel_linux-64=8.5 || return
  # Where the packages of GCC 8 look for the shared libraries.
  mkdir -p "$prefix/x86_64-conda-linux-gnu/lib"
  ln -sf ../../lib/{libgcc_s.so,libgcc_s.so.1,libstdc++.so} "$prefix/x86_64-conda-linux-gnu/lib"
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# Needs root and the network only if a package is missing.
apt_install() {
  local package missing=()
  if ! has apt-get; then
    say "There is no apt here. Make sure that you have what these Debian packages hold: $*"
    return
  fi
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  # One unreachable source of the user's must not hide the others.
  as_root apt-get update -qq >&2 || say "Going on with the package lists that could be read."
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}
