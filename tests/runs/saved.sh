# shellcheck shell=bash
# Saving, opening and comparing profiles, ptop's own and other people's.

# shellcheck source=tests/workloads/formats/compare.sh
. "$TESTS/workloads/formats/compare.sh"

# Rows of equal cost may come in any order, and only modules with samples are saved.
comparable() {
	jq -S 'del(.modules) | (.functions, .lines, .threads) |= sort' "$1"
}

assert_pprof_agrees() {
	local kind
	for kind in "${@:3}"; do
		own_table "$2" "$kind" >ours.tsv
		pprof_table "$1" "$kind" >theirs.tsv
		assert_same_tables ours.tsv theirs.tsv 0.02
	done
}

test_saved_profile_opens_without_its_binary_and_in_pprof() {
	cp "$(workload inlined)" program
	"$PTOP" -o live.json -o run.pb.gz -- ./program 0.7
	rm program
	"$PTOP" -b -o opened.json -o opened.txt -o copy.pprof run.pb.gz
	diff <(comparable live.json) <(comparable opened.json)
	assert_json opened.json '.modules[] | select(.name == "program") | .build_id | length == 40'
	assert_contains opened.txt 'BURN\(50000\)'
	assert_pprof_agrees run.pb.gz live.json self
	assert_contains pprof.txt '^File: program$'
	assert_contains pprof.txt 'Solver<double>::collide \(inline\)'

	gzip -dc copy.pprof >plain
	"$PTOP" -b -o copy.json plain
	diff <(comparable live.json) <(comparable copy.json)

	go tool pprof -proto -symbolize=none -output rewritten.pb.gz run.pb.gz
	"$PTOP" -b -o rewritten.json rewritten.pb.gz
	assert_pprof_agrees run.pb.gz rewritten.json self
}

test_wall_time_stays_wall_time() {
	"$PTOP" --wall -o live.json -o run.pb.gz -- "$(workload waits)" 0.7
	"$PTOP" -b -o opened.json run.pb.gz
	assert_json opened.json '.mode == "wall"'
	diff <(comparable live.json) <(comparable opened.json)
	assert_pprof_agrees run.pb.gz live.json self
	assert_contains pprof.txt '^Type: wall$'
}

# The .json is the report of the run that wrote the .pb.gz. Neither may ever be made again.
test_format_version_1_still_opens() {
	local fields='{command, backend, mode, samples, total_ns, charged_ns, duration_ns, lost, cut_pct,
		functions: .functions | map([.name, .module, .inlined, .self_pct, .total_pct, .error_pct]) | sort,
		lines: .lines | map([.file, .line, .self_pct, .total_pct]) | sort,
		threads: .threads | map([.pid, .tid, .name, .process, .total_pct]) | sort}'
	"$PTOP" -b -o opened.json "$TESTS/fixtures/version-1.pb.gz"
	assert_json opened.json '.samples > 100'
	diff <(jq "$fields" "$TESTS/fixtures/version-1.json") <(jq "$fields" opened.json)
}

test_go_profiles_have_the_top_list_of_pprof() {
	local type
	go build -o profiled "$TESTS/workloads/formats/profiled.go"
	./profiled
	"$PTOP" -b -o cpu.json cpu.pprof
	assert_pprof_agrees cpu.pprof cpu.json self
	assert_json cpu.json '.mode == "cpu" and .total_ns == .samples * 1e7'
	own_table cpu.json total | grep -P '\tmain\.(main|fill)$' >ours.tsv
	pprof_table cpu.pprof total | grep -P '\tmain\.(main|fill)$' >theirs.tsv
	assert_same_tables ours.tsv theirs.tsv 0.02

	"$PTOP" -b -o heap.json heap.pprof
	assert_pprof_agrees heap.pprof heap.json self
	assert_json heap.json '.unit == "bytes" and .total_ns == null and .functions[0].error_pct == null'
	for type in alloc_space alloc_objects; do
		"$PTOP" -b --sample-type "$type" -o heap.json -o again.pb.gz heap.pprof
		own_table heap.json self >ours.tsv
		pprof_table heap.pprof self -sample_index="$type" >theirs.tsv
		assert_same_tables ours.tsv theirs.tsv 0.02
		assert_pprof_agrees again.pb.gz heap.json self
	done
	assert_refused 'no sample type named cpu' --sample-type cpu heap.pprof
	assert_contains refusal.txt 'alloc_objects, alloc_space, inuse_objects, inuse_space'
}

