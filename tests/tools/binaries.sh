# shellcheck shell=bash
# What the tests of binaries, names, mappings and source share.
BINARIES=$TESTS/workloads/binaries

# build COMPILER OUTPUT SOURCE [FLAG...]: the source is in tests/workloads/binaries, or a path.
build() {
	local source=$3
	[[ $source == */* ]] || source=$BINARIES/$source
	"$1" -O2 -g -DUNEVEN -I"$TESTS/workloads" -I"$BINARIES" "$source" "${@:4}" -o "$2"
}

# profile ARGUMENT...: writes out.json, out.folded and out.txt, and the program's output to said.txt.
profile() {
	rm -f out.json out.folded out.txt
	"${AS[@]}" "$PTOP" -F 5000 -o out.json -o out.folded -o out.txt "$@" >said.txt
}
AS=()

# assert_part GOT WHOLE TRUTH WHAT: a percentage of all samples, as a part of another.
assert_part() {
	assert_near "$(jq -n "100 * $1 / ($2 + 1e-9)")" "$3" "$(jq ".samples * $2 / 100" out.json)" "$4"
}

# assert_split WHOLE NAME TRUTH [NAME TRUTH]...: functions' shares of the time under one function.
assert_split() {
	local whole
	whole=$(share out.json "$1")
	for ((i = 2; i < $#; i += 2)); do
		assert_part "$(share out.json "${!i}")" "$whole" "${*:i+1:1}" "${!i}"
	done
}

# line_share FILE TEXT [self|total]: of the line that holds the text in a file of the fixtures.
line_share() {
	jq --arg file "/$1" --argjson line "$(grep -nF "$2" "$BINARIES/$1" | cut -d: -f1)" \
		"[.lines[] | select((\"/\" + .file | endswith(\$file)) and .line == \$line) | .${3:-total}_pct] | add // 0" out.json
}

# assert_stacks WHICH SHAPE [PERCENT]: some stacks match WHICH; of those, 99% or PERCENT are whole,
# and every whole one matches SHAPE. A sleep that ended while it was read has no stack to judge.
assert_stacks() {
	WHICH=$1 SHAPE=$2 awk -v least="${3:-99}" '$0 !~ ENVIRON["WHICH"] || /^\[blocked/ { next }
		/^\[cut/ { cut += $NF; next }
		{ whole += $NF; wrong += $0 !~ ENVIRON["SHAPE"] }
		END { exit !(100 * whole > least * (whole + cut) && !wrong) }' out.folded ||
		fail "stacks with /$1/ are not /$2/:"$'\n'"$({ grep -E -- "$1" out.folded || cat out.folded; } | sed -E 's/;[^;]*_.k.//g' | cut -c-300 | sort -u -t' ' -k1,1 | head -12)"
}

# assert_hint MODULE PATTERN
assert_hint() {
	assert_json out.json "any(.modules[]; .name == \"$1\" and (.hint // \"\" | test(\"$2\")))"
}

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# split_off PROGRAM DEBUG_FILE: moves the symbols and debug info out, and leaves no link to them.
split_off() {
	mkdir -p "$(dirname "$2")"
	objcopy --only-keep-debug "$1" "$2"
	strip "$1"
}

# need_namespaces FLAG...: sets UNSHARE to the words that run a command in those.
need_namespaces() {
	UNSHARE=(unshare "$@")
	[ "$(id -u)" = 0 ] || UNSHARE+=(--map-root-user)
	"${UNSHARE[@]}" true || skip "the kernel refuses new namespaces"
}
