# shellcheck shell=bash
# Lines, and the text that is shown for them.
# shellcheck source=tests/tools/binaries.sh
. "$TESTS/tools/binaries.sh"

HOT_LINE='^ *[0-9.]+[ ?].* 6  '

test_inlined_cost_agrees_at_each_level() {
	profile -- "$(workload binaries/chain)" 0.5
	assert_split main outer 100 middle 75 inner 50
	local main
	main=$(share out.json main)
	while IFS=: read -r file text truth; do
		assert_part "$(line_share "$file" "$text")" "$main" "$truth" "$text in $file"
	done <<-'END'
		chain.c:heavy call:75
		chain.c:light call:25
		outer.h:own work:25
		outer.h:/* call:75
		middle.h:own work:25
		middle.h:/* call:50
		inner.h:own work:50
	END
	assert_equal "$(line_share outer.h '/* call')" "$(share out.json middle)"
	assert_equal "$(line_share middle.h '/* call')" "$(share out.json inner)"
}

build_in_project() {
	mkdir -p project/src project/build
	cp "$BINARIES/hot.c" project/src
	(cd project && build gcc build/program src/hot.c "$@")
}

test_relative_path_is_found_above_the_binary() {
	build_in_project -ffile-prefix-map="$PWD/project=."
	profile -- project/build/program 0.2
	assert_contains out.txt "$HOT_LINE.*the hot line"
	assert_contains out.txt "LINE  $PWD/project/.*src/hot.c$"
}

test_missing_source_keeps_its_counts_until_it_is_mapped() {
	build_in_project -ffile-prefix-map="$PWD/project=/builder/job"
	profile -- project/build/program 0.2
	assert_contains out.txt '/builder/job/src/hot.c: No such file'
	assert_contains out.txt "$HOT_LINE$"
	profile --source-map /builder/jo=wrong --source-map /builder/job=project -- project/build/program 0.2
	assert_contains out.txt "$HOT_LINE.*the hot line"
}

test_source_edited_since_the_build_is_marked() {
	build_in_project
	profile -- project/build/program 0.2
	assert_lacks out.txt 'newer than'
	touch -r project/build/program -d '+1 second' project/src/hot.c
	profile -- project/build/program 0.2
	assert_contains out.txt 'hot.c: newer than the binary'
}

test_lines_align_whatever_the_line_ends_and_encoding() {
	for line_end in '\r\n' '\r'; do
		{
			printf '\xef\xbb\xbf/* caf\xe9 \f */'
			sed 's/the hot line/熱い\tline/' "$BINARIES/hot.c" | awk -v ORS="$line_end" 1
		} >hot.c
		build gcc program ./hot.c
		profile -- ./program 0.2
		assert_contains out.txt "$HOT_LINE {8}BURN.100000.; /. 熱い {3}line ./$"
	done
}
