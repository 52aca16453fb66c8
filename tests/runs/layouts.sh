# shellcheck shell=bash
# One program, built and packaged in many ways, gives one profile.
# shellcheck source=tests/tools/binaries.sh
. "$TESTS/tools/binaries.sh"

build_inlined() {
	build "$1" program "$TESTS/workloads/inlined.cpp" "${@:2}"
}

assert_inlined_profile() {
	assert_split main collide 50 integrate 30 render 20
	assert_stacks 'collide' '^_start;.*;main;physics::Solver<double>::step_.i.;physics::Solver<double>::collide_.i.[; ]'
	local line
	line=$(grep -n 'BURN(50000)' "$TESTS/workloads/inlined.cpp" | cut -d: -f1)
	assert_part "$(jq "[.lines[] | select(.file == \"$TESTS/workloads/inlined.cpp\" and .line == $line) | .total_pct] | add // 0" out.json)" \
		"$(share out.json main)" 50 "line $line"
}

check_program() {
	profile "$@" -- ./program 0.3
	assert_inlined_profile
}

check_build() {
	build_inlined "$@"
	check_program
}

test_pie() {
	check_build g++
}

test_no_pie() {
	check_build g++ -no-pie
}

test_static() {
	check_build g++ -static
}

test_lto() {
	check_build g++ -flto
}

test_dwarf4() {
	check_build g++ -gdwarf-4
}

test_compressed() {
	check_build g++ -gz
}

test_split_dwarf() {
	check_build g++ -gsplit-dwarf
}

test_debug_frame() {
	check_build g++ -fno-asynchronous-unwind-tables -fno-exceptions
}

test_i386() {
	check_build g++ -m32
}

test_mold() {
	check_build g++ -fuse-ld=mold
}

test_clang_lld() {
	check_build clang++ -fuse-ld=lld
}

test_gold_no_pie_dwarf2() {
	check_build g++ -fuse-ld=gold -no-pie -gdwarf-2
}

test_static_pie_dwarf64() {
	check_build g++ -static-pie -gdwarf64
}

test_old_compression_and_type_units() {
	check_build g++ -gz=zlib-gnu -gdwarf-4 -fdebug-types-section
}

test_clang_thin_lto_no_pie() {
	check_build clang++ -fuse-ld=lld -flto=thin -no-pie
}

test_clang_split_dwarf() {
	check_build clang++ -gsplit-dwarf -ffunction-sections
}

test_static_i386_split_dwarf4() {
	check_build g++ -m32 -static -gdwarf-4 -gsplit-dwarf
}

test_debuglink() {
	build_inlined g++
	split_off program program.debug
	objcopy --add-gnu-debuglink=program.debug program
	check_program
}

test_debuglink_without_build_id_is_checked_by_checksum() {
	build_inlined g++ -Wl,--build-id=none
	split_off program .debug/program.debug
	objcopy --add-gnu-debuglink=.debug/program.debug program
	check_program
	echo >>.debug/program.debug
	profile -- ./program 0.1
	assert_lacks out.folded collide
	assert_hint program Stripped
}

test_debug_directory_by_build_id_with_debug_frame() {
	build_inlined g++ -fno-asynchronous-unwind-tables -fno-exceptions -gz
	local id
	id=$(build_id program)
	split_off program "symbols/.build-id/${id:0:2}/${id:2}.debug"
	check_program --debug-dir symbols
}

test_debug_file_of_another_build_is_refused() {
	build_inlined g++ -Dcollide=other_name
	split_off program program.debug
	build_inlined g++ -s
	objcopy --add-gnu-debuglink=program.debug program
	profile --debug-dir . -- ./program 0.1
	assert_lacks out.folded other_name
	assert_hint program 'Stripped.*--debug-dir'
}

# share_with_dwz PATH [FLAG...]
share_with_dwz() {
	build_inlined g++
	cp program twin
	dwz -m "$@" program twin
}

test_dwz() {
	share_with_dwz "$PWD/common"
	check_program
	rm common
	profile -- ./program 0.1
	assert_hint program dwz
}

test_dwz_in_dwarf5_form_by_relative_path() {
	share_with_dwz common --dwarf-5 --relative
	check_program
}

test_dwp_by_gnu() {
	build g++ other.o library.c -c -gsplit-dwarf -gdwarf-4
	build_inlined g++ -gsplit-dwarf -gdwarf-4 other.o
	dwp -o program.dwp other.dwo program*.dwo
	rm ./*.dwo
	check_program
	rm program.dwp
	profile -- ./program 0.1
	assert_hint program '.dwo or .dwp'
}

test_dwp_by_llvm() {
	build clang other.o library.c -c -gsplit-dwarf
	build clang++ main.o "$TESTS/workloads/inlined.cpp" -c -gsplit-dwarf
	clang++ other.o main.o -o program
	llvm-dwp -o program.dwp other.dwo main.dwo
	rm ./*.dwo
	check_program
}

test_lto_inlines_across_units() {
	echo 'void work(void); int main(void) { for (int i = 0; i < 600; i++) work(); }' >main.c
	build gcc program library.c ./main.c -flto
	profile -- ./program
	assert_stacks ';heavy' ';main;work_.i.;heavy'
	assert_json out.json 'any(.functions[]; .name == "work" and (.file | endswith("/library.c")))'
}

test_minidebuginfo() {
	build gcc program hot.c
	split_off program mini
	strip --strip-debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz program
	profile -- ./program 0.2
	assert_stacks ';hot' '^_start;.*;main;hot'
	assert_hint program 'No debug info'
}

test_discarded_code_gets_no_time() {
	for linker in bfd gold lld; do
		build gcc program discarded.c -ffunction-sections -Wl,--gc-sections -fuse-ld=$linker
		profile -- ./program 0.3
		assert_split main middle 75 inner 50
		assert_lacks out.json '"dead(_inline)?"|"file": ".*discarded.c"'
	done
}

test_stripped_library_has_a_row_for_each_function() {
	build gcc library.so library.c -shared -fPIC -fno-toplevel-reorder
	local heavy light
	heavy=library.so+$(printf %#x "0x$(nm library.so | awk '$3 == "heavy" { print $1 }')")
	light=library.so+$(printf %#x "0x$(nm library.so | awk '$3 == "light" { print $1 }')")
	strip library.so
	profile -- "$(workload binaries/loader)" 0.3 ./library.so
	assert_split work "$heavy" 75 "$light" 25
	assert_lacks out.folded 'nothing|neighbour'
	assert_contains out.txt '^library.so: Stripped.*-dbgsym.*--debug-dir'
}

test_plt_and_vdso() {
	for flags in -fuse-ld=bfd -fuse-ld=lld -fuse-ld=mold -m32 '-fcf-protection -Wl,-z,ibtplt,-z,now'; do
		read -ra words <<<"$flags"
		build gcc library.so library.c -shared -fPIC "${words[@]}"
		build gcc program calls.c ./library.so "${words[@]}"
		profile -- ./program 0.3
		assert_stacks ';nothing@plt' '^_start;.*;main;call_library;nothing@plt'
		assert_stacks 'read_clock;.*clock_gettime.*;.*clock_gettime' '^_start;.*;main;read_clock;'
		assert_json out.json '[.functions[] | select(.module == "[vdso]")] | any(.name | test("clock_gettime"))'
	done
}

test_clones_and_folded_code() {
	build gcc program clones.c -UUNEVEN -O3 -fno-ipa-icf -ffunction-sections -fuse-ld=gold -Wl,--icf=all
	nm program >symbols.txt
	for clone in specialised.constprop scalarised.isra partly_cold.cold; do
		assert_contains symbols.txt $clone
	done
	profile -- ./program 0.4
	assert_lacks out.folded '(specialised|scalarised|partly_cold)\.'
	assert_split main specialised 20 scalarised 20 partly_cold 20 twin_a 40
	assert_json out.json '[.functions[] | select(.name == "specialised" or .name == "partly_cold")] | length == 2'
	assert_json out.json 'any(.functions[]; .name == "twin_a" and (.note | test("twin_b")))'
}

# Its C library has no unwind tables. The few instructions that lead only to a tail call through a
# pointer are cut.
test_musl() {
	for flag in -static -pie; do
		build musl-gcc program formatter.c $flag
		profile -- ./program 0.3
		assert_stacks ';compare' ';work;sort;qsort.*;compare'
		assert_stacks 'printf' ';work;format;snprintf' 97
		assert_stacks ';work|^.cut' ';work' 97
	done
}

# check_waits COMPILER FLAG...
check_waits() {
	build "$1" program sleepers.c -w -fno-omit-frame-pointer "${@:2}"
	profile --wall -- ./program 0.3
	grep -E '\[(in |blocked)' out.folded >waits.folded || true
	mv waits.folded out.folded
	for sleeper in plain large pushing switching; do
		assert_stacks ";$sleeper;" "^_start;.*;main;$sleeper;"
	done
	assert_contains out.folded ';growing;'
	assert_lacks out.folded decoy
}

test_waits_in_frame_pointer_builds_reach_main() {
	check_waits gcc -O0
	check_waits gcc -O2 -fstack-clash-protection -fcf-protection
	check_waits gcc -O0 -m32 -idirafter "/usr/include/$(gcc -print-multiarch)" # for <asm/unistd.h>
	check_waits clang -O0
	check_waits clang -O2 -fstack-clash-protection
}

# serve [silent]: the files in served/, by build ID.
serve() {
	background python3 "$TESTS/tools/debuginfod.py" served "$@" 2>/dev/null
	eventually test -s url.txt
	export DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
	DEBUGINFOD_URLS=$(cat url.txt)
}

test_debuginfod_is_asked_only_when_named() {
	share_with_dwz common -M /nowhere/common
	split_off program "served/$(build_id program)"
	mv common "served/$(build_id common)"
	serve
	profile -- ./program 0.1
	[ ! -e requests.txt ] || fail "a server was asked"
	export DEBUGINFOD_URLS
	check_program
}

test_silent_debuginfod_costs_only_detail() {
	build_inlined g++ -g0
	serve silent
	export DEBUGINFOD_URLS
	profile -- ./program 0.2
	assert_contains requests.txt "$(build_id program)"
	assert_stacks ';main' '^_start;'
}

test_screen_answers_while_debuginfod_is_silent() {
	build_inlined g++ -g0
	serve silent
	export DEBUGINFOD_URLS
	background ./program 60
	screen_start 120 30 "$PTOP -p $PID"
	screen_await 'fetching debug info for program'
	screen_await ' main '
	screen_keys t
	screen_await '^ Threads'
}
