# shellcheck shell=bash
# gmon files: ptop's as stock gprof reads them, and those of a -pg build as ptop reads them.

# shellcheck source=tests/workloads/formats/compare.sh
. "$TESTS/workloads/formats/compare.sh"

# gprof_seconds NAME ARGUMENT...: self seconds in the flat profile, over the rows that match.
gprof_seconds() {
	gprof -b -p "${@:2}" >flat.txt
	awk -v name="$1" '$1 ~ /^[0-9.]+$/ && $0 ~ name { sum += $3 } END { print sum + 0 }' flat.txt
}

# assert_seconds GOT PERCENT WHAT [ROUNDINGS]: gprof prints hundredths of a second.
assert_seconds() {
	jq -e --argjson got "$1" --argjson percent "$2" --argjson roundings "${4:-1}" \
		'$percent > 5 and (.total_ns / 1e11 * $percent - $got | fabs) <= 0.005 * $roundings + 0.001' \
		out.json >/dev/null || fail "$3: $1 s is not $2% of $(jq .total_ns out.json) ns"
}

assert_flat_profile() {
	local seldom
	seldom=$(jq -n "$(share out.json seldom self) + $(share out.json polish self)")
	assert_seconds "$(gprof_seconds ' shared$' "$@")" "$(share out.json shared self)" shared
	assert_seconds "$(gprof_seconds ' seldom$' "$@")" "$seldom" seldom
}

assert_call_graph() {
	local name
	gprof -b -q "$@" >graph.txt
	for name in often seldom main; do
		# Arcs count samples and not their weights, which differ a little.
		assert_near "$(awk -v name="$name" '/^\[/ && $(NF - 1) == name { print $2 }' graph.txt)" \
			"$(share out.json "$name")" "$(jq .samples out.json)" "$name in gprof -q"
	done
}

assert_lines() {
	local name line seconds
	for name in shared polish; do
		line=$(line_of "$TESTS/workloads/formats/callers.c" "the $name line")
		seconds=$(gprof_seconds "callers.c:$line @" -l "$@")
		assert_seconds "$seconds" "$(jq "[.lines[] | select(.line == $line and
			(.file | endswith(\"callers.c\"))) | .self_pct] | add" out.json)" "line $line" \
			"$(grep -c "callers.c:$line @" flat.txt)"
	done
}

assert_gprof_agrees() {
	"$PTOP" -o gmon.out -o out.json -- "$1" 1 2>said.txt
	assert_contains said.txt "gprof -b -S gmon.out.syms $1 gmon.out .*counts samples"
	assert_share out.json often 60
	assert_flat_profile "$1" gmon.out
	assert_flat_profile -S gmon.out.syms "$1" gmon.out
	assert_call_graph "$1" gmon.out
	assert_call_graph -S gmon.out.syms "$1" gmon.out
	assert_lines "$1" gmon.out
}

test_gprof_reads_a_pie() {
	assert_gprof_agrees "$(workload formats/callers -fPIE -pie)"
}

test_gprof_reads_a_fixed_address_program() {
	assert_gprof_agrees "$(workload formats/callers -fno-PIE -no-pie)"
}

test_symbol_file_adds_libraries_and_clones_even_when_stripped() {
	local program
	program=$(workload formats/mixed -O3)
	# shellcheck disable=SC2016
	"$PTOP" -o run.gmon -o out.json -- sh -c '"$0" 0.7; true' "$program" 2>said.txt
	assert_contains said.txt "run.gmon.syms $program run.gmon"
	strip -o stripped "$program"
	gprof -b -p -S run.gmon.syms stripped run.gmon |
		awk '$1 ~ /^[0-9.]+$/ { sub(/^[^:]*:/, "", $NF); print $1 "\t" $NF }' >gprof.tsv
	assert_equal "$(awk '{ sum += $1 } END { printf "%.0f", sum }' gprof.tsv)" 100 "sum of shares"
	own_table out.json self | grep -P '\tcloned$' >ours.tsv
	grep -P '\tcloned$' gprof.tsv >theirs.tsv
	assert_same_tables ours.tsv theirs.tsv 0.05
	assert_contains run.gmon.syms ' T libc\.so\.6:.*random'
}

test_gprof_reads_an_empty_profile() {
	echo 'main 0' >none.folded
	"$PTOP" -b -o gmon.out none.folded 2>said.txt
	assert_contains said.txt 'the profile is empty'
	gprof -b -p -S gmon.out.syms /bin/sh gmon.out >flat.txt
	assert_contains flat.txt 'no time accumulated'
}

test_pg_build_opens_with_calls_inlines_and_lines() {
	local flag program rounds source=$TESTS/workloads/formats/callers.c
	for flag in -pie -no-pie; do
		program=$(workload formats/callers -pg -fno-omit-frame-pointer "$flag")
		rounds=$("$program" 1 | cut -d' ' -f2)
		"$PTOP" -b -o out.json -o out.txt -o out.pb.gz "$program" gmon.out
		assert_json out.json "[.functions[] | select(.calls) | {(.name): .calls}] | add |
			.shared == 4 * $rounds and .often == $rounds and .seldom == $rounds"
		assert_flat_profile "$program" gmon.out
		assert_call_graph "$program" gmon.out
		assert_json out.json '.functions[] | select(.name == "polish") | .inlined'
		assert_json out.json ".lines[1].line == $(line_of "$source" 'the polish line')"
		assert_json out.json ".lines[] | select(.line == $(line_of "$source" 'the seldom call')) |
			.total_pct * 4 - $(share out.json shared) | fabs < 0.01"
		assert_contains out.txt 'FUNCTIONS BY CALLS'
		assert_contains out.txt 'totals are estimates'
		"$PTOP" -b -o again.json out.pb.gz
		assert_equal "$(jq -c '[.functions[] | [.name, .calls]] | sort' again.json)" \
			"$(jq -c '[.functions[] | [.name, .calls]] | sort' out.json)" "saved calls"
	done
}

test_own_gmon_opens_without_made_up_calls() {
	local program
	program=$(workload formats/callers -fPIE -pie)
	"$PTOP" -o run.gmon -o out.json -- "$program" 0.3 2>/dev/null
	"$PTOP" -b -o again.json "$program" run.gmon
	assert_json again.json 'all(.functions[]; .calls == null and .error_pct == null)'
	assert_json again.json ".functions[] | select(.name == \"shared\") |
		.self_pct - $(share out.json shared self) | fabs < 0.1"
}

test_wrong_gmon_input_is_refused() {
	local program
	program=$(workload formats/callers -pg -fno-omit-frame-pointer -pie)
	"$program" 0.05 >/dev/null
	assert_refused 'not written by this build' "$(workload formats/mixed -pg -fno-omit-frame-pointer)" gmon.out
	assert_refused 'holds no names' gmon.out
	assert_refused 'as an ELF program' gmon.out gmon.out
	assert_refused 'is not a gmon file' "$program" "$program"
	head -c -3 gmon.out >cut.gmon
	assert_refused 'cut.gmon: it is cut short' "$program" cut.gmon
}
