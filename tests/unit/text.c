

#include "ptop/base/text.h"
#include "ptop/base/file.h"
#include "ptop/base/random.h"
#include "ptop/base/short_name.h"
#include "ptop/cli/options.h"

#include "unit.h"

#include <string.h>

static void assert_made(char *made, const char *wanted)
{
	assert_string_equal(made, wanted);
	free(made);
}

TEST(cleaning_keeps_text_and_replaces_the_rest)
{
	assert_made(text_clean("naïve 衝突"), "naïve 衝突");
	assert_made(text_clean("a\033[2Jb\xff\n\xc2\x9b"), "a\ufffd[2Jb\ufffd\ufffd\ufffd");
	assert_int_equal(text_width("a衝"), 3);
}

TEST(commands_are_quoted_for_a_shell)
{
	assert_made(text_join_command((char *[]){"./a", "it's $x", "", NULL}),
	            "./a 'it'\\''s $x' ''");
}

TEST(names_shrink_from_the_inside_out)
{
	const char *name = "ns::Map<std::pair<int, std::vector<char>>>::operator<<";
	assert_made(short_name_fit(name, 80), name);
	assert_made(short_name_fit(name, 52),
	            "ns::Map<std::pair<int, std::vector<…>>>::operator<<");
	assert_made(short_name_fit(name, 22), "ns::Map<…>::operator<<");
	assert_made(short_name_fit(name, 18), "Map<…>::operator<<");
	assert_made(short_name_fit(name, 6), "opera…");
	assert_made(short_name_without_templates("<Vec<T> as Drop>::drop"),
	            "<Vec<…> as Drop>::drop");
}

TEST(any_bytes_fit_any_width)
{
	static const char *const pieces[] = {"<",  ">", "::",   "operator", "->",
	                                     "衝", "x", "\xff", "\033"};
	struct random random = random_seeded(2);
	for (int round = 0; round < 5000; round++) {
		char name[512] = "", *end = name;
		for (int64_t count = random_between(&random, 0, 40); count > 0; count--)
			end = stpcpy(end, pieces[random_between(&random, 0, LENGTH(pieces))]);
		int width = (int)random_between(&random, 1, 40);
		AUTO_FREE char *fitted = short_name_fit(name, width);
		assert_in_range(text_width(fitted), 0, width);
	}
}

TEST(manual_names_every_option)
{
	AUTO_FREE char *manual = file_read_text("%s/man/ptop.1", getenv("SOURCE"));
	assert_non_null(manual);
	char *end = manual;
	for (const char *at = manual; *at; at++)
		if (*at != '\\')
			*end++ = *at;
	*end = '\0';
	for (size_t i = 0; i < option_count; i++) {
		AUTO_FREE char *entry = string_format("fB--%sfR", option_table[i].name);
		if (!strstr(manual, entry))
			fail_msg("the manual lacks --%s", option_table[i].name);
	}
}

int main(void)
{
	text_init();
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(cleaning_keeps_text_and_replaces_the_rest),
	        cmocka_unit_test(commands_are_quoted_for_a_shell),
	        cmocka_unit_test(names_shrink_from_the_inside_out),
	        cmocka_unit_test(any_bytes_fit_any_width),
	        cmocka_unit_test(manual_names_every_option),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
