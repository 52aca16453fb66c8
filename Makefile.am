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

check-local: ptop $(check_PROGRAMS)
	$(srcdir)/tests/run .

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
