# shellcheck shell=bash
# Crowds of threads, storms of processes and high rates, on the perf backend.

# The kernel's allowance of locked memory is for each user, so these tests need one of their own.
become_a_new_user() {
	need_root
	local id=$((100000 + $$))
	USER_OF_OUR_OWN=(setpriv --reuid="$id" --regid="$id" --clear-groups)
	need_backend perf "${USER_OF_OUR_OWN[@]}"
}

start_crowd() {
	background "${USER_OF_OUR_OWN[@]}" "$(workload crowd)" 60 "$1" >said
	eventually grep -q ready said
}

assert_all_time_is_there() {
	assert_json out.json '.backend == "perf" and (.total_ns - .charged_ns | fabs) < 0.03 * .charged_ns + 1.5e7'
}

assert_the_worker_is_seen() {
	assert_json out.json '.lost == 0 and .functions[0].name == "work" and .functions[0].self_pct > 80'
	assert_all_time_is_there
}

descriptors_of() {
	find "/proc/$1/fd" -mindepth 1 2>/dev/null | wc -l
}

# watch_over PID: waits for it, and sets the most that it held of descriptors and of memory.
watch_over() {
	local descriptors kib
	MOST_DESCRIPTORS=0 MOST_KIB=0
	while kib=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$1/status" 2>/dev/null) && [ -n "$kib" ]; do
		descriptors=$(descriptors_of "$1")
		MOST_DESCRIPTORS=$((descriptors > MOST_DESCRIPTORS ? descriptors : MOST_DESCRIPTORS))
		MOST_KIB=$kib
		sleep 0.1
	done
	wait "$1"
}

# assert_bounded DESCRIPTORS MIB: a sanitizer keeps freed memory, so its figure says nothing.
assert_bounded() {
	((MOST_DESCRIPTORS > 0 && MOST_DESCRIPTORS <= $1)) || fail "ptop held $MOST_DESCRIPTORS descriptors"
	grep -q __asan_init "$PTOP" || ((MOST_KIB <= $2 * 1024)) || fail "ptop held $MOST_KIB KiB"
}

test_two_thousand_threads_under_tight_limits() {
	become_a_new_user
	start_crowd 2000
	local files
	for files in 1024: 1024:1024; do
		prlimit --memlock=65536 --nofile="$files" "${USER_OF_OUR_OWN[@]}" \
			"$PTOP" -p "$PID" --duration 0.7 -o out.json
		assert_the_worker_is_seen
	done
}

# The capability stands in for the larger machine's allowance of locked memory.
test_a_thousand_threads_on_128_cpus() {
	become_a_new_user
	local allowed=("${USER_OF_OUR_OWN[@]}" --inh-caps +ipc_lock --ambient-caps +ipc_lock) rings
	"${allowed[@]}" true || skip "the kernel refuses CAP_IPC_LOCK"
	start_crowd 1000
	background prlimit --memlock=65536 --nofile=1024:4096 "${allowed[@]}" \
		env ASAN_OPTIONS="$ASAN_OPTIONS:verify_asan_link_order=0" \
		LD_PRELOAD="$(workload cpus -shared -fPIC)" "$PTOP" -p "$PID" --duration 1 -o out.json
	eventually has_rings "$PID" 1001
	rings=$(awk '/perf_event/ { getline; sum += $2 } END { print sum }' "/proc/$PID/smaps")
	((rings <= 128 * 516)) || fail "the rings take $rings KiB"
	watch_over "$PID"
	assert_bounded 1100 128
	assert_the_worker_is_seen
}

has_rings() {
	(($(grep -c perf_event "/proc/$1/maps") >= $2))
}

test_rings_follow_the_work_through_a_pool() {
	become_a_new_user
	background "${USER_OF_OUR_OWN[@]}" "$(workload pool)" 3.6 300 >said
	eventually has_threads "$PID" 301
	prlimit --memlock=0 --nofile=64 "${USER_OF_OUR_OWN[@]}" "$PTOP" -p "$PID" --duration 3.5 -o out.json
	assert_json out.json '[.functions[] | select(.self_pct > 5).name] | contains(["before", "in_pool", "after"])'
	assert_json out.json '[.functions[] | select(.self_pct > 5).name] - ["before", "in_pool", "after", "[not sampled]", "[lost]"] == []'
	assert_all_time_is_there
}

has_threads() {
	grep -q "^Threads:.$2\$" "/proc/$1/status"
}

test_a_fork_storm() {
	local words user
	for words in env "${UNPRIVILEGED[*]}"; do
		read -ra user <<<"$words"
		need_backend perf "${user[@]}"
		rm -f out.json
		background "${user[@]}" "$PTOP" -o out.json -- "$(workload storm)" 1.5 >said
		watch_over "$PID"
		assert_bounded $((64 + 40 * ($(nproc --all) + 1))) $((64 + $(nproc --all)))
		assert_json out.json "(.total_ns / 1000 / $(truth said cpu_us) - 1 | fabs) < 0.1"
	done
}

test_twenty_kilohertz() {
	need_backend perf "${UNPRIVILEGED[@]}"
	background "${UNPRIVILEGED[@]}" "$PTOP" -F 20000 -o out.json -- "$(workload inlined)" 1 >said
	watch_over "$PID"
	assert_bounded $((64 + 8 * $(nproc --all))) 128
	assert_all_time_is_there
	assert_json out.json '.samples + .lost > 0.7 * .charged_ns / 50000'
}

# Nothing is written after this loss, so the kernel never reports it. As root the rings fill with
# the other program's samples too.
test_a_loss_that_lasts_to_the_end_is_counted_once() {
	local words user
	background "$(workload inlined)" 20
	for words in env "${UNPRIVILEGED[*]}"; do
		read -ra user <<<"$words"
		need_backend perf "${user[@]}"
		rm -f out.json said
		background "${user[@]}" "$PTOP" -F 1900 -o out.json -- sh -c \
			': >begun; (ulimit -t 1; while :; do :; done); echo over' >said
		eventually test -e begun
		kill -STOP "$PID"
		eventually test -s said
		kill -CONT "$PID"
		wait "$PID"
		rm begun
		assert_json out.json '.lost > 0 and .samples + .lost < 1.25 * 1900 * .charged_ns / 1e9'
		assert_json out.json '[.functions[] | select(.name | test("^\\[(short|not s|kernel)")).self_pct] | add < 10'
		assert_all_time_is_there
	done
}
