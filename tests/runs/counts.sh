# shellcheck shell=bash
# --count, --time, x and X.

calls() {
	workload counts/calls
}

plugin() {
	workload counts/plugin -shared -fPIC
}

# The words that run a command unprivileged, where perf_event is refused.
without_perf() {
	unprivileged "$(workload deny)" perf_event_open "$@"
}

without_ptrace() {
	unprivileged "$(workload deny)" ptrace "$@"
}

# count PREFIX ARGUMENT...: a batch run into p.json. It skips where the kernel gives no probes.
count() {
	"$1" "$PTOP" -b -o p.json "${@:2}" >out.txt 2>err.txt && return
	! grep -E 'no probes to be had|they need Linux|cannot sample' err.txt >&2 || skip "$(cat err.txt)"
	fail "$(cat err.txt)"
}

# assert_hits N...: the exact counts, in order.
assert_hits() {
	assert_equal "$(jq -r '[.counts[] | "\(.kind) \(.hits)"] | join(", ")' p.json)" \
		"$(printf 'exact %s, ' "$@" | sed 's/, $//')" counts
}

# assert_refused MESSAGE ARGUMENT...: ptop fails before the program has run.
assert_refused() {
	assert_status 125 unprivileged "$PTOP" -b "${@:2}" >out.txt 2>err.txt
	assert_contains err.txt "$1"
	assert_lacks out.txt 'done'
}

test_four_threads_count_exactly_and_the_probe_time_is_not_theirs() {
	count unprivileged --count tick -- "$(calls)" threads 10000
	assert_hits 40000
	assert_json p.json '.counts[0] | .where == "tick" and .places == 1 and .hits_per_second > 0'
	assert_json p.json '[.functions[] | select(.name == "[probes]") | .self_pct][0] > 50'
	assert_json p.json '([.functions[] | select(.name == "tick") | .total_pct][0] // 0) < 15'
}

test_four_threads_count_exactly_without_perf_event() {
	count without_perf --count tick -- "$(calls)" threads 1000
	assert_hits 4000
	assert_json p.json '.backend != "perf"'
}

test_children_and_their_next_programs_are_counted() {
	local prefix
	for prefix in unprivileged without_perf; do
		count "$prefix" --count tick -- sh -c "$(calls) family 100; $(calls) ticks 7"
		assert_hits 307
	done
}

test_library_is_counted_from_its_constructor_each_time_it_is_loaded() {
	local prefix
	for prefix in unprivileged without_perf; do
		count "$prefix" --count plugged -- "$(calls)" plugin 100 "$(plugin)"
		assert_hits 202
		assert_contains err.txt 'plugged: not found so far'
	done
	count unprivileged --count in_header -- "$(calls)" plugin 0 "$(plugin)"
	assert_hits 3
}

test_library_that_is_loaded_after_attaching_gives_only_a_lower_bound() {
	need_backend perf unprivileged
	background "${UNPRIVILEGED[@]}" "$(calls)" late "$(plugin)"
	local target=$PID
	eventually has_begun "$target" calls
	background "${UNPRIVILEGED[@]}" "$PTOP" -b -o p.json --count plugged -p "$target" 2>err.txt
	eventually grep -q 'not found so far' err.txt
	touch go
	eventually grep -q plugin "/proc/$target/maps"
	kill -INT "$PID"
	wait "$PID" || true
	assert_json p.json '.counts[0].kind | . == "at least" or . == "not found"'
}

test_function_of_the_same_name_in_a_later_program_casts_doubt() {
	count unprivileged --count main -- sh -c "$(calls); $(workload counts/overloads)"
	assert_json p.json '.counts[0] | .doubtful and (.note | test("also fits .*:main"))'
}

test_variants_of_a_destructor_count_once_and_lost_recursion_casts_doubt() {
	clang++ -O0 -g -I"$TESTS/workloads" "$TESTS/workloads/counts/overloads.cpp" -o plain
	count unprivileged --count '~Heir' --count branch_out -- ./plain
	assert_hits 10 15
	assert_json p.json 'all(.counts[]; .doubtful | not)'
	count unprivileged --count branch_out -- "$(workload counts/overloads)"
	assert_json p.json '.counts[0] | .hits == 15 or .doubtful'
}

test_threads_of_a_forking_program_are_not_disturbed() {
	count unprivileged --count tick -- "$(workload counts/forks)"
	assert_hits 600
	assert_contains out.txt 'disturbed 0'
}

