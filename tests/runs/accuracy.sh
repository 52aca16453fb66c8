# shellcheck shell=bash
# The workloads on which other profilers are confidently wrong.

# measure [PREFIX...] ptop [OPTION...] -- PROGRAM...: leaves out.json, and the truth in `said`.
measure() {
	local words=() word
	for word; do
		if [ "$word" = ptop ]; then words+=("$PTOP" -o out.json); else words+=("$word"); fi
	done
	rm -f out.json
	"${words[@]}" >said
}

assert_true_share() {
	assert_share out.json "$1" "$(truth said "$1")"
}

assert_all_time_is_there() {
	assert_json out.json '(.total_ns - .charged_ns | fabs) < 0.02 * .charged_ns + 3e9 / .rate_hz'
}

test_the_clock_does_not_beat() {
	local cycle
	for cycle in 250000 1000000 1003009; do
		measure unprivileged ptop -- "$(workload beat)" 1.5 "$cycle"
		assert_true_share tick
	done
}

test_the_clock_does_not_lock_to_the_tick_without_perf_event() {
	measure unprivileged "$(workload deny)" perf_event_open ptop -- "$(workload beat)" 3 1000000
	assert_json out.json '.backend == "timer"'
	assert_true_share tick
}

test_a_sleeping_loop_does_not_fall_in_step_with_the_clock_as_root() {
	need_root
	measure ptop -- "$(workload relay -UUNEVEN)" 3 1 1 100 900
	assert_at_most out.json begin_turn 50
	assert_at_most out.json end_turn 50
	assert_json out.json '[.functions[] | select(.name | endswith("_turn")).total_pct] | add > 75'
}

test_short_lived_threads_are_named_as_root() {
	need_root
	measure ptop -- "$(workload threads)" 2
	assert_true_share brief
	assert_true_share heavy
	assert_all_time_is_there
}

test_short_lived_threads_have_their_row_unprivileged() {
	need_backend perf "${UNPRIVILEGED[@]}"
	measure unprivileged ptop -- "$(workload threads)" 2
	assert_true_share heavy
	assert_true_share light
	assert_json out.json "[.functions[] | select(.name == \"[short-lived threads]\" or .name == \"brief\").self_pct]
		| add >= $(truth said brief) - 2"
	assert_all_time_is_there
}

test_pool_threads_that_are_noticed_late_are_not_called_short_lived() {
	need_backend ptrace
	background "$(workload relay)" 60 800 1
	eventually grep -qE '^Threads:\s+801$' "/proc/$PID/status"
	measure ptop --backend ptrace --duration 1.5 -p "$PID"
	assert_json out.json 'all(.functions[]; .name != "[short-lived threads]")'
	assert_all_time_is_there
}

test_short_lived_processes_are_accounted_for() {
	local loop prefix
	loop="for i in \$(seq 100); do ($(workload phases) 0.0005; $(workload phases) 0.01; true); done >/dev/null; times"
	for prefix in env unprivileged; do
		measure "$prefix" ptop -- bash -c "$loop"
		assert_json out.json "(.total_ns / 1e9 - $(tr -c '0-9.\n' ' ' <said |
			awk '{ sum += 60 * ($1 + $3) + $2 + $4 } END { print sum }') | fabs) < 0.02 + .total_ns / 2e10"
	done
}

test_kernel_time_has_its_row_unprivileged() {
	need_backend perf "${UNPRIVILEGED[@]}"
	measure unprivileged ptop -- "$(workload syscalls)" 2
	assert_near "$(share out.json check_keys)" "$(truth said check_keys)" "$(jq '.total_ns / 1e6' out.json)" check_keys
	assert_json out.json '.functions[0] | .name == "[kernel]" and (.note | test("root"))'
	assert_all_time_is_there
}

test_kernel_frames_join_the_user_stack_as_root() {
	need_root
	measure ptop -o out.folded -- "$(workload syscalls)" 1.5
	assert_true_share make_keys
	assert_contains out.folded ';main;make_keys;.*getrandom;.*_\[k\];.*random.*_\[k\]'
}

