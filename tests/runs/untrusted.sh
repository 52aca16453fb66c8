# shellcheck shell=bash
# A target's files and paths can cost names, and nothing more.
# shellcheck source=tests/tools/binaries.sh
. "$TESTS/tools/binaries.sh"

# survives PROGRAM [VICTIM]: and still tells functions apart, so the damage did reach the readers.
survives() {
	local rounds=${CORRUPTION_ROUNDS:-150} functions
	# libdw leaks when it gives up on a damaged table.
	functions=$(ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 "$BUILD/tests/tools/corrupt" "$PWD/$1" "${2:-$1}" "$rounds") ||
		fail "damage to ${2:-$1} was fatal"
	((functions > 2 * rounds)) || fail "only $functions functions were found in $1"
}

test_damaged_files_cause_no_crash_or_hang() { # long
	build g++ plain names.cpp -fno-omit-frame-pointer
	build gcc old chain.c -gdwarf-4 -gz -fno-asynchronous-unwind-tables
	build clang split chain.c -gsplit-dwarf -c && mv split split.o && clang split.o -o split
	cp split packaged
	llvm-dwp -o packaged.dwp split.dwo
	cp plain shared && cp plain twin && dwz -m "$PWD/common" shared twin
	cp plain stripped && split_off stripped mini && xz mini
	objcopy --add-section .gnu_debugdata=mini.xz stripped
	go build -ldflags='-s -w' -o go "$BINARIES/split.go"
	for start in {4096..8192..64}; do
		printf '%x 40 function %d\n' "$start" "$start"
	done >perf.map

	for program in plain old split shared stripped go perf.map; do
		survives $program
	done
	survives shared common
	survives split split.dwo
	rm split.dwo
	survives packaged packaged.dwp
}

test_no_path_from_the_target_blocks() {
	cp "$BINARIES/hot.c" .
	build gcc split ./hot.c -gsplit-dwarf
	build gcc shared ./hot.c && cp shared twin && dwz -m "$PWD/common" shared twin
	build gcc linked ./hot.c && split_off linked linked.debug
	objcopy --add-gnu-debuglink=linked.debug linked
	for path in hot.c split*.dwo split.dwp common linked.debug; do
		rm -f "$path" && mkfifo "$path"
	done
	for program in linked split shared; do
		profile -- ./$program 0.1
		assert_json out.json ".functions[0].module == \"$program\""
	done
	ln -sf /dev/zero hot.c
	profile -- ./split 0.1
	assert_contains out.txt 'hot.c: Invalid argument'
}

test_perf_map_that_is_a_fifo() {
	build gcc program generator.c
	# shellcheck disable=SC2016
	profile -- sh -c 'mkfifo /tmp/perf-$$.map && exec ./program 0.15 3<>/tmp/perf-$$.map'
	rm "$(cat said.txt)"
	assert_json out.json '.functions[0].name == "[JIT code]"'
}

test_perf_map_with_junk_and_endless_lines() {
	build gcc program generator.c -DJUNK=3000000
	profile -- ./program 0.3
	rm "$(cat said.txt)"
	assert_json out.json 'any(.functions[]; .name == "later @scope/b.part")'
}

test_huge_sparse_debug_file_is_passed_over() {
	build gcc program hot.c -Wl,--build-id=none
	split_off program program.debug
	objcopy --add-gnu-debuglink=program.debug program
	truncate -s 1T program.debug
	profile -- ./program 0.1
	assert_hint program Stripped
}

# The program says that its source is a file that only root can read.
build_liar() {
	need_root
	yes 'the password' | head -20 >secret
	chmod 640 secret
	ln -s secret link
	{ echo "#line 1 \"$PWD/link\"" && cat "$BINARIES/hot.c"; } >liar.c
	build gcc program ./liar.c
	chown 65534 program
}

test_report_holds_no_source_that_the_target_could_not_read() {
	build_liar
	profile -- "${UNPRIVILEGED[@]}" ./program 0.2
	assert_contains out.txt 'link: Permission denied'
	profile --source-map "$PWD=$PWD/." -- "${UNPRIVILEGED[@]}" ./program 0.2
	assert_contains out.txt 'link: Permission denied'
	chmod 644 secret
	profile -- "${UNPRIVILEGED[@]}" ./program 0.2
	assert_contains out.txt 'the password'
}

# ptop is stopped meanwhile, so it learns of the program only once that has ended.
test_target_gains_nothing_by_ending_early() {
	build_liar
	need_backend perf
	# shellcheck disable=SC2016
	background "$PTOP" --backend perf -F 200 -o out.txt -- sh -c \
		'touch ready; until [ -e go ]; do sleep 0.05; done; "$@"; touch ended' sh "${UNPRIVILEGED[@]}" ./program 0.4
	eventually test -e ready
	kill -STOP "$PID"
	touch go
	eventually test -e ended
	kill -CONT "$PID"
	wait "$PID"
	assert_contains out.txt 'link: Permission denied'
}

test_debug_file_cut_short_while_in_use() {
	build gcc program forker.c
	split_off program program.debug
	background "$PTOP" --debug-dir . -o out.json -- ./program 0.5 /bin/true
	eventually grep -q program.debug "/proc/$PID/maps"
	: >program.debug
	wait "$PID"
	assert_json out.json '.functions[0].module == "program"'
}
