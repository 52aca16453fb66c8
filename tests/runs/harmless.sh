# shellcheck shell=bash
# Under the timer and ptrace backends, a target behaves as it does alone.
# shellcheck source=tests/tracing.sh
. "$TESTS/tracing.sh"

never_interrupted() {
	"${CONFINED[@]}" "$PTOP" --backend "$BACKEND" -o out.json -- "$(workload waits)" 0.8 >said.txt
	assert_contains said.txt '^interrupted 0$'
	assert_backend "$BACKEND"
}

test_waits_are_not_interrupted() {
	on_fallbacks never_interrupted
}

test_waits_are_not_interrupted_on_perf() {
	need_backend perf unprivileged
	BACKEND=perf CONFINED=("${UNPRIVILEGED[@]}")
	never_interrupted
}

brief_waits() {
	profile -F 4000 -- "$(workload harm/interruptions)" 0.7 "$1"
	assert_backend "$BACKEND"
}

test_no_eintr_in_brief_waits() {
	on_fallbacks brief_waits 0
	on_fallbacks brief_waits "$(kill -l WINCH)"
}

copy_zeroes() {
	profile -- dd if=/dev/zero of=/dev/null bs=4M count=8000 2>said.txt
	assert_contains said.txt '^8000\+0 records in'
	assert_contains said.txt '^8000\+0 records out'
}

test_dd_copies_whole_records() {
	on_fallbacks copy_zeroes
}

# Only timer can finish a transfer. On ptrace, a stop may race with one, and is then the last.
whole_transfers() {
	local call allowed=0
	[ "$BACKEND" = timer ] || allowed='[01]'
	for call in write writev send sendmsg sendfile recv recvmsg; do
		profile -- "$(workload harm/transfers)" "$call" "$1" 40 | sed "s/^/$call /" >said.txt
		assert_contains said.txt "shortened $allowed$"
	done
}

test_large_transfers_stay_whole() {
	on_fallbacks whole_transfers 0
}

test_large_transfers_stay_whole_under_ignored_signals() {
	on_fallbacks whole_transfers "$(kill -l WINCH)"
	on_fallbacks whole_transfers "$(kill -l CHLD)"
}

test_datagrams_are_not_joined() {
	on_fallbacks profile -F 2000 -- "$(workload harm/datagrams)" 0.4
}

each_signal_once() {
	profile -F 2000 -- "$(workload harm/signals)" 3000 >said.txt
	assert_contains said.txt '^arrived 3000 wrong 0$'
	assert_backend "$BACKEND"
}

test_signals_arrive_exactly_once() {
	on_fallbacks each_signal_once
}

