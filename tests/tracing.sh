# shellcheck shell=bash
# What the tests of the timer and ptrace backends share.

# The calls to deny so that auto has to choose each backend.
declare -A DENIED=([timer]=perf_event_open [ptrace]='perf_event_open,timer_create')

# confine CALLS: sets CONFINED to the words that run a command without privilege or those calls.
confine() {
	CONFINED=("${UNPRIVILEGED[@]}" "$(workload deny)" "$1")
}

# on_fallbacks FUNCTION [ARGUMENT...]: calls it with BACKEND and CONFINED set for each backend.
on_fallbacks() {
	for BACKEND in timer ptrace; do
		need_backend "$BACKEND" unprivileged
		confine "${DENIED[$BACKEND]}"
		echo "on $BACKEND: $*" >&2
		rm -f stop out.json
		"$@"
	done
}

# profile ARGUMENT...: a confined run of ptop, which writes out.json.
profile() {
	"${CONFINED[@]}" "$PTOP" -o out.json "$@"
}

# profile_enough ARGUMENT...: the same, with the word LENGTH standing for seconds. A busy machine
# gives the target little of them, so the run is lengthened until it has samples enough to judge.
profile_enough() {
	local seconds
	for seconds in 1.3 6 25; do
		profile "${@/#LENGTH/$seconds}" >output.txt
		(($(jq .samples out.json) < 50)) || break
	done
}

# start_target PROGRAM [ARGUMENT...]: starts it without privilege, and sets TARGET.
start_target() {
	background "${UNPRIVILEGED[@]}" "$@"
	TARGET=$PID
	eventually has_begun "$TARGET" "${1##*/}"
}

assert_backend() {
	assert_json out.json ".backend == \"$1\" and .samples > 0"
}

has_timer() {
	grep -q '^ID:' "/proc/$1/timers"
}

assert_left_alone() {
	cat /proc/"$1"/task/*/status >status.txt || true # threads may end meanwhile
	assert_contains status.txt '^TracerPid:'
	assert_lacks status.txt '^(TracerPid:\s[1-9]|State:\st)'
	assert_lacks "/proc/$1/timers" .
}

# Ends a target that is harm/steady, writing to steady.txt.
finish_steady() {
	touch stop
	wait "$TARGET"
	assert_contains steady.txt '^right$'
}