test_static_and_32_bit_programs() {
	count unprivileged --count tick -- "$(workload counts/calls -static 2>/dev/null)" threads 50
	assert_hits 200
	count unprivileged --count tick --time nap -- "$(workload counts/calls -m32)" descents 1
	assert_hits 0 12
}

test_lines_count_as_gcov_does() {
	cp "$TESTS/workloads/counts/branches.c" .
	gcc -O0 --coverage branches.c -o covered && ./covered >/dev/null && gcov covered-branches >/dev/null
	gcc -O0 -g branches.c -o plain
	local hits line text compared=0
	# gcov also counts labels and the names of functions, which have no code.
	while IFS=': ' read -r hits line text; do
		[[ $hits == - || $text =~ (int\ classify|int\ main|case\ |default) ]] && continue
		count unprivileged --count "branches.c:$line" -- ./plain
		hits=${hits%\*}
		assert_equal "$(jq -r '.counts[0] | "\(.kind) \(.hits) \(.doubtful)"' p.json)" \
			"exact ${hits/\#\#\#\#\#/0} false" "line $line, $text"
		compared=$((compared + 1))
	done <branches.c.gcov
	((compared >= 25)) || fail "only $compared lines were compared"
}

test_lines_that_one_pass_enters_twice_are_doubtful() {
	cat >twice.c <<-'END'
		int pick(int a, int b) { return a + b; }
		int main(int n, char **words) {
			switch (n) { case 1: n = 3; break;
			case 2: n = 9; break;
			case 3: n--; break;
			case 4: n++; break;
			case 5: n += 2; }
			return pick(pick(n, -3),
			            n % 2 ? 0 : pick(1, 2));
		}
	END
	gcc -g twice.c -o twice
	local line
	for line in 3 8; do
		count unprivileged --count "twice.c:$line" -- ./twice
		assert_json p.json '.counts[0] | .hits == 1 or .doubtful'
	done
}

test_inlined_copies_and_a_loop_at_the_entry() {
	count unprivileged --count twice_inlined -- "$(calls)" inlined 100
	assert_hits 150
	assert_json p.json '.counts[0] | .places >= 2 and .doubtful'
	count unprivileged --count drain --count puts -- "$(calls)" inlined 100
	assert_hits 100 1

	local line
	line=$(grep -n 'twice_inlined(3)' "$TESTS/workloads/counts/calls.c" | cut -d: -f1)
	count unprivileged --count "counts/calls.c:$line" -- "$(calls)" inlined 100
	assert_hits 50
	assert_json p.json '.counts[0].note | test("optimised")'
}

test_more_places_than_registers_take_uprobes() {
	assert_refused 'needs 6 probes, and 4 of the 4 .* need root' --count often_inlined -- "$(calls)" inlined 1
	need_root
	count env --count often_inlined --count tick --count drain --time hand_over --time may_escape \
		-- sh -c "$(calls) inlined 3000; $(calls) unfinished 100"
	assert_hits 18000 15100 3000 100 100
	assert_json p.json '.counts[4] | .finished == 75 and .unfinished == 25'
	assert_json p.json '[.functions[] | select(.name == "[probes]") | .self_pct][0] > 50'
}

test_names_that_are_ambiguous_missing_or_uncountable() {
	local program
	program=$(workload counts/overloads)
	assert_refused 'fits 2 functions.*shapes::Circle::draw\(\)' --count draw -- "$program"
	assert_refused 'fits 2 functions.*put\(char const\*\)' --count put -- "$program"
	assert_refused 'picks one of several variants' --count memcpy -- "$program"
	assert_refused 'no code of its own; the next line that has is overloads.cpp:[0-9]+' \
		--count overloads.cpp:1 -- "$program"
	assert_refused 'a line has no return' --time overloads.cpp:10 -- "$program"
	assert_refused 'inlined everywhere' --time twice_inlined -- "$(calls)"
	assert_refused 'only a running program' --count main "$TESTS/fixtures/version-1.pb.gz"

	count unprivileged --count Square::draw --count 'overloads.cpp:put(int)' --count scale -- "$program"
	assert_hits 3 10 20
	count unprivileged --count 'scale<int>' -- "$program"
	assert_hits 10
	count unprivileged --count no_such_function -- "$program"
	assert_json p.json '.counts[0] | .kind == "not found" and .hits == null'
}

