#include "ptop/symbol/demangle.h"

#include "ptop/base/text.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void assert_name(const char *symbol, unsigned languages, const char *name)
{
	AUTO_DEMANGLED struct demangled demangled = demangle(symbol, languages);
	assert_string_equal(demangled.name, name);
}

TEST(c_names_stay_as_they_are)
{
	assert_name("i", 0, "i");
	assert_name("trailing_", 0, "trailing_");
	assert_name("two__parts", 0, "two__parts");
	assert_name("_Zebra", 0, "_Zebra");
	assert_name("clear\033[2J", 0, "clear\ufffd[2J");
}

TEST(clones_and_versions_take_the_plain_name)
{
	assert_name("parse.constprop.0.isra.0.cold", 0, "parse");
	assert_name("memcpy@@GLIBC_2.14", 0, "memcpy");
	assert_name("_ZN2io4readEi.part.3", 0, "io::read");
	assert_name("_ZN2io4readEi@plt", 0, "io::read@plt");
	assert_name("_Z5relaxv._omp_fn.2", 0, "relax [OpenMP body 2]");
}

TEST(other_languages)
{
	assert_name("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", 0, "core::fmt::write");
	assert_name("_RNvNtCs1234_5crate6module4work", 0, "crate::module::work");

	assert_name("server__workerTKB.2", LANGUAGE_ADA, "server.worker");
	assert_name("__physics_MOD_relax", LANGUAGE_FORTRAN, "physics::relax");
	assert_name("contained.0", LANGUAGE_FORTRAN, "contained");
	assert_name("main.cold", LANGUAGE_VERBATIM, "main.cold");
}

/* Each parameter is a pair of the one before it, so the whole signature takes 2^34 bytes. */
TEST(exponential_name_is_cut_short)
{
	char symbol[1024] = "_Z1f1PIiiE";
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWX"; *digit; digit++)
		sprintf(symbol + strlen(symbol), "S_IS%c_S%c_E", *digit, *digit);
	AUTO_DEMANGLED struct demangled demangled = demangle(symbol, 0);
	assert_string_equal(demangled.name, "f");
	assert_true(text_starts_with(demangled.signature, "f(P<int, int>, P<P<int, int>, "));
	assert_in_range(strlen(demangled.signature), 4000, 4200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(c_names_stay_as_they_are),
	        cmocka_unit_test(clones_and_versions_take_the_plain_name),
	        cmocka_unit_test(other_languages),
	        cmocka_unit_test(exponential_name_is_cut_short),
	};
	text_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
