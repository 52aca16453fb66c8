# shellcheck shell=bash
# The screen, in tmux, on real programs.

# in_shell COMMAND: runs it from an interactive shell, which is still there afterwards.
in_shell() {
	screen_start "${1:-100}" "${2:-30}" "env PS1='$ ' TERM=screen-256color bash --norc --noprofile"
	screen_keys "stty -g >modes; $3; echo status=\$?" Enter
}

shell_is_in_front() {
	[ "$(tmux -S tmux.socket display -p '#{pane_current_command}')" = bash ]
}

assert_terminal_restored() {
	eventually shell_is_in_front
	screen_keys 'stty -g | cmp - modes && echo restored=$?' Enter
	screen_await '^restored=0'
	assert_equal "$(tmux -S tmux.socket display -p '#{alternate_on}#{cursor_flag}')" 01 "screen and cursor"
}

await_samples() {
	screen_await "[0-9],[0-9]{3} samples"
}

# The first figure of the row that matches.
screen_share() {
	grep -m1 -E -- "$1" screen.txt | grep -oE '[0-9]+\.[0-9]' | head -1
}

screen_samples() {
	grep -oE '[0-9,]+ samples' screen.txt | head -1 | tr -dc 0-9
}

screen_pid() {
	grep -oE 'pid [0-9]+' screen.txt | cut -d' ' -f2
}

# step KEY... PATTERN
step() {
	screen_keys "${@:1:$#-1}"
	screen_await "${!#}"
}

test_first_screen_and_source_show_the_split() {
	background "${UNPRIVILEGED[@]}" "$(workload inlined)" 100
	eventually has_begun "$PID" inlined
	in_shell 100 40 "${UNPRIVILEGED[*]} $PTOP --half-life 0 -p $PID"
	await_samples
	screen_await '└ render +inlined'
	assert_near "$(screen_share '├ .*collide +inlined')" 50 "$(screen_samples)" collide
	assert_near "$(screen_share '├ .*integrate +inlined')" 30 "$(screen_samples)" integrate
	assert_near "$(screen_share '└ render +inlined')" 20 "$(screen_samples)" render
	step a '^›.*BURN\(50000\)'
	assert_near "$(screen_share 'BURN\(50000\)')" 50 "$(screen_samples)" "collide's line"
	step C-c '^status=0'
	kill -0 "$PID"
	assert_terminal_restored
}

test_walk_through_every_view() {
	in_shell 110 36 "EDITOR='echo >edited' $PTOP -- $(workload inlined) 100"
	await_samples
	screen_await '└ render +inlined'
	step Enter 'Hot lines'
	screen_await '│ ├ .*collide +inlined'
	step Tab Tab Enter 'Inlined into'
	step a '^›.*BURN\(50000\)'
	step / solver.step Enter '^›.*solver.step'
	step Enter '^›.*BURN\(50000\)'
	step e LIVE
	eventually grep -qE '^\+[0-9]+ /.*/inlined.cpp$' edited
	step A 'imul|without capstone'
	step T 'ITS CALLEES'
	screen_await '^›.*collide'
	step Left Left Left Left Left Left Left '▸'
	step c 'ITS CALLERS'
	step F '›main'
	step Down Down Enter '^›physics::Solver<double>::collide$'
	step Enter '^›.*BURN\(50000\)'
	step t 'inlined +running +main'
	step j '^›.*inlined +running +main'
	step Enter 'thread inlined [0-9]+'
	step H 'Space starts a range'
	step g Space Right Right Enter 'Functions .* 0\.0–[0-9.]+ s'
	step m 'Marked as the baseline'
	step w 'half-life 5 s'
	step d 'BEFORE +NOW'
	screen_await 'inlined.cpp:[0-9]+'
	step '?' 'flame graph'
	step Q 'still running'
	step e '^status=143'
	assert_terminal_restored
}

test_decayed_window_follows_a_change_of_phase() { # long
	in_shell 100 30 "$PTOP --half-life 0.3 -d 0.2 -- $(workload phases) 7"
	screen_await '^› *(9[0-9]|100)\.[0-9].* load '
	screen_await '^› *(9[0-9]|100)\.[0-9].* solve '
	screen_await 'exit 0 +ENDED'
	screen_await 'Functions .*whole run'
	screen_await '[1-8][0-9]\.[0-9] .* load '
	step q '^status=0'
	assert_contains screen.txt '^truth load 50'
}

has_more_samples_than() {
	screen_has ' samples' && (($(screen_samples) > $1))
}

test_freeze_reset_and_undo() {
	in_shell 100 30 "$PTOP -d 0.1 -- $(workload inlined) 100"
	await_samples
	step f FROZEN
	local frozen program
	frozen=$(screen_samples) program=$(screen_pid)
	let_run "$program" 70
	kill -STOP "$program" # so that any further samples were taken while frozen
	screen_await 'stopped +FROZEN'
	assert_equal "$(screen_samples)" "$frozen"
	step f LIVE
	eventually has_more_samples_than $((frozen + 300))
	step r ' [0-9]{1,3} samples'
	step u 'Reset undone'
	(($(screen_samples) > frozen + 300)) || fail "undo lost samples"
	step Q e '^status=143'
}

