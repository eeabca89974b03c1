#!/usr/bin/env bash
# Installs the grid clients that the tests here run. It needs root on Debian, and is safe to repeat.
#
#   install-grid.sh          everything: TestArcsub, TestArc7 and TestGridUniverse
#   install-grid.sh arcsub   only what TestArcsub needs
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ $# -gt 1 || ${1:-arcsub} != arcsub ]]; then
  echo "usage: $0 [arcsub]" >&2
  exit 2
fi

# ARC 6 has its REST plugin in a package of its own, and ARC 7 among those that the client needs.
has_rest() { [[ -e /usr/lib/arc/libaccARCREST.so ]]; }
if ! hash arcsub 2>/dev/null || ! has_rest; then
  apt-get update -qq
  install=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -qq -y --no-install-recommends)
  "${install[@]}" nordugrid-arc-client
  has_rest || "${install[@]}" nordugrid-arc-plugins-arcrest
fi

# Debian 13 has ARC 7, and the HTCondor that has the grid universe.
[[ $# -eq 1 ]] || ../shared/peers/peers install