is_stopped() {
	! grep -h '^State:' /proc/"$1"/task/*/status | grep -qv 'T (stopped)'
}

job_control() {
	local ticks
	start_target "$(workload harm/steady)" >steady.txt
	kill -STOP "$TARGET"
	eventually is_stopped "$TARGET"
	ticks=$(cpu_ticks "$TARGET")
	profile --duration 0.2 -p "$TARGET"
	eventually is_stopped "$TARGET"
	assert_equal "$(cpu_ticks "$TARGET")" "$ticks" "CPU time of a stopped job"

	rm out.json
	background "${CONFINED[@]}" "$PTOP" -o out.json -F 2000 -p "$TARGET"
	for _ in 1 2 3 4; do
		kill -CONT "$TARGET"
		let_run "$TARGET" 10
		kill -STOP "$TARGET"
		eventually is_stopped "$TARGET"
	done
	kill -INT "$PID"
	wait "$PID"
	assert_backend "$BACKEND"
	eventually is_stopped "$TARGET"
	assert_left_alone "$TARGET"
	kill -CONT "$TARGET"
	finish_steady
}

test_stopped_job_stays_stopped() {
	on_fallbacks job_control
}

# leave_no_timer PROGRAM [ARGUMENT...]
leave_no_timer() {
	start_target "$@"
	background "${CONFINED[@]}" "$PTOP" -o out.json -p "$TARGET"
	eventually has_timer "$TARGET"
	kill -TERM "$PID"
	wait "$PID"
	assert_left_alone "$TARGET"
	kill "$TARGET"
}

test_no_timer_is_left() {
	need_backend timer unprivileged
	confine perf_event_open
	leave_no_timer "$(workload harm/steady)"
	leave_no_timer "$(workload waits)" 100
	leave_no_timer "$(workload threads)" 100
	leave_no_timer dd if=/dev/zero of=/dev/null bs=4M
}

# A seccomp filter would itself deny the privilege, so the backend is named.
gain_privilege() {
	unprivileged "$PTOP" --backend "$BACKEND" -o out.json -- "$(workload harm/privileged)" ./set-uid >said.txt
	assert_equal "$(cat said.txt)" "$(cat alone.txt)" "effective users"
	assert_backend "$BACKEND"
}

test_set_uid_children_gain_their_privilege() {
	need_root
	install -o 65533 -m 4755 "$(workload harm/privileged)" set-uid
	unprivileged "$(workload harm/privileged)" ./set-uid >alone.txt
	grep -q 65533 alone.txt || skip "the kernel ignores set-uid bits here"
	on_fallbacks gain_privilege
}

check_leaks() {
	local program
	program=$(workload harm/leaky -fsanitize=address)
	profile -- "$program"
	assert_json out.json '.samples > 0'
	# The shell has a timer by the time that it becomes the program.
	for _ in 1 2 3; do
		# shellcheck disable=SC2016
		profile -- bash -c 'for ((i = 0; i < 20000; i++)); do :; done; "$0" && exec "$0"' "$program"
	done
	assert_status 1 profile -- "$program" leak 2>said.txt
	assert_contains said.txt 'detected memory leaks'
}

test_sanitizer_build() {
	on_fallbacks check_leaks
}

same_output() {
	profile -- "$@" >profiled.txt
	cmp alone.txt profiled.txt
	assert_json out.json '.samples > 0'
}

behaves_as_alone() {
	unprivileged "$@" >alone.txt
	[ -s alone.txt ]
	on_fallbacks same_output "$@"
}

test_go_with_a_busy_collector() {
	go build -o collector "$TESTS/workloads/harm/collector.go"
	behaves_as_alone ./collector
}

test_node() {
	behaves_as_alone node "$TESTS/workloads/harm/hashes.js"
}

test_java() {
	javac -d . "$TESTS/workloads/harm/Sums.java"
	behaves_as_alone java -XX:-UsePerfData -cp . Sums
}

test_shell_pipeline() {
	behaves_as_alone bash -o pipefail -c 'seq 600000 | sort -r | gzip | gunzip | sha256sum'
}

redis() {
	redis-cli -s redis.socket "$@"
}

# The port is the server's own only if the server came up, which its socket file shows.
start_redis() {
	for _ in 1 2 3 4 5; do
		PORT=$((20000 + RANDOM % 10000))
		rm -f redis.log dump.rdb
		background "${UNPRIVILEGED[@]}" redis-server --bind 127.0.0.1 --port "$PORT" \
			--unixsocket redis.socket --save '' --logfile redis.log
		TARGET=$PID
		eventually grep -qsE 'Ready to accept|Failed listening' redis.log
		! grep -q 'Ready to accept' redis.log || return 0
	done
	fail "$(cat redis.log)"
}

serve_load() {
	start_redis
	background "${CONFINED[@]}" "$PTOP" -o out.json -p "$TARGET"
	redis-benchmark -h 127.0.0.1 -p "$PORT" -q -n 40000 -c 8 incr counter >load.txt
	redis bgsave
	redis-benchmark -h 127.0.0.1 -p "$PORT" -q -n 300 -c 2 -d 500000 -t set,get >>load.txt
	kill -INT "$PID"
	wait "$PID"
	assert_json out.json '.total_ns > 0'
	[ "$BACKEND" = ptrace ] || assert_backend timer
	assert_left_alone "$TARGET"
	assert_equal "$(redis get counter)" 40000
	assert_equal "$(redis strlen key:__rand_int__)" 500000
	eventually grep -q 'Background saving terminated with success' redis.log
	redis shutdown nosave
	wait "$TARGET"
}

test_redis_under_load() {
	on_fallbacks serve_load
}

test_target_survives_when_ptop_is_killed() {
	"$TESTS/stress" "$PTOP" 6
}