test_program_that_ends_before_the_start_is_not_said_to_lack_the_name() {
	"$PTOP" -b --after 30 --count tick -- "$(calls)" ticks 10 >out.txt 2>&1
	assert_contains out.txt 'tick: not counted before sampling starts'
}

test_shared_code_casts_doubt_but_a_shared_cold_address_does_not() {
	cat >shared.c <<-'END'
		void alone(void) {}
		void first(void) {}
		void second(void) __attribute__((alias("first")));
		__asm__(".type other.cold, %function; .type alone.cold, %function\n"
		        "other.cold: alone.cold: nop; .size alone.cold, . - alone.cold");
		int main(void) { alone(); first(); second(); }
	END
	gcc -g shared.c -o shared
	count unprivileged --count alone --count first -- ./shared
	assert_hits 1 2
	assert_json p.json '[.counts[].doubtful] == [false, true]'
}

test_launch_that_cannot_be_held_gives_only_a_lower_bound() {
	count without_ptrace --count back_off -- "$(workload waits)" 1.5
	assert_json p.json '.counts[0] | .kind == "at least" and .hits > 0'
}

test_call_times_of_a_wait() {
	count unprivileged --time back_off -- "$(workload waits)" 1
	assert_json p.json '.counts[0] | .p50_ns > 5.9e6 and .p50_ns < 9e6 and .p99_ns >= .p50_ns and
		.max_ns >= .p99_ns and .finished == .hits and ([.histogram[].calls] | add) == .hits'
	assert_contains out.txt 'interrupted 0'
}

# A third each of the calls take at least 2, 4 and 6 ms.
test_call_times_under_recursion_and_threads() {
	local prefix
	for prefix in unprivileged without_perf; do
		count "$prefix" --time descend -- "$(calls)" descents 20
		assert_json p.json '.counts[0] | .hits == 240 and .finished == 240 and .unfinished == 0 and
			.histogram[0].to_ns > 1.9e6 and .p50_ns > 3.9e6 and .p99_ns > 5.9e6 and .p50_ns < .p99_ns'
	done
}

test_exceptions_jumps_and_tail_calls_are_unfinished() {
	count unprivileged --time may_escape --time hand_over -- "$(calls)" unfinished 100
	assert_json p.json '[.counts[] | [.hits, .finished, .unfinished]] == [[100, 75, 25], [100, 0, 100]]'
	assert_json p.json '.counts[1].p50_ns == null'
	count unprivileged --time risky -- "$(workload counts/overloads)"
	assert_json p.json '.counts[0] | [.hits, .finished, .unfinished] == [10, 5, 5]'
}

# steady WORK: starts a program that calls tick between pieces of work, and logs its calls.
steady() {
	background "${UNPRIVILEGED[@]}" "$(calls)" steady "$1" >calls.log
	eventually test -s calls.log
}

# The calls a second, from the log's line FIRST to its end.
logged_rate() {
	awk -v first="$1" 'NR == first { t = $1; n = $2 } NR > first && NF == 2 { rate = ($2 - n) * 1e9 / ($1 - t) }
		END { print rate }' calls.log
}

test_attached_hot_function_is_estimated() { # long
	steady 20000
	local first
	first=$(wc -l <calls.log)
	count unprivileged --duration 4 --count tick -p "$PID"
	assert_json p.json ".counts[0] | (.kind == \"estimate\" or .kind == \"exact\") and
		(.hits_per_second / $(logged_rate "$first") | . > 0.8 and . < 1.2)"
	assert_json p.json '.counts[0].cpu_ns_per_hit < 2000'
}

test_attached_function_that_is_too_hot_gets_a_lower_bound() {
	steady 0
	count unprivileged --duration 2.5 --count tick -p "$PID"
	assert_json p.json ".counts[0] | .kind == \"at least\" and (.note | test(\"[Tt]oo hot\")) and
		.hits > 0 and .hits_per_second < $(logged_rate 1) and .cpu_ns_per_hit == null"
}

has_tracer() {
	! grep -q '^TracerPid:.0$' "/proc/$1/status"
}

is_untraced() {
	grep -q '^TracerPid:.0$' "/proc/$1/status"
}

has_logged_past() {
	(($(wc -l <calls.log) > $1))
}

