#!/usr/bin/env bash
# Installs the programs that the tests of this directory run. Safe to repeat.
#
#   install.sh [dask|parsl|law|htcondor|snakemake|blahpd]...     (default: all)
#
# Those from conda-forge get an environment each, below $ROOST_INTEROP. The last two need root.
set -euo pipefail
cd "$(dirname "$0")/../.."

environments=${ROOST_INTEROP:-${XDG_CACHE_HOME:-$HOME/.cache}/roost-interop}

# from_conda NAME PACKAGE... builds an environment, unless it was built from the same list.
from_conda() {
  local dir=$environments/$1
  shift
  [[ $(cat "$dir/complete" 2>/dev/null) != "$*" ]] || return 0
  rm -rf "$dir"
  micromamba create -q -y --no-pyc -p "$dir" -c conda-forge --override-channels "$@"
  echo "$*" >"$dir/complete"
}

from_debian() {
  hash "$1" 2>/dev/null && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$1"
}

(($#)) || set -- dask parsl law htcondor snakemake blahpd
for program; do
  case $program in
    dask) from_conda dask dask-jobqueue=0.9.0 ;;
    parsl) from_conda parsl parsl=2026.4.20 ;;
    law) from_conda law law=0.1.20 'luigi<3.7' ;; # law's jobs fail with later versions of luigi
    htcondor) from_conda htcondor htcondor=25.7.2 ;;
    snakemake) from_debian snakemake ;;
    blahpd) ../shared/peers/peers install ;;
    *) echo "install.sh: unknown program $program" >&2 && exit 2 ;;
  esac
done
