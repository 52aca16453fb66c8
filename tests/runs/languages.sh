# shellcheck shell=bash
# Functions are named as the programmer wrote them.
# shellcheck source=tests/tools/binaries.sh
. "$TESTS/tools/binaries.sh"

test_short_c_names_templates_and_lambdas() {
	profile -- "$(workload binaries/names)" 0.4
	assert_split main a 20 f 20 i 20 open 20 'operator()' 20
	assert_stacks '::open' ";main;$(printf 'Box<%.0s' {1..20})int>[ >]*::open"
}

test_rust_in_both_manglings() {
	for flag in -Copt-level=2 -Csymbol-mangling-version=v0; do
		rustc -g -Copt-level=2 $flag "$BINARIES/split.rs" -o program
		profile -- ./program
		assert_split split::main heavy 75 light 25 stir 100
		assert_stacks '::heavy;.*stir' '^_start;.*;split::main;<?split::engine::Mixer>?::heavy;<?split::engine::Mixer>?::stir_.i.'
	done
}

check_go() {
	go build "$@" -o program "$BINARIES/split.go"
	profile -- ./program
	assert_split main.main 'main.(*mixer).heavy' 75 main.part 25
	assert_stacks 'heavy;.*stir' '^runtime.goexit;runtime.main;main.main;main...mixer..heavy;main...mixer..stir_.i.'
	assert_part "$(line_share split.go 'heavy call')" "$(share out.json main.main)" 75 "the call"
}

test_go_whole_stripped_and_position_independent() {
	check_go
	check_go -ldflags='-s -w'
	check_go -ldflags='-s -w' -buildmode=pie
}

test_ada_task() {
	gnatmake -q -O2 -g "$BINARIES/tasks.adb"
	profile -- ./tasks
	assert_json out.json '.functions[0].name == "tasks.worker.crunch"'
	assert_contains out.folded '^[^[].*;tasks\.worker;tasks\.worker\.crunch[; ]'
}

test_fortran_modules() {
	gfortran -O1 -g -fno-inline "$BINARIES/solver.f90" -o program
	profile -- ./program
	assert_stacks 'relax' '^_start;.*;main;(MAIN__|solver_.i.);legacy;physics::relax[; ]'
}

test_openmp_bodies() {
	build gcc program parallel.c -fopenmp
	OMP_WAIT_POLICY=passive profile -- ./program 0.3
	assert_stacks 'OpenMP' ';relax .OpenMP body 0.[; ]'
	assert_json out.json '.functions[0].name == "relax [OpenMP body 0]"'
}

test_node() {
	profile -- node --perf-basic-prof "$BINARIES/script.js"
	rm "$(cat said.txt)"
	assert_json out.json '.functions[0] | .module == "JIT" and (.name | test("script.js"))'
	assert_stacks 'crunch' '^_start;.*;node::Start'
}

assert_generated_names() {
	assert_stacks ';early' ';main;(run;)?early @scope/a.part[; ]'
	assert_stacks ';later' ';main;(run;)?later @scope/b.part[; ]'
	# At its first instructions generated code has no frame yet, and its caller cannot be seen.
	assert_split main run 100
}

test_perf_map_that_grows_or_is_written_anew() {
	build gcc program generator.c -fno-omit-frame-pointer
	for how in "" rewrite; do
		profile -- ./program 0.3 $how
		rm "$(cat said.txt)"
		assert_generated_names
	done
}

test_perf_map_in_a_pid_namespace() {
	need_namespaces --pid --fork --mount
	build gcc program generator.c -fno-omit-frame-pointer
	profile -- "${UNSHARE[@]}" sh -c 'mount -t tmpfs none /tmp && ./program 0.4 && sleep 1'
	assert_generated_names
}

test_cpython_stacks_reach_the_root() {
	profile -- "$(python3 -c 'import sys; print(sys.executable)')" -c '
import json, re, time
while time.process_time() < 0.6:
    sorted(re.findall(r"\d+", json.dumps({str(i): [i * 1.5] for i in range(500)})), key=int)'
	assert_stacks 'PyEval_EvalFrameDefault' '^_start;'
}

test_lines_and_inlines_agree_with_llvm_symbolizer() {
	rustc -g -O "$BINARIES/split.rs" -o rust
	for program in rust "$(workload inlined)" "$(workload binaries/chain)"; do
		"$TESTS/tools/compare-symbolizer" "$BUILD" "$program" 2000
	done
}
