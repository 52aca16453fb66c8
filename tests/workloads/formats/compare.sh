# shellcheck shell=bash
# For tests that set another tool's reading of a file beside ptop's. A table has a line of
# "PERCENT<tab>NAME" for each function.

# own_table REPORT.json self|total
own_table() {
	jq -r --arg field "$2_pct" '.functions[] | [.[$field], .name] | @tsv' "$1"
}

# assert_same_tables OURS THEIRS POINTS: lines of one name are added up. POINTS is what printing
# rounds away: the samples are the same, so there is no sampling error.
assert_same_tables() {
	awk -F '\t' -v limit="$3" '
		{ gap[$2] += FILENAME == ARGV[1] ? $1 : -$1; sum[FILENAME] += $1 }
		END {
			wrong = sum[ARGV[1]] < 10 || sum[ARGV[2]] < 10
			for (name in gap)
				if (gap[name] > limit || -gap[name] > limit) {
					print name " is off by " gap[name]
					wrong = 1
				}
			exit wrong
		}' "$1" "$2" >&2 || fail "$1 and $2 differ:"$'\n'"$(head -n 20 "$1" "$2")"
}

# pprof_table FILE self|total [OPTION...]
pprof_table() {
	local column=2
	[ "$2" = self ] || column=5
	go tool pprof -top -nodefraction=0 -nodecount=0 -symbolize=none "${@:3}" "$1" >pprof.txt
	awk -v column="$column" 'listing {
		percent = $column + 0
		sub(/^ *([^ ]+ +)([^ ]+ +)([^ ]+ +)([^ ]+ +)([^ ]+ +)/, "")
		sub(/ \((partial-)?inline\)$/, "")
		print percent "\t" $0
	} $1 == "flat" { listing = 1 }' pprof.txt
}

# line_of FILE TEXT
line_of() {
	grep -n -F -- "$2" "$1" | cut -d: -f1
}

# assert_refused PATTERN ARGUMENT...: ptop fails, with one line that gives the cause and a remedy.
assert_refused() {
	assert_status 125 "$PTOP" -b "${@:2}" >refusal.out 2>refusal.txt
	assert_contains refusal.txt "^ptop: .*$1.*; ."
	assert_equal "$(cat refusal.out refusal.txt | wc -l)" 1 "lines printed"
}
