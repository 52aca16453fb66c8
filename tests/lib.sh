# shellcheck shell=bash
# What the tests in tests/runs share. Each test_* function runs in a shell of its own, under
# `set -e`, in an empty directory that any user may write to.
#   PTOP      the ptop under test
#   TESTS     this directory
#   FIXTURES  programs built so far, shared between tests

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

# Only for what the kernel refuses.
skip() {
	echo "$*" >&2
	exit 77
}

# workload NAME [FLAG...]: builds tests/workloads/NAME.c or .cpp as a release build would be, once
# for each set of flags, and prints the program's path. With -m32, gcc does not find <asm/*.h> itself.
workload() {
	local name=$1 source compiler=gcc program
	shift
	source=$TESTS/workloads/$name.c
	[ -e "$source" ] || source=${source}pp compiler=g++
	program=$FIXTURES/$(cksum <<<"$name $*" | cut -d' ' -f1)/${name##*/}
	if [ ! -e "$program" ]; then
		mkdir -p "${program%/*}"
		"$compiler" -O2 -g -fomit-frame-pointer -pthread -DUNEVEN -I"$TESTS/workloads" "$source" "$@" \
			-idirafter "/usr/include/$(gcc -print-multiarch)" -o "$program.$BASHPID" >&2 && mv "$program.$BASHPID" "$program"
	fi
	echo "$program"
}

# The words that run a command without privilege.
if [ "$(id -u)" = 0 ]; then
	UNPRIVILEGED=(setpriv --reuid=65534 --regid=65534 --clear-groups)
else
	UNPRIVILEGED=(env)
fi

unprivileged() {
	"${UNPRIVILEGED[@]}" "$@"
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "the kernel allows this to root only"
}

# need_backend NAME [PREFIX...]: skips unless the kernel lets that backend run.
need_backend() {
	local said
	said=$("${@:2}" "$PTOP" -b --backend "$1" -- true 2>&1) && return
	[[ $said == *"cannot sample"* ]] || fail "$said"
	skip "$said"
}

# background COMMAND...: starts it, sets PID, and ends it when the test ends.
STARTED=()
background() {
	"$@" &
	PID=$!
	STARTED+=("$PID")
}

end_started() {
	[ ! -S tmux.socket ] || tmux -S tmux.socket kill-server 2>/dev/null || true
	local pid
	for pid in $(jobs -p); do
		kill -KILL "$pid" 2>/dev/null || true
	done
}

# A command that fails under `set -e` may have said nothing.
end_test() {
	local status=$?
	((status == 0 || status == 77)) || [[ $BASH_COMMAND == exit* ]] || echo "FAILED: $BASH_COMMAND" >&2
	end_started
}

# eventually COMMAND...: waits up to 20 s for it to succeed.
eventually() {
	local deadline=$((SECONDS + 20))
	until "$@"; do
		((SECONDS < deadline)) || fail "never came true: $*"
		sleep 0.05
	done
}

# has_begun PID NAME: whether the process has got as far as running that program.
has_begun() {
	[ "$(cat "/proc/$1/comm" 2>/dev/null)" = "${2:0:15}" ]
}

cpu_ticks() {
	awk '{ print $14 + $15 }' "/proc/$1/stat"
}

has_run_until() {
	(($(cpu_ticks "$1") >= $2))
}

# let_run PID TICKS: waits until it has used that many more hundredths of a second of CPU.
let_run() {
	eventually has_run_until "$1" $(($(cpu_ticks "$1") + $2))
}

assert_equal() {
	[ "$1" = "$2" ] || fail "${3:-value}: got '$1', wanted '$2'"
}

assert_contains() {
	grep -qE -- "$2" "$1" || fail "$1 lacks /$2/:"$'\n'"$(head -c 4000 "$1")"
}

assert_lacks() {
	! grep -E -- "$2" "$1" >&2 || fail "$1 has /$2/"
}

# assert_status N COMMAND...
assert_status() {
	local status=0
	"${@:2}" || status=$?
	assert_equal "$status" "$1" "exit status of ${*:2}"
}

summarize() {
	jq -c 'del(.lines, .modules, .threads) | .functions |= (.[:12] | map([.name, .self_pct, .total_pct]))' "$1"
}

# assert_json FILE FILTER: the jq filter must come out true.
assert_json() {
	jq -e "$2" "$1" >/dev/null || fail "not true of $1: $2"$'\n'"$(summarize "$1")"
}

# share FILE NAME [self|total]: the percentage of the function with that name, in any scope.
share() {
	jq --arg name "$2" --arg field "${3:-total}_pct" \
		'[.functions[] | select(.name == $name or (.name | endswith("::" + $name))) | .[$field]]
		 | add // 0' "$1"
}

# assert_near GOT TRUTH SAMPLES WHAT: two percentages agree within 4.5 standard errors, plus a point
# for the program's start and end.
assert_near() {
	awk -v got="$1" -v truth="$2" -v n="$3" 'BEGIN {
		limit = 4.5 * sqrt(truth * (100 - truth) / (n > 0 ? n : 1)) + 1
		exit !(n >= 30 && got - truth <= limit && truth - got <= limit) }' ||
		fail "$4 is $1%, not $2%, in $3 samples"
}

# assert_share FILE NAME TRUTH [self|total]
assert_share() {
	(assert_near "$(share "$1" "$2" "${4:-total}")" "$3" "$(jq .samples "$1")" "$2") || fail "$(summarize "$1")"
}

# assert_at_most FILE NAME TRUTH: for where a named row may hold part of that function's time.
assert_at_most() {
	(assert_near "$(jq -n "[$(share "$1" "$2"), $3] | max")" "$3" "$(jq .samples "$1")" "$2") || fail "$(summarize "$1")"
}

# assert_all_under FILE NAME: that function is on the stack for all the time that samples saw.
assert_all_under() {
	local seen
	seen=$(jq -n "100 - $(share "$1" '[lost]') - $(share "$1" '[not sampled]')")
	assert_near "$(jq -n "100 * $(share "$1" "$2") / $seen")" 100 "$(jq .samples "$1")" "$2"
}

# truth FILE NAME: what a workload printed as the true share.
truth() {
	awk -v name="$2" '$1 == "truth" && $2 == name { print $3 }' "$1"
}

# screen_start COLUMNS LINES COMMAND: runs a shell command in a terminal of that size.
screen_start() {
	LC_ALL=C.UTF-8 tmux -u -S tmux.socket -f /dev/null new-session -d -x "$1" -y "$2" "$3"
}

screen_text() {
	tmux -S tmux.socket capture-pane -p "$@"
}

screen_keys() {
	tmux -S tmux.socket send-keys "$@"
}

screen_has() {
	screen_text -E - >screen.txt && grep -qE -- "$1" screen.txt
}

# screen_await PATTERN: waits for it, and leaves the screen in screen.txt. The lines below it may
# not have been drawn yet.
screen_await() {
	(eventually screen_has "$1") || fail "the screen:"$'\n'"$(cat screen.txt)"
}
