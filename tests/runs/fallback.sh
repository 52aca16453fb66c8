# shellcheck shell=bash
# The timer and ptrace backends give right answers, and auto chooses among the three.
# shellcheck source=tests/tracing.sh
. "$TESTS/tracing.sh"

check_inlined() {
	assert_backend "$BACKEND"
	assert_share out.json collide 50
	assert_share out.json integrate 30
	assert_share out.json render 20
}

check_deep() {
	assert_backend "$BACKEND"
	assert_share out.json import_scene 70
	assert_share out.json export_scene 30
	assert_json out.json '.cut_pct == 0'
}

# launched WORKLOAD [FLAG...]
launched() {
	profile_enough -- "$(workload "$@")" LENGTH
	"check_$1"
}

attached() {
	start_target "$(workload "$@")" 100
	profile_enough --duration LENGTH -p "$TARGET"
	assert_left_alone "$TARGET"
	kill "$TARGET"
	"check_$1"
}

test_inlined_launched() {
	on_fallbacks launched inlined
	assert_json out.json '.passed_over | test("perf: .*seccomp") and test("timer: .*timer_create")'
}

test_inlined_attached() {
	on_fallbacks attached inlined
}

test_deep_launched() {
	on_fallbacks launched deep
}

test_deep_attached() {
	on_fallbacks attached deep
}

test_static_program() {
	on_fallbacks launched deep -static
}

test_filter_that_kills() {
	need_backend ptrace unprivileged
	BACKEND=ptrace
	confine perf_event_open=kill,timer_create=kill,process_vm_readv=kill
	launched inlined
	attached deep
}

test_target_with_a_filter_of_its_own_gets_no_timer() {
	need_backend ptrace unprivileged
	BACKEND=ptrace
	confine perf_event_open
	profile_enough -- "$(workload deny)" timer_create=kill "$(workload inlined)" LENGTH
	check_inlined

	background "${UNPRIVILEGED[@]}" "$(workload deny)" timer_create=kill "$(workload deep)" 100
	eventually has_begun "$PID" deep
	profile_enough --duration LENGTH -p "$PID"
	check_deep
	assert_json out.json '.passed_over | test("timer: .*seccomp filter")'
	kill "$PID"
}

test_timer_charges_kernel_time_to_the_caller() {
	need_backend timer unprivileged
	confine perf_event_open
	profile_enough -- "$(workload syscalls -static)" LENGTH
	assert_backend timer
	assert_share out.json make_keys "$(truth output.txt make_keys)"

	mv output.txt launched.txt
	start_target "$(workload syscalls)" 100
	profile_enough --duration LENGTH -p "$TARGET"
	assert_backend timer
	assert_share out.json make_keys "$(truth launched.txt make_keys)"
}

test_ptrace_names_the_time_of_a_thread_that_it_leaves_alone() {
	need_backend ptrace unprivileged
	confine "${DENIED[ptrace]}"
	start_target dd if=/dev/zero of=/dev/null bs=4M
	eventually has_run_until "$TARGET" 10
	profile --duration 1 -p "$TARGET"
	assert_json out.json '.functions[] | select(.name == "[not stopped]") | .self_pct > 90'
}

test_work_locked_to_the_tick() {
	need_backend timer unprivileged
	confine perf_event_open
	profile_enough -- "$(workload beat)" LENGTH 4000000
	assert_share out.json tick 25
}

# shares_of_parts FIRST LAST MODE...
shares_of_parts() {
	profile -- "$(workload harm/lives)" "${@:3}"
	assert_backend "$BACKEND"
	assert_share out.json first_part "$1"
	assert_share out.json last_part "$2"
}

test_fork_and_exec_are_followed() {
	on_fallbacks shares_of_parts 66.6 33.4 fork
}

test_leader_exits_first() {
	on_fallbacks shares_of_parts 50 50 leader
}

exec_by_other_threads() {
	profile -- "$(workload harm/lives)" exec 24
	assert_near "$(share out.json last_part)" "$(jq '301e6 / .total_ns * 100' out.json)" \
		"$(jq .samples out.json)" last_part
}

test_exec_by_a_thread_that_is_not_the_leader() {
	on_fallbacks exec_by_other_threads
}

thread_totals() {
	local tid clock_ns
	profile -- "$(workload harm/lives)" threads >clocks.txt
	assert_equal "$(wc -l <clocks.txt)" 2
	while read -r _ tid clock_ns; do
		assert_json out.json \
			"[.threads[] | select(.tid == $tid) | .total_ns] | add / $clock_ns - 1 | fabs < 0.02"
	done <clocks.txt
}

test_each_thread_adds_up_to_its_clock() {
	on_fallbacks thread_totals
}

brief_threads() {
	profile_enough -- "$(workload threads)" LENGTH
	assert_share out.json heavy "$(truth output.txt heavy)"
	assert_share out.json light "$(truth output.txt light)"
	assert_json out.json '.functions[] | select(.name == "[short-lived threads]") | .self_pct > 0'
}

test_threads_that_come_and_go() {
	on_fallbacks brief_threads
}

# Within 2%, and the four periods by which samples may lag or lead.
assert_total_is_the_clocks() {
	assert_json out.json '(.total_ns - .charged_ns | fabs) < 0.02 * .charged_ns + 4e9 / 120'
}

