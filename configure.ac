AC_INIT([ptop], [0.1.0])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*linux* | aarch64-*linux*], [],
	[AC_MSG_ERROR([ptop runs on x86-64 and AArch64 Linux, not on $host])])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB

# PTOP_NEED(header, library, function, Debian package)
AC_DEFUN([PTOP_NEED], [
	ptop_found=yes
	AC_CHECK_HEADER([$1], [], [ptop_found=no], [/* alone */])
	m4_ifval([$2], [AC_SEARCH_LIBS([$3], [$2], [], [ptop_found=no])])
	AS_IF([test $ptop_found = no], [ptop_missing="$ptop_missing $4"])
])

AC_SEARCH_LIBS([exp2], [m])
AC_SEARCH_LIBS([pthread_create], [pthread])
PTOP_NEED([zlib.h], [z], [crc32_z], [zlib1g-dev])
PTOP_NEED([lzma.h], [lzma], [lzma_stream_buffer_decode], [liblzma-dev])
PTOP_NEED([gelf.h], [elf], [elf_begin], [libelf-dev])
PTOP_NEED([elfutils/libdw.h], [dw], [dwarf_get_units], [libdw-dev])
PTOP_NEED([libiberty/demangle.h], [iberty], [rust_demangle_callback], [libiberty-dev])
PTOP_NEED([uthash.h], [], [], [uthash-dev])
PTOP_NEED([jansson.h], [jansson], [json_object_update], [libjansson-dev])
PTOP_NEED([curses.h], [ncursesw], [wadd_wch], [libncurses-dev])
AC_SEARCH_LIBS([tigetstr], [tinfow tinfo])
AS_IF([test -n "$ptop_missing"],
	[AC_MSG_ERROR([libraries are missing; on Debian or Ubuntu, run: sudo apt-get install$ptop_missing])])

# PTOP_OPTIONAL(name, header, macro, Debian package, what it is for)
# The library is loaded at run time, when it is first needed.
AC_DEFUN([PTOP_OPTIONAL], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $5])], [], [with_$1=check])
	AS_IF([test "$with_$1" != no], [AC_CHECK_HEADER([$2],
		[AC_DEFINE([$3], [1], [Build $5.])],
		[AS_IF([test "$with_$1" = yes],
			[AC_MSG_ERROR([--with-$1 needs the package $4])],
			[AC_MSG_WARN([leaving out $5; install $4 to have it])])])])
])

PTOP_OPTIONAL([debuginfod], [elfutils/debuginfod.h], [HAVE_DEBUGINFOD], [libdebuginfod-dev], [downloads of debug info])
PTOP_OPTIONAL([capstone], [capstone/capstone.h], [HAVE_CAPSTONE], [libcapstone-dev], [the assembly view])

AC_CHECK_LIB([cmocka], [_cmocka_run_group_tests], [have_cmocka=yes],
	[AC_MSG_WARN([make check needs the package libcmocka-dev])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
