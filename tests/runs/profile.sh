# shellcheck shell=bash
# The main job, in batch mode, on programs with a known split.

assert_inlined_split() {
	assert_share "$1" collide 50
	assert_share "$1" integrate 30
	assert_share "$1" render 20
	assert_json "$1" '.functions[] | select(.name == "render") | .inlined'
}

# line_share FILE LINE FIELD
line_share() {
	jq "[.lines[] | select((.file | endswith(\"/inlined.cpp\")) and .line == $2) | .$3_pct] | add" "$1"
}

line_of() {
	grep -n -m1 -F "$1" "$TESTS/workloads/inlined.cpp" | cut -d: -f1
}

test_launched_program_shows_inlined_callees_and_lines() {
	"$PTOP" -o out.json -- "$(workload inlined)" 1.5
	assert_inlined_split out.json
	assert_share out.json step 80
	assert_all_under out.json _start
	local samples
	samples=$(jq .samples out.json)
	assert_near "$(line_share out.json "$(line_of 'BURN(50000)')" self)" 50 "$samples" "collide's line"
	assert_near "$(line_share out.json "$(line_of 'BURN(10000)')" self)" 10 "$samples" "integrate's second line"
	assert_near "$(line_share out.json "$(line_of 'solver.step()')" total)" 80 "$samples" "the call of step"
}

test_attached_unprivileged() {
	need_backend perf "${UNPRIVILEGED[@]}"
	background "${UNPRIVILEGED[@]}" "$(workload inlined)" 60
	eventually has_begun "$PID" inlined
	unprivileged "$PTOP" -p "$PID" --duration 1.5 -o out.json
	assert_inlined_split out.json
	assert_json out.json '.backend == "perf" and .mode == "cpu" and .counts == [] and (.threads | length) == 1'
	kill -0 "$PID"
}

test_children_started_later_are_followed() {
	local program
	program=$(workload inlined)
	background "${UNPRIVILEGED[@]}" sh -c "while [ ! -e go ]; do sleep 0.1; done; $program 1; true"
	eventually has_begun "$PID" sh
	(sleep 0.7 && touch go) &
	unprivileged "$PTOP" -p "$PID" -o out.json
	assert_json out.json '.functions[0].name | endswith("collide")'
	assert_json out.json '.threads[0].process == "inlined"'
}

test_several_pids_by_number_one_by_name_one_thread() {
	cp "$(workload phases)" "p$$"
	background "./p$$" 60
	local first=$PID
	background "$(workload threads)" 60
	eventually has_begun "$PID" threads
	eventually has_begun "$first" "p$$"
	"$PTOP" -p "$first,$PID" --duration 0.6 -o both.json
	assert_json both.json '[.functions[].name] | index("load") and index("heavy")'
	"$PTOP" -p "p$$" --duration 0.3 -o named.json
	assert_json named.json "[.threads[].pid] == [$first]"

	local worker
	worker=$(jq '[.threads[] | select(.process == "threads" and .tid > 0 and .tid != .pid)][0].tid' both.json)
	"$PTOP" -t "$worker" --duration 1 -o one.json
	assert_json one.json "[.threads[].tid] == [$worker]"
	assert_share one.json heavy 75
}

test_after_and_duration_pick_a_stretch_and_let_the_program_finish() {
	"$PTOP" --after 1.7 --duration 0.5 -o out.json -- "$(workload phases)" 3 >said
	assert_all_under out.json solve
	assert_contains said 'truth solve'
}

test_report_goes_to_stderr_and_leaves_stdout_to_the_program() {
	echo input | "$PTOP" -b -- sh -c "cat; $(workload inlined) 0.5 >/dev/null" >out 2>report
	assert_equal "$(cat out)" input
	assert_contains report '^ +[0-9.]+ .* physics::Solver<double>::collide +\[inlined\]'
	assert_contains report '[0-9]+ +BURN\(50000\);'
}

test_folded_stacks_mark_inlined_frames() {
	"$PTOP" -o out.folded -- "$(workload inlined)" 0.5
	assert_contains out.folded '^_start;.*;main;physics::Solver<double>::step_\[i\];physics::Solver<double>::collide_\[i\] [0-9]+$'
}

test_exit_status_is_the_programs() {
	assert_status 0 "$PTOP" -b -- true
	assert_status 7 "$PTOP" -b -- sh -c 'exit 7'
	# A shell cannot tell a signal from an exit status of 128 and more; xargs can.
	assert_status 125 xargs "$PTOP" -b -- sh -c 'kill -USR1 $$' 2>said
	assert_contains said 'terminated by signal 10'
}

test_program_inherits_what_it_would_alone() {
	local probe='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n; ls /proc/self/fd'
	ulimit -Sn 200
	trap '' USR1
	assert_equal "$("$PTOP" -b -- sh -c "$probe" 2>/dev/null)" "$(sh -c "$probe")"
}

test_program_outlives_a_killed_ptop() {
	background "$PTOP" -b -- sh -c 'touch begun; while [ ! -e go ]; do sleep 0.05; done; touch finished'
	eventually test -e begun
	kill -KILL "$PID"
	touch go
	eventually test -e finished
}

# refuses STATUS PATTERN ARGUMENT...: one message, and the program has not run.
refuses() {
	assert_status "$1" "$PTOP" "${@:3}" 2>said
	assert_contains said "^ptop: .*$2"
	assert_equal "$(wc -l <said)" 1 "lines of $(cat said)"
	[ ! -e ran ] || fail "the program ran"
}

test_bad_input_gets_one_message_with_a_remedy() {
	touch plain
	printf '#!/bin/sh\r\necho\r\n' >crlf
	chmod +x crlf
	refuses 127 'no-such-program.*PATH' -- no-such-program
	refuses 126 'chmod \+x' -- ./plain
	refuses 127 'CRLF' -- ./crlf
	refuses 125 'no process 4999999.*ps' -p 4999999
	refuses 125 'no process is named' -p no-such-name
	refuses 125 'create the directory' -o missing/out.json -- touch ran
	refuses 125 'format from the name.*\*\.json' -o out.what -- touch ran
	refuses 125 "frequency cannot be '0'.*from 1 to" -F 0 -- touch ran
	refuses 125 "duration cannot be 'soon'" --duration soon -- touch ran
	refuses 125 "delay cannot be 'nan'" -d nan -- touch ran
	refuses 125 'auto\|perf' --backend magic -- touch ran
	refuses 125 'OLD=NEW' --source-map x -- touch ran
	refuses 125 'no option -Z.*--help' -Z -- touch ran
	refuses 125 'only one of' -p 1 -- touch ran
	refuses 125 'nothing to profile' -b
}

test_another_users_process_is_refused_with_the_remedy() {
	need_root
	background sleep 60
	assert_status 125 unprivileged "$PTOP" -b -p "$PID" 2>said
	assert_contains said 'belongs to another user.*sudo'
}

test_an_empty_profile_says_why() {
	background sleep 60
	eventually grep -q 'State:.S' "/proc/$PID/status"
	eventually has_begun "$PID" sleep
	sleep 0.2
	"$PTOP" -p "$PID" --duration 0.3 >report
	assert_contains report 'The profile is empty.*waiting.*--wall'
	"$PTOP" -b --after 5 -- true 2>report
	assert_contains report 'ended before sampling'
}
