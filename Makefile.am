AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/include
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wvla -Wundef
if WERROR
AM_CFLAGS += -Werror
endif

bin_PROGRAMS = ptop
ptop_SOURCES = src/main.c
ptop_LDADD = libptop.a

noinst_LIBRARIES = libptop.a
libptop_a_SOURCES =
check_PROGRAMS =
LDADD = libptop.a -lcmocka

dist_man_MANS = man/ptop.1
EXTRA_DIST = bootstrap docs tests

.PHONY: test-programs bench accuracy
test-programs: ptop $(check_PROGRAMS)

check-local: test-programs
	$(srcdir)/tests/run .

bench: ptop
	$(srcdir)/tests/bench/compare .
	$(srcdir)/tests/bench/keys .
	$(srcdir)/tests/bench/symbols .
	$(srcdir)/tests/bench/files .

clean-local:
	rm -rf bench-symbols

accuracy: ptop
	$(srcdir)/tests/bench/accuracy .

include src/base/files.am
include src/cli/files.am
include src/format/files.am
include src/image/files.am
include src/profile/files.am
include src/sample/files.am
include src/symbol/files.am
include src/target/files.am
include src/unwind/files.am
include src/ui/files.am

check_PROGRAMS += tests/unit/profile tests/unit/screens tests/unit/text
tests_unit_profile_SOURCES = tests/unit/profile.c tests/unit/toy.c
tests_unit_screens_SOURCES = tests/unit/screens.c tests/unit/toy.c
