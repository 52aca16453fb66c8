# shellcheck shell=bash
# The files that only other tools read: callgrind, the flame graph, folded stacks and the report.

# shellcheck source=tests/workloads/formats/compare.sh
. "$TESTS/workloads/formats/compare.sh"

# callgrind_table FILE [OPTION...]
callgrind_table() {
	callgrind_annotate --threshold=100 --auto=no "${@:2}" "$1" 2>complaints.txt >annotate.txt
	assert_equal "$(cat complaints.txt)" '' "callgrind_annotate's complaints"
	sed -nE '/file:function/,$ { s/ \[\/[^]]*\]$//; s/ \[(kernel|\?\?\?|\[vdso\])\]$//; s/ \[inlined\]$//
		s/^ *[0-9,]+ \( *([0-9.]+)%\) +[^:]*:/\1\t/p }' annotate.txt
}

test_callgrind_annotate_shows_the_same_shares() {
	"$PTOP" -o out.json -o callgrind.out.1 -- "$(workload formats/mixed -O3)" 0.6
	own_table out.json self >ours.tsv
	callgrind_table callgrind.out.1 >theirs.tsv
	assert_same_tables ours.tsv theirs.tsv 0.05
	own_table out.json total | grep -P '\t(main|descend|cloned)$' >ours.tsv
	callgrind_table callgrind.out.1 --inclusive=yes | grep -P '\t(main|descend|cloned)$' >theirs.tsv
	assert_same_tables ours.tsv theirs.tsv 0.05
}

test_exports_hold_inlined_calls_and_lines() {
	local percent
	"$PTOP" -o out.json -o out.txt -o out.folded -o callgrind.out -- \
		"$(workload formats/callers -fPIE -pie)" 0.5
	assert_share out.json polish 20
	percent=$(share out.json polish self)
	assert_contains out.txt '^ +[0-9.]+ .* polish  \[inlined\]$'
	assert_contains out.txt '^ +[0-9.]+ .*the polish line'

	printf '%s\tpolish\n' "$percent" >ours.tsv
	awk '{ sum += $NF } /;main;seldom;polish_\[i\] [0-9]+$/ { part += $NF }
		END { print 100 * part / sum "\tpolish" }' out.folded >folded.tsv
	assert_same_tables ours.tsv folded.tsv 0.01
	callgrind_annotate --threshold=100 --auto=yes callgrind.out |
		sed -nE 's/^ *[0-9,]+ \( *([0-9.]+)%\).*the polish line.*/\1\tpolish/p' >line.tsv
	assert_same_tables ours.tsv line.tsv 0.01
}

write_hostile_stacks() {
	printf '%b 10\n' 'main;</text><script>document.documentElement.id="run"</script>' \
		'main;]]>&amp"\0134' 'main;\033]0:title\007\033[2J' 'main;bad\377\376\357\277\277' \
		'main;(1) fn=x' 'main;%s%n' >hostile.folded
}

test_hostile_names_stay_text() {
	local file
	write_hostile_stacks
	"$PTOP" -b -o out.json -o out.txt -o out.svg -o out.folded -o callgrind.out -o out.gmon \
		-o out.pb.gz hostile.folded 2>/dev/null
	for file in out.json out.txt out.svg out.folded callgrind.out out.gmon.syms; do
		iconv -f UTF-8 -t UTF-8 "$file" >/dev/null
		assert_equal "$(LC_ALL=C tr -cd '\000-\011\013-\037' <"$file" | wc -c)" 0 "controls in $file"
	done
	assert_json out.json '[.functions[] | select(.self_pct > 0)] | length == 6'
	jq -r '.functions[] | "\(.self_pct)\t\(.name)"' out.json >ours.tsv
	callgrind_table callgrind.out >callgrind.tsv
	assert_same_tables ours.tsv callgrind.tsv 0.01
	pprof_table out.pb.gz self >pprof.tsv
	assert_same_tables ours.tsv pprof.tsv 0.01
	assert_equal "$(gprof -b -p -S out.gmon.syms /bin/sh out.gmon | grep -c '^ *16\.67')" 6 "gprof's rows"
}

# browse FILE.svg: adds flame.js to the graph, and prints what that finds in headless Chromium.
browse() {
	local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
		--disable-background-networking --disable-component-update --user-data-dir="$PWD/browser")
	[ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
	{
		sed '$d' "$1"
		echo '<script><![CDATA['
		cat "$TESTS/workloads/formats/flame.js"
		echo ']]></script></svg>'
	} >driven.svg
	chromium "${flags[@]}" --window-size=1000,600 --dump-dom "file://$PWD/driven.svg" 2>browser.log |
		sed -n 's/.*<metadata>\([^<]*\)<\/metadata>.*/\1/p' | base64 -d
}

test_flame_graph_zooms_and_searches_in_a_browser() {
	write_hostile_stacks
	printf '%s\n' 'main;parse;walk;walk 10' 'main;parse;lex_[i] 20' 'main;draw;walk 10' >>hostile.folded
	"$PTOP" -b -o out.svg hostile.folded
	browse out.svg >seen.json
	jq -e '.whole.main == 100 and .whole.parse == 30 and .whole.lex == 20 and
		.zoomed == {all: 100, main: 100, parse: 100, lex: 67, walk: 33} and .reset == .whole and
		.matches == 3 and (.found | startswith("20.0%")) and .scripts == 2 and .id == "" and
		.whole["</text><script>document.documentElement.id=\"run\"</script>"] == 10 and
		.whole["]]>&amp\"\\"] == 10' seen.json || fail "the browser saw: $(cat seen.json browser.log)"
	assert_lacks out.svg '(href|src)=|url\(|@import'
}

test_binary_formats_stay_off_the_terminal() {
	screen_start 100 24 "$PTOP -b --format pprof -o - $TESTS/fixtures/version-1.pb.gz; sleep 30"
	screen_await 'pprof is binary.*give -o FILE'
}
