# shellcheck shell=bash
# Long runs in small: what must stay bounded, and stay right while it does.

# Each of 600 new programs keeps its own names and inlined calls, with descriptors for half of them.
test_ever_new_programs_fit_in_few_descriptors() {
	local churn
	need_backend perf
	churn=$(workload churn)
	(ulimit -n $((300 + 8 * $(nproc --all))) && "$PTOP" --backend perf -F 4000 -o out.json -- "$churn" 600 >said.txt)
	assert_contains said.txt finished
	jq '[.functions[] | select(.module | startswith("mutant-"))]' out.json >rows.json
	jq -e 'all(.[] | select(.name | startswith("mutant_")); .name[7:] == .module[7:])' rows.json ||
		fail "a program has another's names"
	jq -e '[.[] | select(.name | startswith("[")) | .self_pct] | add < 2' rows.json || fail "programs lack names"
	jq -e 'any(.name == "inlined_work" and .module < "mutant-00000300") and
	       any(.name == "inlined_work" and .module > "mutant-00000500")' rows.json ||
		fail "early or late programs lack their inlined calls"
	assert_equal "$(jq 'map(select(.name == "mutant_00000000")) | length' rows.json)" 1 \
		"rows of the program that came back"
}

has_written() {
	(($(wc -l <"$1") >= $2))
}

test_a_terminal_that_stops_reading_holds_up_nothing() {
	need_backend perf
	cat >talk.sh <<-'EOF'
		until [ -e go ]; do sleep 0.05; done
		seq 300000
		for i in $(seq 200); do /bin/true; echo "$i" >>progress; done
	EOF
	touch progress
	screen_start 100 30 "$PTOP -d 0.05 -F 20000 -o out.json -- sh talk.sh; touch ended"
	screen_await 'Functions'
	local terminal
	terminal=$(tmux -S tmux.socket display -p '#{pane_tty}')
	python3 -c 'import termios; termios.tcflow(1, termios.TCOOFF)' >"$terminal"
	touch go
	eventually has_written progress 200
	python3 -c 'import termios; termios.tcflow(1, termios.TCOON)' >"$terminal"
	screen_await 'exit 0'
	screen_keys Q
	eventually test -e ended
	assert_json out.json '.samples > 0 and any(.threads[]; .name == "seq" or .name == "true")'
}