test_save_never_overwrites_and_a_failure_keeps_the_profile() {
	in_shell 120 30 "$PTOP -- $(workload inlined) 0.5"
	screen_await ENDED
	step s 'Saved ptop-inlined-[0-9-]+\.pb\.gz'
	step s s 'Saved'
	step S missing/out.json Enter 'Not saved: .*create the directory'
	local saved=(ptop-*.gmon ptop-*.gmon.syms ptop-*.pb.gz)
	assert_equal "${#saved[@]}" 9 "files saved"
	echo precious >taken.txt
	step S taken.txt Enter 'Not saved: .*exists'
	assert_equal "$(cat taken.txt)" precious
	step S out.json Enter 'Saved out.json'
	assert_share out.json collide 50
	step q 'gprof -b -S'

	screen_keys "clear; $PTOP ${saved[8]}" Enter
	screen_await 'SAVED'
	screen_await 'whole run'
	screen_await '├ .*collide +inlined'
	step a '^›.*BURN\(50000\)'
	step A 'imul|without capstone'
	step F '›main'
	step H 'Space starts a range'
	step t 'inlined .*main'
}

test_a_decayed_window_reopens_as_one() {
	in_shell 100 30 "$PTOP --half-life 2 -- $(workload inlined) 100"
	await_samples
	step S out.pb.gz Enter 'Saved out'
	"$PTOP" out.pb.gz >report
	assert_contains report 'decayed, with a half-life of 2 s'
}

test_wall_time_by_key() {
	in_shell 100 30 "${UNPRIVILEGED[*]} $PTOP -- $(workload waits) 100"
	screen_await 'mostly waits.*W shows wall time'
	step W '^›.*\[in epoll_wait\]'
	step Enter 'Callers'
}

test_backend_by_key() {
	need_backend perf
	need_backend timer
	in_shell 100 30 "$PTOP -d 0.2 -- $(workload inlined) 100"
	screen_await ' perf [0-9.]+ k?Hz'
	step B ' timer [0-9]+ Hz'
	step B ' ptrace [0-9]+ Hz'
	step B ' perf [0-9.]+ k?Hz'
}

test_output_is_kept_off_the_screen_and_shown_at_the_end() {
	in_shell 100 30 "$PTOP -- sh -c 'printf \"\\033[2Jfirst\\n\"; test -t 0 -a -t 1 && read -r x; echo got \$x >&2; exit 3'"
	screen_await 'LIVE'
	assert_lacks screen.txt '^.?first'
	step o '^.first'
	step i hello Enter '^.got hello'
	screen_await 'exit 3 +ENDED'
	step Q '^status=3'
	assert_contains screen.txt '^got hello'
	assert_terminal_restored
}

test_redirections_pass_through() {
	in_shell 100 30 "echo in | $PTOP -- sh -c 'cat; echo err >&2' >out"
	screen_await ENDED
	step q '^status=0'
	assert_contains screen.txt '^err'
	assert_equal "$(cat out)" in
}

