# shellcheck shell=bash
# What runs under the emulated arm64 kernel.

signed=-mbranch-protection=standard
clang="clang --target=aarch64-linux-gnu -fuse-ld=lld --gcc-toolchain=$WORK/tools/usr"
musl=(-static -nostdinc -isystem "$ROOT/usr/include/aarch64-linux-musl" -{B,L}"$ROOT/usr/lib/aarch64-linux-musl")

assert_true_shares() {
	local name
	for name; do assert_share out.json "$name" "$(truth said "$name")"; done
}

assert_whole() {
	assert_json out.json ".backend == \"$1\" and .cut_pct < 3"
}

for build in plain signed; do
	flags=(-fomit-frame-pointer)
	[ $build = plain ] || flags=("$signed")
	program "inlined-$build" inlined.cpp "${flags[@]}"
	for name in deep waits threads; do program "$name-$build" "$name.c" "${flags[@]}"; done
	for backend in perf ptrace; do
		for user in root nobody; do
			run="profile --backend $backend" whole="assert_whole $backend" suffix=$build-$backend-$user
			guest_case "inlined-$suffix" $user "$whole; assert_share out.json collide 50
				assert_share out.json render 20; assert_stacks ::collide '^_start;.*;main;'" "$run -- inlined-$build 3"
			guest_case "deep-$suffix" $user "assert_true_shares import_scene; assert_stacks _mesh '^_start;.*;main;' 90" \
				"$run -- deep-$build 3"
			guest_case "waits-$suffix" $user "$whole; assert_true_shares wait_for_reply back_off
				assert_stacks 'in epoll_pwait' '^_start;.*;main;wait_for_reply;'" "$run --wall -- waits-$build 3"
			guest_case "threads-$suffix" $user "assert_true_shares heavy light" "$run -- threads-$build 3"
		done
	done
done

guest_case gmon nobody "aarch64-linux-gnu-gprof -b -S gmon.out.syms $GUEST/bin/deep-signed gmon.out >report
	assert_contains report ' import_scene'" 'profile -o gmon.out -o out.pb.gz -- deep-signed 1'

for backend in perf ptrace; do
	guest_case "attach-$backend" nobody "assert_whole $backend; assert_share out.json collide 50" \
		"inlined-signed 3 & sleep 0.2; profile --backend $backend --duration 2 -p \$! && wait \$!"
done

program deny deny.c
guest_case auto-passes-over-timer nobody 'assert_whole ptrace; assert_contains out.json "on AArch64"' \
	'deny perf_event_open profile -- inlined-plain 1'

program handler binaries/handler.c -mbranch-protection=pac-ret+leaf+b-key
program handler-musl binaries/handler.c "${musl[@]}"
for name in handler handler-musl; do
	guest_case "$name" nobody "assert_stacks ';on_signal' ';main;interrupted;.*;on_signal' 95" "profile -- $name 2"
done

program formatter binaries/formatter.c "$signed"
program formatter-musl binaries/formatter.c "${musl[@]}"
for name in formatter formatter-musl; do
	guest_case "$name" nobody "assert_stacks ';compare' ';work;sort;.*qsort.*;compare' 95
		assert_stacks printf ';work;format;.*snprintf' 95" "profile -- $name 3"
done

program calls binaries/calls.c -Dnothing=pthread_testcancel
guest_case plt nobody "assert_stacks @plt ';main;(call_library|read_clock.*);[^;]*@plt'" 'profile -- calls 2'

# These sleep in functions that keep their return address in x30.
program contended contended.c "$signed"
program contended-musl contended.c "${musl[@]}"
for name in contended contended-musl; do
	guest_case "$name" nobody "assert_stacks 'in futex' ';contend;wait_for_lock;.*mutex|;main;.*join' 90
		assert_stacks 'in nanosleep' ';main;hold_lock;syscall' 90" "profile --wall -- $name 2"
done

COMPILER=$clang program sleepers binaries/sleepers.c "$signed"
guest_case sleepers nobody "assert_lacks out.folded 'decoy.*in nanosleep'
	assert_stacks ';plain;syscall;.in' '^_start;.*;main;plain;'
	assert_stacks ';pushing;syscall;.in' '^_start;.*;main;pushing;'
	assert_stacks ';switching;syscall;.in' '^_start;.*;main;switching;'" 'profile --wall -- sleepers 2'

GOARCH=arm64 GOCACHE=$WORK/go go build -o "$GUEST/bin/split" "$TESTS/workloads/binaries/split.go"
guest_case go nobody "assert_stacks 'heavy' '^runtime.goexit.*;runtime.main;main.main;.*heavy;.*stir'" 'profile -- split'
guest_case go-waits nobody "assert_stacks 'in futex' 'runtime.futexsleep;runtime.futex'" 'profile --wall -- split'

program interruptions harm/interruptions.c
guest_case no-eintr nobody 'assert_whole ptrace' 'profile --backend ptrace -F 4000 -- interruptions 3 0'
guest_case whole-records nobody "assert_contains said '^300\+0 records in'" \
	'profile --backend ptrace -F 2000 -- dd if=/dev/zero of=/dev/null bs=4M count=300'

# qemu-user has no ptrace.
cp "$WORK/build/tests/unit/mend" "$GUEST/bin"
guest_case mend nobody 'assert_lacks said SKIPPED' mend

# These take hardware breakpoints. The kernel is too old for uprobes.
# Four threads share the CPU, so a timed call lasts at least as long as its sleeps.
program counted counts/calls.c "$signed"
guest_case count nobody "assert_json out.json '.counts[0].hits == 400'" 'profile --count tick -- counted threads 100'
for user in root nobody; do
	guest_case "time-$user" $user "assert_json out.json '.counts[0] | .finished == 24 and .p50_ns >= 4e6'" \
		'profile --time descend -- counted descents 2'
done