test_ordinary_remainder_is_no_row() {
	measure unprivileged ptop -- "$(workload inlined)" 1
	assert_json out.json '[.functions[] | select(.name | test("^\\[(short|not s)"))] == []'
}

test_deep_stacks_reach_the_root_under_the_right_caller() {
	measure unprivileged ptop -o out.folded -- "$(workload deep)" 2
	assert_true_share import_scene
	assert_json out.json '.cut_pct < 3'
	assert_lacks out.folded 'export_scene.*read_mesh|import_scene.*write_mesh'
}

test_thousands_of_frames_and_huge_frames() {
	measure unprivileged ptop -- "$(workload abyss)" 2
	assert_true_share many
	assert_all_under out.json _start
}

test_a_stack_that_cannot_be_finished_hangs_under_cut() {
	need_backend perf "${UNPRIVILEGED[@]}"
	measure unprivileged "$(workload deny)" ptrace ptop -o out.folded -- "$(workload deep)" 1
	assert_equal "$(grep _mesh out.folded | cut -d';' -f1 | sort -u)" '[cut]' "roots of the deep stacks"
	assert_share out.json read_mesh 70
}

wall_time_is_right_with() {
	need_backend "$1" "${UNPRIVILEGED[@]}"
	measure unprivileged ptop -o out.folded --wall --backend "$1" -- "$(workload waits "${@:2}")" 2
	assert_true_share wait_for_reply
	assert_true_share back_off
	assert_true_share parse
	assert_json out.json '.cut_pct < 1'
	assert_contains said 'interrupted 0'
	assert_json out.json '.mode == "wall"'
	assert_contains out.folded '^_start;.*;main;wait_for_reply;epoll_wait;\[in epoll_wait\] '
}

test_wall_time_on_perf() {
	wall_time_is_right_with perf
}

test_wall_time_on_timer() {
	wall_time_is_right_with timer -fno-omit-frame-pointer
}

test_wall_time_on_ptrace() {
	wall_time_is_right_with ptrace -O0
}

test_the_wait_for_a_cpu_after_a_sleep_is_not_given_to_the_work() {
	measure ptop --wall -- "$(workload jostle)" 2
	assert_json out.json '.mode == "wall"'
	assert_at_most out.json work "$(truth said work)"
	assert_at_most out.json nap "$(truth said nap)"
	assert_json out.json '.functions[] | select(.name == "[waiting for a CPU]") | .total_pct > 30'
}

test_idle_threads_do_not_drown_the_working_one() {
	background "${UNPRIVILEGED[@]}" "$(workload crowd)" 4 1000 >said
	eventually grep -q ready said
	unprivileged "$PTOP" -p "$PID" --wall -o out.json
	assert_json out.json '.idle_threads == 1000'
	assert_true_share work
}

test_sleepers_that_come_and_go_keep_all_their_wall_time() {
	measure ptop --wall -- sh -c 'for i in 1 2 3 4 5 6 7 8 9; do sleep 0.35; done'
	assert_json out.json '.idle_threads == 0'
	assert_share out.json '[in clock_nanosleep]' "$(jq '100 * 9 * 0.35e9 / .total_ns' out.json)"
}

test_a_waiting_target_points_to_wall_time() {
	"$PTOP" -b -- "$(workload waits)" 1 2>report
	assert_contains report 'mostly waits.*--wall'
}

test_lost_samples_are_counted_and_have_their_row() {
	need_backend perf
	background "$(workload inlined)" 60
	local target=$PID
	background "$PTOP" -p "$target" -F 5000 -o out.json
	eventually grep -q perf_event "/proc/$PID/maps"
	let_run "$target" 30
	kill -STOP "$PID"
	let_run "$target" 150
	kill -CONT "$PID"
	let_run "$target" 50
	kill "$target"
	wait "$PID"
	assert_json out.json '.lost > 0 and ([.functions[] | select(.name == "[lost]").self_pct] | add) > 10'
	assert_json out.json "[.threads[].tid] == [$target]"
	assert_all_time_is_there
}