test_debug_registers_vanish_when_ptop_is_killed() {
	need_backend ptrace unprivileged
	steady 300000
	local target=$PID signal
	for signal in KILL SEGV TERM; do
		background setsid "${UNPRIVILEGED[@]}" "$(workload deny)" perf_event_open \
			"$PTOP" -b -o p.json --count tick -p "$target"
		eventually pgrep -x -P "$PID" probe-tracer >/dev/null
		eventually has_tracer "$target"
		sleep "0.$((RANDOM % 3))$((RANDOM % 10))"
		kill "-$signal" -- "-$PID"
		wait "$PID" 2>/dev/null || true
		eventually is_untraced "$target"
		eventually has_logged_past $(($(wc -l <calls.log) + 2))
	done
	touch stop
	assert_status 0 wait "$target"
}

test_launched_program_outlives_a_killed_count() {
	need_backend ptrace unprivileged
	background "${UNPRIVILEGED[@]}" "$(workload deny)" perf_event_open \
		"$PTOP" -b --count tick --count plugged -- "$(calls)" steady 300000 >calls.log
	eventually test -s calls.log
	kill -KILL "$PID"
	eventually has_logged_past $(($(wc -l <calls.log) + 5))
	touch stop
	eventually grep -q 'done' calls.log
}

is_blocked_in_write() {
	grep -qs pipe_write "/proc/$1/wchan"
}

test_killed_count_does_not_cut_a_write_short() {
	need_backend ptrace unprivileged
	mkfifo -m 666 pipe
	exec 3<>pipe
	# shellcheck disable=SC2016
	background "${UNPRIVILEGED[@]}" "$(workload deny)" perf_event_open \
		"$PTOP" -b --count tick -- sh -c 'echo $$ >pid; exec "$0" write >pipe' "$(calls)" 2>err.txt
	eventually test -s pid
	eventually is_blocked_in_write "$(cat pid)"
	kill -KILL "$PID"
	wait "$PID" 2>/dev/null || true
	sleep 0.2
	background cat pipe >/dev/null
	eventually grep -q wrote err.txt
	assert_contains err.txt 'wrote 1048576'
}

test_program_that_ignores_traps_gets_no_debug_registers() {
	need_backend ptrace unprivileged
	trap '' TRAP
	steady 300000
	trap - TRAP
	assert_status 125 without_perf "$PTOP" -b --duration 0.2 --count tick -p "$PID" 2>err.txt
	assert_contains err.txt 'handling of SIGTRAP'
}

test_stopped_job_stays_stopped_and_counted() {
	need_backend ptrace unprivileged
	# shellcheck disable=SC2016
	count without_perf --count tick -- sh -c '"$0" threads 2000 & kill -STOP $!; sleep 0.3
		grep -q "^State:.[tT]" /proc/$!/status && echo stayed; kill -CONT $!; wait' "$(calls)"
	assert_hits 8000
	assert_contains out.txt stayed
}

test_counts_are_in_the_report_and_the_saved_profile() {
	count unprivileged -o p.txt -o p.pb.gz --count nap --time descend --count missing -- "$(calls)" descents 2
	assert_contains p.txt '^ nap: 24 calls, '
	assert_contains p.txt 'median .* 24 timed, 0 unfinished'
	assert_contains p.txt 'missing: not found'
	"$PTOP" -o again.json p.pb.gz
	assert_equal "$(jq -c .counts again.json)" "$(jq -c .counts p.json)"
}

test_keys_count_a_function_and_a_line_and_time_a_function() {
	need_backend perf unprivileged
	screen_start 120 40 "${UNPRIVILEGED[*]} $PTOP -d 0.1 -- $(workload waits) 60"
	screen_await '^›.* parse '
	screen_keys x
	screen_await '^ parse: [0-9]+ calls.*, [0-9.]+ a second, [0-9.]+ [mu]s of CPU a call'
	screen_await '^›.* parse +[0-9]+  [0-9.]+/s  [0-9.]+ [mu]s '
	screen_keys X
	screen_await 'median [0-9.]+ [mu]s, 99%'
	screen_keys X
	screen_await 'Stopped'
	screen_keys a
	screen_await '^›.*BURN'
	screen_keys q /
	screen_keys -l main
	screen_keys Enter
	screen_await '^›.* main '
	screen_keys a
	screen_await '^›.*parse\(\);'
	screen_keys x
	screen_await '^›.* [0-9]+\?  [0-9.]+/s  [0-9.]+ [mu]s +[0-9]+ +parse\(\);'
	assert_lacks screen.txt '^ parse: '
	screen_keys Q e
}