# assert_even_turns: neither half of relay's turns has more than its share. What is missing is named.
assert_even_turns() {
	assert_at_most out.json begin_turn 50
	assert_at_most out.json end_turn 50
	assert_total_is_the_clocks
}

# short_turns [CALL]: on one CPU with ptop, which is also denied that call.
short_turns() {
	local cpu
	cpu=$(awk -F '[-,[:space:]]+' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
	start_target "$(workload relay)" 100 1 1 3000 3000
	taskset -apc "$cpu" "$TARGET" >/dev/null
	confine "${DENIED[ptrace]}${1:+,$1}"
	CONFINED+=(taskset -c "$cpu")
	profile -F 500 --duration 3 -p "$TARGET"
	kill "$TARGET"
	assert_even_turns
}

test_the_ends_of_short_turns_are_not_favoured() { # long
	need_backend ptrace unprivileged
	short_turns
	short_turns sched_setattr
}

pool_of_many() {
	start_target "$(workload relay)" 100 200 1 10000
	let_run "$TARGET" 220
	profile --duration 3 -p "$TARGET"
	kill "$TARGET"
	assert_even_turns
	assert_json out.json '[.functions[] | select(.name | endswith("_turn")).total_pct] | add > 50'
}

test_a_large_pool_is_sampled() { # long
	on_fallbacks pool_of_many
}

test_a_periodic_worker_among_idle_threads_is_sampled() {
	need_backend ptrace unprivileged
	confine "${DENIED[ptrace]}"
	start_target "$(workload relay)" 100 1 1 30000 400000 1500
	let_run "$TARGET" 10
	profile --duration 4 -p "$TARGET"
	assert_json out.json '[.functions[] | select(.name | endswith("_turn")).total_pct] | add > 50'
}

test_timers_do_not_favour_the_ends_of_turns() { # long
	need_backend timer unprivileged
	confine perf_event_open
	profile -- "$(workload writer)" 7
	assert_backend timer
	assert_even_turns
}

pool_that_ends() {
	profile -- "$(workload relay)" 3 100 1 1000 500
	assert_total_is_the_clocks
}

test_a_pool_that_ends_adds_up() { # long
	on_fallbacks pool_that_ends
}

in_sandbox() {
	CONFINED+=(env "LD_PRELOAD=$(workload harm/sandbox -shared -fPIC)")
	"$@"
}

test_missing_schedstat() {
	on_fallbacks in_sandbox shares_of_parts 66.6 33.4 fork
	[ -e schedstat-was-hidden ]
}

test_silent_backend_is_dropped() {
	need_backend perf unprivileged
	need_backend timer unprivileged
	CONFINED=("${UNPRIVILEGED[@]}")
	in_sandbox profile -- "$(workload harm/lives)" threads
	assert_backend timer
	assert_json out.json '.passed_over | test("perf: .*no samples")'
}

test_nothing_works_and_the_program_is_not_run() {
	confine perf_event_open,ptrace=kill
	assert_status 125 profile -- touch ran 2>said.txt
	assert_contains said.txt 'perf: .*seccomp filter blocks perf_event_open; allow'
	assert_contains said.txt 'timer: .*seccomp filter blocks ptrace; allow'
	assert_contains said.txt 'ptrace: .*seccomp filter blocks ptrace; allow'
	[ ! -e ran ]
}

test_refusal_names_another_user() {
	need_root
	background sleep 100
	assert_status 125 unprivileged "$PTOP" -b -p "$PID" 2>said.txt
	assert_equal "$(grep -c 'belongs to another user (uid 0); run ptop with sudo' said.txt)" 3
}

test_refusal_names_another_tracer() {
	need_backend timer unprivileged
	confine perf_event_open
	start_target "$(workload deep)" 100
	background "${CONFINED[@]}" "$PTOP" -o first.json -p "$TARGET"
	eventually has_timer "$TARGET"
	assert_status 125 profile -p "$TARGET" 2>said.txt
	assert_contains said.txt "ptrace: .*already traced, by process $PID; detach"
}

test_key_switches_backend_live() {
	need_backend perf unprivileged
	need_backend timer unprivileged
	start_target "$(workload harm/steady)" >steady.txt
	screen_start 120 30 "${UNPRIVILEGED[*]} $PTOP -d 0.1 -p $TARGET; touch left; sleep 100"
	screen_await ' perf [0-9]'
	for BACKEND in timer ptrace perf timer; do
		screen_keys B
		screen_await " $BACKEND [0-9.]+ k?Hz"
		screen_await ' mix '
		if [ "$BACKEND" = timer ]; then
			eventually has_timer "$TARGET"
		else
			assert_lacks "/proc/$TARGET/timers" .
		fi
	done
	screen_keys Q
	eventually test -e left
	assert_left_alone "$TARGET"
	finish_steady
}

test_help_says_why_backends_were_passed_over() {
	need_backend ptrace unprivileged
	confine "${DENIED[ptrace]}"
	start_target "$(workload deep)" 100
	screen_start 160 100 "${CONFINED[*]} $PTOP -p $TARGET"
	screen_await ' ptrace [0-9.]+ Hz'
	screen_keys '?'
	screen_await 'perf +a seccomp filter blocks perf_event_open'
	screen_await 'timer +a seccomp filter blocks timer_create'
}
