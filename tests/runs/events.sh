# shellcheck shell=bash
# Sampling an event in place of time.

# count_faults ARG...: runs the workload unprivileged, leaving out.json and its words in `said`.
count_faults() {
	need_backend perf "${UNPRIVILEGED[@]}"
	rm -f out.json
	unprivileged "$PTOP" -e faults -o out.json -- "$(workload faults)" "$@" >said
}

# The workload's own count has the few faults from before its exec, and lacks those of its exit.
assert_all_faults_are_there() {
	assert_json out.json ".unit == \"page-faults\" and (.total - $(truth said faults) | fabs) < 100 + .total / 200"
}

# assert_split THREE_PARTS ONE_PART: of what was not lost, as it can be on a busy machine.
assert_split() {
	local kept
	kept=$(jq -n "1 - $(share out.json '[lost]') / 100")
	assert_share out.json three_parts "$(jq -n "$1 * $kept")"
	assert_share out.json one_part "$(jq -n "$2 * $kept")"
}

test_page_faults_split_three_to_one_even_in_a_cycle_of_four() {
	count_faults 1 1
	assert_split 75 25
	assert_all_faults_are_there
}

test_one_burst_is_weighted_rightly() {
	count_faults 0 10000
	assert_split 75 25
	assert_all_faults_are_there
}

test_a_few_hundred_events_make_a_profile() {
	count_faults 0 75
	assert_json out.json '.functions[0].name == "three_parts"'
	assert_all_faults_are_there
}

test_faults_in_the_kernel_have_their_row() {
	count_faults 0.3 100 400
	assert_share out.json '[kernel]' 50
	assert_all_faults_are_there
}

test_children_are_counted() {
	need_backend perf "${UNPRIVILEGED[@]}"
	unprivileged "$PTOP" -e faults -o out.json -- sh -c "for i in 1 2 3; do $(workload faults) 0 3000; done" >said
	assert_json out.json "(.total - ($(truth said faults | paste -sd+)) | fabs) < 400"
	assert_split 74.5 24.8
}

test_context_switches_are_counted_as_root() {
	need_root
	need_backend perf
	"$PTOP" -e cs -o out.json -- "$(workload crowd)" 0.3 0 >said
	assert_json out.json '.unit == "context-switches" and any(.functions[]; .name == "rest" and .total_pct > 0)'
}

test_every_format_keeps_the_unit() {
	need_backend perf
	"$PTOP" -e page-faults -o out.json -o out.txt -o out.folded -o callgrind.out -o out.svg \
		-o out.pb.gz -o out.gmon -- "$(workload faults)" 0 1000 >said
	local total
	total=$(jq .total out.json)
	assert_contains out.txt '^4,[0-9]{3} page-faults in '
	assert_contains out.svg ' page-faults'
	assert_contains callgrind.out '^events: page_faults$'
	assert_contains callgrind.out "^summary: $total\$"
	assert_equal "$(awk '{ sum += $NF } END { print sum }' out.folded)" "$total"
	gprof -b -p -S out.gmon.syms "$(workload faults)" out.gmon >flat
	assert_contains flat 'counts as .* page-faults'
	"$PTOP" out.pb.gz -o again.json
	assert_json again.json ".unit == \"page-faults\" and .total == $total"

	"$PTOP" -b -e faults --baseline out.pb.gz -- "$(workload faults)" 0 1000 2>compared >said
	assert_contains compared 'page-faults'
	assert_status 125 "$PTOP" -b --baseline out.pb.gz -- touch ran 2>refused
	assert_contains refused 'baseline counts page-faults.*would count time'
	[ ! -e ran ] || fail "the program ran"
}

test_the_screen_shows_events_and_stays_on_them() {
	need_backend perf
	screen_start 120 30 "$PTOP -e page-faults -- $(workload faults) 20"
	screen_await '[0-9],[0-9]{3} page-faults/s'
	screen_await three_parts
	screen_keys W
	screen_await 'wall time takes a run without -e'
	screen_keys B
	screen_await 'Only the perf backend samples events'
	screen_keys t
	screen_await 'SHARE% PER S'
	screen_keys H
	screen_await '[0-9][kM]/s.*█'
	screen_keys Q e
}

# refused PATTERN COMMAND...
refused() {
	assert_status 125 "${@:2}" -b -- touch ran 2>refusal
	assert_contains refusal "$1"
	[ ! -e ran ] || fail "the program ran"
}

test_what_cannot_be_sampled_is_refused() {
	refused 'minor-faults' "$PTOP" -e nonsense
	refused 'only one of -e and --wall' "$PTOP" -e faults --wall
	refused 'timer backend samples only time' "$PTOP" -e faults --backend timer
	refused 'only perf_event samples events' "$(workload deny)" perf_event_open "$PTOP" -e faults
	assert_status 125 "$PTOP" -e faults "$TESTS/fixtures/version-1.pb.gz" 2>refusal
	assert_contains refusal 'sample-type'

	need_backend perf "${UNPRIVILEGED[@]}"
	if (($(cat /proc/sys/kernel/perf_event_paranoid) >= 2)); then
		refused 'context-switches happen only in the kernel' unprivileged "$PTOP" -e cs
	fi
	"$PTOP" -e task-clock -o out.json -- true
	assert_json out.json '.unit == "nanoseconds"'
}

test_a_hardware_event_is_sampled_or_its_counter_is_missed() {
	need_backend perf
	if "$PTOP" -e cpu-cycles -o out.json -- "$(workload inlined)" 0.3 2>refusal; then
		assert_json out.json '.unit == "cycles" and .total > 1e6'
	else
		assert_contains refusal 'no hardware counter that samples cycles'
	fi
}
