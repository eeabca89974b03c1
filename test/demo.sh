#!/bin/sh
# Shows a reservation being backfilled and handed over, on a throwaway pool, and fails unless that
# really happens. Usage: test/demo.sh PATH-TO-ROOST
set -eu

if [ $# -ne 1 ] || [ ! -x "$1" ]; then
	echo "usage: $0 PATH-TO-ROOST" >&2
	exit 2
fi
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
roost() { "$binary" "$@"; }

# TMPDIR may be too long for a socket.
dir=$(mktemp -d /tmp/roost-demo.XXXXXX)
state=$dir/state
export ROOST_ADDR="unix:$state/roost.sock"
clean_up() {
	trap '' HUP INT TERM PIPE
	cd /
	if [ -e "$state/roost.lock" ]; then
		roost down --state "$state" >/dev/null
	fi
	rm -rf "$dir"
}
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 141' PIPE
trap 'exit 143' TERM
chmod 755 "$dir"
cd "$dir"

say() { printf '\n== %s\n' "$*"; }

# show prints a command as one would type it, and runs it.
show() {
	printf '\n$'
	for word; do
		case $word in
		*[!A-Za-z0-9_./+-]*) printf " '%s'" "$word" ;;
		*) printf ' %s' "$word" ;;
		esac
	done
	echo
	"$@"
}

fail() {
	echo "The demo failed: $*" >&2
	roost events >&2
	exit 1
}

# happened prints the number of the first event of a kind for a job or reservation.
happened() {
	roost events --json | grep "\"kind\": *\"$1\"" | grep -F "\"$2\"" | sed -n '1s/.*"seq": *\([0-9]*\).*/\1/p'
}

# in_order checks that events, each given as KIND:ID, happened one after the other.
in_order() {
	previous=0
	for event; do
		seq=$(happened "${event%:*}" "${event#*:}")
		[ "${seq:-0}" -gt "$previous" ] || fail "$event did not happen in its turn"
		previous=$seq
	done
}

count_gpus() { roost status --json | grep -c '"uuid"' || true; }

say "Start a pool. The policy only shortens the grace, so that the demo is quick."
echo 'batch: {grace: 1s}' >policy.yaml
show roost up --detach --state "$state" --policy policy.yaml --cpus 8
if [ "$(count_gpus)" -eq 0 ]; then
	say "This machine has no GPUs, so start again with two simulated ones."
	roost down --state "$state" >/dev/null
	show roost up --detach --state "$state" --fake-gpus 2
fi
gpus=$(count_gpus)
show roost status

say "Run a job. It sees only the GPU that it was given."
# shellcheck disable=SC2016 # the job expands these
report='echo "job $ROOST_JOB_ID has CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES"'
show roost run --gpus 1 -- sh -c "$report"

say "Reserve every GPU from 18 seconds on, and queue a job for then."
show roost reserve --gpus "$gpus" --at +18s --for 5m
show roost submit --name reserved --gpus "$gpus" --reservation r1 -- sh -c "$report; sleep 600"

say "A long job would run into the reservation, so it waits. A short one fits, and is backfilled."
show roost submit --name long --gpus "$gpus" --time 1h -- sleep 1
show roost submit --name short --gpus "$gpus" --time 5s -- sleep 2
show roost q
show roost why 3
roost wait --timeout 60s 4 >/dev/null || fail "the short job did not complete"

say "An opportunistic job fills the rest of the gap."
show roost submit --name filler --gpus "$gpus" --opportunistic -- sleep 600
show roost calendar

say "It is evicted just in time, and the GPUs are handed over as the reservation begins."
tries=0
until roost logs 2 2>/dev/null | grep -q CUDA; do
	tries=$((tries + 1))
	[ "$tries" -le 300 ] || fail "the job in the reservation did not start"
	sleep 0.2
done
show roost q
show roost logs 2

say "Give the reservation back early. Its job is stopped, and the long job gets its turn."
show roost rm 5
show roost reservation release r1
roost wait --timeout 60s 3 >/dev/null || fail "the long job did not complete"
show roost events

in_order reservation-made:r1 job-started:4.0 job-ended:4.0 job-started:5.0 job-evicting:5.0 job-evicted:5.0 job-started:2.0
in_order job-evicting:5.0 reservation-started:r1 job-started:2.0 reservation-released:r1 job-started:3.0
say "The reservation was backfilled and handed over. The pool is now stopped and deleted."
