# shellcheck shell=bash
# The main job, in batch mode, on programs with a known split.

assert_inlined_split() {
	assert_share "$1" collide 50
	assert_share "$1" integrate 30
	assert_share "$1" render 20
	assert_json "$1" '.functions[] | select(.name == "render") | .inlined'
}

test_launched_program_shows_inlined_callees() {
	"$PTOP" -o out.json -- "$(workload inlined)" 1.5
	assert_inlined_split out.json
	assert_share out.json step 80
	assert_share out.json _start 100
}