test_folded_stacks_open_as_people_save_them() {
	local file
	printf 'main;parse;lex_[i] 50\nmain;operator new 20\nmain;read_[k] 20\nmain;_ZN2ns4drawEv 10\n' >plain.folded
	{ printf '\357\273\277# by hand\r\n\r\n' && sed 's/ \([0-9]*\)$/\t\1.0 \r/' plain.folded; } >windows.txt
	head -c -1 plain.folded | gzip >packed.gz
	for file in plain.folded windows.txt packed.gz; do
		"$PTOP" -b -o out.json "$file"
		assert_json out.json '[.functions[] | [.name, .module, .inlined, .self_pct, .total_pct]] | sort ==
			[["lex", "", true, 50, 50], ["main", "", false, 0, 100], ["ns::draw", "", false, 10, 10],
			 ["operator new", "", false, 20, 20], ["parse", "", false, 0, 50],
			 ["read", "kernel", false, 20, 20]]'
		assert_json out.json '.total == 100 and .functions[0].error_pct == null'
	done
	"$PTOP" -b --sample-type samples -o out.json plain.folded
	assert_json out.json '.samples == 100 and (.functions[0].error_pct | . > 9 and . < 10)'
	"$PTOP" -b --sample-type microseconds -o out.json -o again.folded plain.folded
	assert_json out.json '.total_ns == 100000'
	diff <(sed 's/_ZN2ns4drawEv/ns::draw/' plain.folded | sort) <(sort again.folded)
}

test_bad_files_are_refused_by_name() {
	local saved=$TESTS/fixtures/version-1.pb.gz
	assert_refused 'absent' absent
	assert_contains refusal.txt 'ptop -- \./absent'
	assert_refused 'is a program' "$PTOP"
	assert_contains refusal.txt "ptop -- $PTOP"
	assert_refused 'Is a directory' .
	: >empty.pb.gz
	assert_refused 'empty.pb.gz.*it is empty' empty.pb.gz
	head -c -5 "$saved" >cut.pb.gz
	assert_refused 'cut.pb.gz: it is cut short' cut.pb.gz
	gzip -dc "$saved" | head -c -5 >cut.pprof
	assert_refused 'cut.pprof.*cut short' cut.pprof
	{ gzip -dc "$saved" && printf '\300\076\002'; } >future.pprof
	assert_refused 'future.pprof.*version 2' future.pprof
	printf 'main;a 1\nmain;b 1,5\n' >comma.folded
	assert_refused 'comma.folded: line 2 .*1,5' comma.folded
	printf 'main;a 1 2\nmain;b 3 4\n' >difference.folded
	assert_refused 'two counts' difference.folded
	echo 'main 1' | iconv -t UTF-16 >wide.folded
	assert_refused 'not UTF-8' wide.folded
	echo 'main 1e300' >huge.folded
	assert_refused 'out of range' huge.folded
}

test_absurd_files_meet_the_limits() {
	head -c 16M /dev/zero | gzip >piece.gz
	for _ in {1..256}; do cat piece.gz; done >bomb.pb.gz
	assert_refused 'bomb.pb.gz: it has more than 536,870,912 bytes' bomb.pb.gz
	{ seq -s ';' 200000 | tr -d '\n' && echo ' 1'; } >deep.folded
	assert_refused 'deep.folded: it has more than 131,072 frames' deep.folded
	{ seq -s ';' 131072 | tr -d '\n' && echo ' 1'; } >deepest.folded
	"$PTOP" -b -o out.txt -o out.svg -o callgrind.out -o out.pb.gz deepest.folded
	"$PTOP" -b -o again.folded out.pb.gz
	cmp deepest.folded again.folded
}