test_a_flood_of_output_neither_blocks_nor_swells() {
	in_shell 100 30 "sh -c 'echo \$\$ >pid; exec $PTOP -- sh -c \"yes \$(seq -s- 300) | head -c 100000000\"'"
	screen_await 'exit 0 +ENDED'
	step o '1-2-3-4'
	local keeper
	keeper=$(cut -d' ' -f1 "/proc/$(cat pid)/task/$(cat pid)/children")
	(($(awk '/^RssAnon/ { print $2 }' "/proc/$keeper/status") < 20000)) || fail "the keeper holds the output"
	(($(stat -Lc %s "/proc/$keeper"/fd/* | sort -n | tail -1) >= 100000000)) || fail "output is missing"
	kill -KILL "$keeper"
}

test_control_c_goes_to_the_program_and_ptop_stays() {
	in_shell 100 30 "$PTOP -- $(workload inlined) 100"
	screen_await 'collide'
	step C-c 'signal 2 +ENDED'
	screen_await 'collide'
	screen_keys q
	assert_terminal_restored
}

test_control_z_stops_both_and_fg_resumes() {
	in_shell 100 30 "$PTOP -- $(workload inlined) 100"
	screen_await 'collide'
	local program
	program=$(screen_pid)
	step C-z 'Stopped'
	eventually grep -q 'State:.T' "/proc/$program/status"
	assert_terminal_restored
	step fg Enter 'LIVE'
	eventually grep -q 'State:.R' "/proc/$program/status"
	step q 'still running'
	screen_keys e
	eventually test ! -e "/proc/$program"
}

test_quitting_can_leave_the_program_running_with_its_terminal() {
	in_shell 100 30 "$PTOP -o out.json -- sh -c 'echo before; read -r x; echo after \$x; exit 4'"
	screen_await LIVE
	step q 'still running'
	step l '^before'
	step words Enter '^status=4'
	assert_json out.json '.duration_ns > 0'
	assert_contains screen.txt '^after words'
	assert_terminal_restored
}

test_a_stopped_program_is_shown_so_and_continued_on_leaving() {
	in_shell 100 30 "$PTOP -- sh -c 'printf \"\\033[6n\\033[c\"; kill -STOP \$\$; echo went on'"
	screen_await 'stopped +LIVE'
	step Q l '^status=0'
	assert_contains screen.txt '^went on'
	assert_terminal_restored
}

test_a_long_paste_reaches_a_program_that_reads_late() {
	in_shell 100 30 "$PTOP -- sh -c 'stty -echo; echo ready; sleep 1; head -n 10000 | tail -n 1'"
	screen_await LIVE
	step i '^.ready'
	seq 10000 | tmux -S tmux.socket load-buffer -
	tmux -S tmux.socket paste-buffer
	screen_await '^.10000$'
}

test_control_z_stops_the_script_that_started_ptop() {
	in_shell 100 30 "bash -c '$PTOP -- sleep 100; true'"
	screen_await LIVE
	step C-z 'Stopped'
	step fg Enter LIVE
	screen_keys Q e
}

# The program is a file, or its words would be on the screen already, in the command line.
dies_of() {
	echo 'echo early; touch begun; until test -e go; do sleep 0.1; done; echo late' >program
	in_shell 100 30 "sh -c 'echo \$\$ >pid; exec $PTOP -- sh program'"
	screen_await LIVE
	eventually test -e begun
	kill "-$1" "$(cat pid)"
	eventually test ! -e "/proc/$(cat pid)"
	[ -z "${2:-}" ] || screen_await "status=$2"
	screen_await 'early'
}

test_a_crash_restores_the_terminal_and_the_program_runs_on() {
	dies_of SEGV 139
	touch go
	screen_await 'late'
	assert_terminal_restored
}

test_even_sigkill_loses_no_output() {
	dies_of KILL
	touch go
	screen_await 'late'
	assert_equal "$(tmux -S tmux.socket display -p '#{alternate_on}#{cursor_flag}')" 01 "screen and cursor"
}

test_sigterm_reaches_the_program_and_restores_the_terminal() {
	dies_of TERM 143
	assert_terminal_restored
}

test_resizing_and_plain_terminals() {
	in_shell 100 30 "LC_ALL=C TERM=vt100 $PTOP -- $(workload inlined) 100 $(printf 'x%.0s' {1..300})"
	screen_await '#### .*\| .*collide +inlined'
	LC_ALL=C assert_lacks screen.txt '[^ -~]'
	tmux -S tmux.socket resize-window -x 40 -y 10
	screen_await '^ +[0-9.]+ +[0-9.]+ +\| collide \(i\)$'
	tmux -S tmux.socket resize-window -x 300 -y 100
	screen_await '^.{280,}LIVE'
	step Q e 'status=143'
}

test_no_color_is_obeyed() {
	in_shell 100 30 "NO_COLOR=1 $PTOP -- $(workload inlined) 0.5"
	screen_await ENDED
	screen_text -e >styled
	assert_lacks styled $'\033''\[[0-9;]*3[0-8][;m]'
}

test_a_dumb_terminal_gets_the_report() {
	in_shell 100 60 "TERM=dumb $PTOP -- $(workload inlined) 0.3"
	screen_await '^status=0'
	screen_text -S -100 >all
	assert_contains all 'FUNCTIONS BY SELF TIME'
}

test_mouse_selects_a_row() {
	in_shell 100 30 "TERM=xterm-256color $PTOP --mouse -- $(workload inlined) 1"
	screen_await ENDED
	screen_await '├ .*collide'
	step -l $'\033[<0;20;6M' '^›.*collide'
}

test_ptop_alone_picks_a_process() {
	cp "$(workload inlined)" "pick$$"
	background "${UNPRIVILEGED[@]}" "./pick$$" 100
	eventually has_begun "$PID" "pick$$"
	in_shell 100 30 "${UNPRIVILEGED[*]} $PTOP"
	screen_await 'Pick a process'
	step / "pick$$" Enter "^›.* $PID .*pick$$"
	step Enter "pid $PID"
	screen_await 'collide'
	step q '^status=0'
}

test_an_arrow_is_understood_as_the_very_first_key() {
	screen_start 100 30 "$PTOP -- $(workload inlined) 0.5"
	screen_await ENDED
	screen_await '├ .*collide +inlined'
	screen_keys Down
	screen_await '^›.*├ .*inlined'
}
