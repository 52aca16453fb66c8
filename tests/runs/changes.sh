# shellcheck shell=bash
# Each sample is read against the files and mappings of its moment.
# shellcheck source=tests/tools/binaries.sh
. "$TESTS/tools/binaries.sh"

check_unloading() {
	build gcc one.so library.c -shared -fPIC -Dheavy=heavy_one
	build gcc two.so library.c -shared -fPIC -Dheavy=heavy_two
	profile --backend "$1" -- "$(workload binaries/loader)" 0.4 ./one.so ./two.so
	assert_stacks heavy_one ';use_first;run;work;heavy_one'
	assert_stacks heavy_two ';use_second;run;work;heavy_two'
}

# Neither program is position independent, so the second takes the first's addresses.
check_fork_and_exec() {
	profile --backend "$1" -- "$(workload binaries/forker -no-pie)" 0.2 "$(workload binaries/hot -no-pie)"
	for function in before_exec in_child hot; do
		assert_stacks ";$function" "^_start;.*;main;$function"
	done
	assert_json out.json 'any(.functions[]; .name == "hot" and .module == "hot")'
}

attach() {
	profile --backend "$1" --duration 0.3 -p "$PID"
}

check_replaced_program() {
	cp "$(workload binaries/hot)" program
	background "${UNPRIVILEGED[@]}" ./program 60
	eventually has_begun "$PID" program
	rm program
	AS=("${UNPRIVILEGED[@]}")
	attach "$1"
	assert_stacks ';hot' '^_start;.*;main;hot'
	cp "$(workload binaries/hot -Dhot=impostor)" program
	attach "$1"
	assert_stacks ';hot' '^_start;.*;main;hot'
}

# Without privilege, all that is left of a deleted library is its memory.
check_replaced_library() {
	build gcc library.so library.c -shared -fPIC
	echo 'void work(void); int main(void) { for (;;) work(); }' >main.c
	gcc main.c ./library.so -o program
	background "${UNPRIVILEGED[@]}" ./program
	eventually grep -q library.so "/proc/$PID/maps"
	eventually grep -q libc.so "/proc/$PID/maps"
	cp library.so reinstalled.so
	rm library.so
	build gcc library.so library.c -shared -fPIC -Dheavy=impostor
	AS=("${UNPRIVILEGED[@]}")
	attach "$1"
	assert_lacks out.folded impostor
	assert_stacks 'library.so.0x' '^_start;.*;main;'
	mv reinstalled.so library.so
	attach "$1"
	assert_stacks ';heavy' '^_start;.*;main;work;heavy'
}

# Outside the namespace, the same paths hold another program and another source.
check_mount_namespace() {
	need_namespaces --mount
	mkdir inside view
	cp "$BINARIES/hot.c" view
	build gcc inside/program "$PWD/view/hot.c"
	mv view/hot.c inside
	sed 's/the hot line/impostor/' inside/hot.c >view/hot.c
	cp "$(workload binaries/hot -Dhot=impostor)" view/program
	background "${UNSHARE[@]}" sh -c 'mount --bind inside view && exec view/program 60'
	eventually has_begun "$PID" program
	attach "$1"
	assert_stacks ';hot' '^_start;.*;main;hot'
	assert_contains out.txt 'the hot line'
}

check_leader_gone() {
	background "$(workload binaries/leaderless)" 60
	eventually grep -q zombie "/proc/$PID/status"
	attach "$1"
	assert_stacks ';survivor' ';survivor[; ]'
}

check_signal_frames() {
	build gcc glibc handler.c
	build gcc i386 handler.c -m32
	build gcc i386_siginfo handler.c -m32 -DFLAGS=SA_SIGINFO
	build musl-gcc musl handler.c -static
	for program in glibc i386 i386_siginfo musl; do
		profile --backend "$1" -- ./$program 0.2
		assert_stacks ';on_signal' ';main;interrupted;.*(restore_rt|sigreturn|\.6\+0x.*);on_signal'
	done
}

# perf copies one stack only, so its first samples are cut, until ptop turns to stopping the thread.
check_alternate_signal_stack() {
	profile --backend "$1" -- "$(workload binaries/handler)" 0.6 alternate
	assert_stacks ';on_signal' '^_start;.*;main;interrupted;.*;on_signal' "$2"
}

test_unloading_on_perf() {
	need_backend perf
	check_unloading perf
}

test_unloading_on_ptrace() {
	need_backend ptrace
	check_unloading ptrace
}

test_fork_and_exec_on_perf() {
	need_backend perf
	check_fork_and_exec perf
}

test_fork_and_exec_on_ptrace() {
	need_backend ptrace
	check_fork_and_exec ptrace
}

test_replaced_program_on_perf() {
	need_backend perf "${UNPRIVILEGED[@]}"
	check_replaced_program perf
}

test_replaced_program_on_ptrace() {
	need_backend ptrace "${UNPRIVILEGED[@]}"
	check_replaced_program ptrace
}

test_replaced_library_on_perf() {
	need_backend perf "${UNPRIVILEGED[@]}"
	check_replaced_library perf
}

test_replaced_library_on_ptrace() {
	need_backend ptrace "${UNPRIVILEGED[@]}"
	check_replaced_library ptrace
}

test_mount_namespace_on_perf() {
	need_backend perf
	check_mount_namespace perf
}

test_mount_namespace_on_ptrace() {
	need_backend ptrace
	check_mount_namespace ptrace
}

test_leader_gone_on_perf() {
	need_backend perf
	check_leader_gone perf
}

test_leader_gone_on_ptrace() {
	need_backend ptrace
	check_leader_gone ptrace
}

test_signal_frames_on_perf() {
	need_backend perf
	check_signal_frames perf
}

test_signal_frames_on_ptrace() {
	need_backend ptrace
	check_signal_frames ptrace
}

test_alternate_signal_stack_on_perf() {
	need_backend perf
	check_alternate_signal_stack perf 80
}

test_alternate_signal_stack_on_ptrace() {
	need_backend ptrace
	check_alternate_signal_stack ptrace 99
}

test_library_written_over_in_place() {
	build gcc one.so library.c -shared -fPIC -Dheavy=heavy_one
	build gcc two.so library.c -shared -fPIC -Dheavy=heavy_two
	cp one.so library.so
	# shellcheck disable=SC2016
	profile -- sh -c '"$0" 0.3 ./library.so; cp two.so library.so; "$0" 0.3 ./one.so ./library.so' "$(workload binaries/loader)"
	assert_stacks heavy_one ';use_first;run;work;heavy_one'
	assert_stacks heavy_two ';use_second;run;work;heavy_two'
}

test_stacks_are_whole_while_threads_start() {
	need_root
	need_backend perf
	profile --backend perf -- "$(workload binaries/spawner)" 0.4
	assert_stacks ';pthread_create' '^_start;.*;main;.*pthread_create'
	assert_json out.json '.cut_pct < 1'
}