test_gate_fails_only_on_growth_beyond_the_noise() {
	"$PTOP" -o old.pb.gz -- "$(workload formats/callers -fPIE -pie)" 0.7
	"$PTOP" -o rebuilt.pb.gz -- "$(workload formats/callers -fno-PIE -no-pie)" 0.7
	"$PTOP" -b --baseline old.pb.gz --max-growth 15 rebuilt.pb.gz >same.txt 2>&1
	assert_contains same.txt 'No function grew'

	if "$PTOP" -b --baseline old.pb.gz --max-growth 15 -o new.pb.gz -- \
		"$(workload formats/callers -DHEAVY)" 0.7 >grown.txt 2>&1; then
		fail "passed: $(cat grown.txt)"
	fi
	assert_contains grown.txt 'FAILED.*polish'
	"$PTOP" -b --baseline old.pb.gz --max-growth 60 new.pb.gz

	printf 'main;a 5\nmain;b 5\n' >few.folded
	printf 'main;a 7\nmain;b 3\n' >more.folded
	"$PTOP" -b --sample-type samples -o few.pb.gz few.folded
	"$PTOP" -b --sample-type samples -o more.pb.gz more.folded
	"$PTOP" -b --baseline few.pb.gz --max-growth 1 more.pb.gz >noise.txt 2>&1
	assert_contains noise.txt 'No function grew'
}

assert_all_written() {
	assert_json out.json '.functions[] | select(.name == "cloned") | .self_pct > 5'
	"$PTOP" -b -o opened.json out.pb.gz
	assert_equal "$(jq .samples opened.json)" "$(jq .samples out.json)" "saved samples"
	rm warm out.json out.pb.gz
}

test_files_are_written_on_signals() {
	local signal program
	program=$(workload formats/mixed -O3)
	for signal in INT TERM HUP; do
		background env --default-signal "$PTOP" -o out.json -o out.pb.gz -- "$program" 0.2 stay
		eventually test -e warm
		kill "-$signal" "$PID"
		assert_status $((128 + $(kill -l "$signal"))) wait "$PID"
		assert_all_written
	done
}

test_files_are_written_on_ctrl_c_at_a_terminal() {
	screen_start 80 24 "$PTOP -b -o out.json -o out.pb.gz -- $(workload formats/mixed -O3) 0.2 stay"
	eventually test -e warm
	screen_keys C-c
	eventually test -e out.pb.gz
	assert_all_written
}

test_files_are_written_when_the_target_crashes() {
	ulimit -c 0
	assert_status 139 "$PTOP" -o out.json -o out.pb.gz -- "$(workload formats/mixed -O3)" 0.2 crash
	assert_all_written
}

test_full_disk_leaves_the_old_file_and_keeps_the_profile() {
	mkdir small spare
	unshare -rm mount -t tmpfs none small || skip "the kernel refuses a private mount"
	# shellcheck disable=SC2016
	TMPDIR=$PWD/spare assert_status 125 unshare -rm sh -c '
		mount -t tmpfs -o size=4k none small && echo old >small/out.pb.gz
		"$0" -b -o small/out.pb.gz "$1" 2>said.txt
		status=$?
		cp -a small after
		exit $status' "$PTOP" "$TESTS/fixtures/version-1.pb.gz"
	assert_contains said.txt 'cannot write small/out.pb.gz: No space left.*earlier file is unchanged'
	assert_equal "$(ls -A after) $(cat after/out.pb.gz)" 'out.pb.gz old'
	assert_contains said.txt "kept in $PWD/spare/"
	"$PTOP" -b -o out.json spare/*
	assert_json out.json '.samples > 100'
}

test_replacing_a_file_keeps_its_mode_and_links() {
	echo old >real.json
	chmod 660 real.json
	ln -s real.json link.json
	"$PTOP" -b -o link.json "$TESTS/fixtures/version-1.pb.gz"
	assert_json real.json '.samples > 100'
	assert_equal "$(stat -c %a real.json) $(readlink link.json)" '660 real.json'
}
