#include "ptop/symbol/source.h"

#include "ptop/base/file.h"
#include "ptop/base/text.h"
#include "ptop/image/elf_file.h"
#include "unit.h"

#include <errno.h>

static struct source load(const char *path)
{
	struct source source;
	source_load(&source, path, &(struct module){.path = ""}, (struct source_search){0});
	return source;
}

static struct source load_bytes(const char *bytes, size_t size)
{
	AUTO_CLOSE int descriptor = memory_file_create(bytes, size);
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", descriptor);
	return load(path);
}

TEST(lines_are_numbered_as_a_compiler_numbers_them)
{
	static const char text[] = "\xef\xbb\xbfone\r\ntwo\rthr\0ee\n\nfi\fve";
	static const char *const lines[] = {"", "one", "two", "thr\ufffdee", "", "fi\ufffdve", ""};
	struct source source = load_bytes(text, sizeof text - 1);
	assert_int_equal(source.lines.count, 5);
	for (uint32_t i = 0; i < LENGTH(lines); i++)
		assert_string_equal(source_line(&source, i), lines[i]);
	source_deinit(&source);
}

TEST(tabs_stop_at_columns_whatever_came_before)
{
	static const char text[] = "漢字\tx\ncaf\xe9\tx\n\033[2J\tx\n";
	struct source source = load_bytes(text, sizeof text - 1);
	assert_string_equal(source_line(&source, 1), "漢字    x");
	assert_string_equal(source_line(&source, 2), "caf\ufffd    x");
	assert_string_equal(source_line(&source, 3), "\ufffd[2J    x");
	source_deinit(&source);
}

TEST(only_ordinary_files_are_read)
{
	static const char *const paths[] = {"/", "/dev/zero", "/proc/self/environ"};
	for (size_t i = 0; i < LENGTH(paths); i++) {
		struct source source = load(paths[i]);
		assert_int_equal(source.error, EINVAL);
		source_deinit(&source);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(lines_are_numbered_as_a_compiler_numbers_them),
	        cmocka_unit_test(tabs_stop_at_columns_whatever_came_before),
	        cmocka_unit_test(only_ordinary_files_are_read),
	};
	text_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
