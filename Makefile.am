AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/include
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wvla -Wundef
if WERROR
AM_CFLAGS += -Werror
endif

bin_PROGRAMS = ptop
ptop_SOURCES = src/main.c
ptop_LDADD = libptop.a
dist_man_MANS = man/ptop.1
EXTRA_DIST = bootstrap completions docs tests
ARFLAGS = cr

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
bashcompletion_DATA = generated/ptop
zshcompletion_DATA = generated/_ptop
fishcompletion_DATA = generated/ptop.fish
CLEANFILES = $(bashcompletion_DATA) $(zshcompletion_DATA) $(fishcompletion_DATA)

# The script, then the sources of the tables that it reads.
COMPLETION_INPUTS = $(srcdir)/completions/generate.awk $(srcdir)/src/cli/options.c \
	$(srcdir)/src/format/format.c $(srcdir)/src/sample/event.c
FILL_IN = $(MKDIR_P) generated && $(AWK) -f $(COMPLETION_INPUTS)
generated/ptop: $(COMPLETION_INPUTS) $(srcdir)/completions/bash.in
	$(AM_V_GEN)$(FILL_IN) $(srcdir)/completions/bash.in >$@
generated/_ptop: $(COMPLETION_INPUTS) $(srcdir)/completions/zsh.in
	$(AM_V_GEN)$(FILL_IN) $(srcdir)/completions/zsh.in >$@
generated/ptop.fish: $(COMPLETION_INPUTS) $(srcdir)/completions/fish.in
	$(AM_V_GEN)$(FILL_IN) $(srcdir)/completions/fish.in >$@
.DELETE_ON_ERROR:

LDADD = libptop.a -lcmocka
check_PROGRAMS = \
	tests/bench/files_timer \
	tests/bench/sizes_timer \
	tests/tools/corrupt \
	tests/tools/locate \
	tests/unit/aarch64 \
	tests/unit/counts \
	tests/unit/demangle \
	tests/unit/formats \
	tests/unit/memory_map \
	tests/unit/mend \
	tests/unit/perf \
	tests/unit/profile \
	tests/unit/reclaim \
	tests/unit/screens \
	tests/unit/source \
	tests/unit/text \
	tests/unit/unwind
tests_unit_profile_SOURCES = tests/unit/profile.c tests/unit/toy.c
tests_unit_screens_SOURCES = tests/unit/screens.c tests/unit/toy.c

.PHONY: test-programs bench accuracy
test-programs: ptop $(DATA) $(check_PROGRAMS)

# make check PATTERN=... runs only the tests that match.
check-local: test-programs
	$(srcdir)/tests/run . '$(PATTERN)'

bench: test-programs
	$(srcdir)/tests/bench/run .

accuracy: ptop
	$(srcdir)/tests/bench/accuracy .

# A build in the source tree leaves these in tests/, which is packed whole.
dist-hook:
	cd $(distdir) && chmod -R u+w tests && rm -f $(check_PROGRAMS) && find tests \
		\( -name '*.o' -o -name .deps -o -name .dirstamp -o -name __pycache__ \) -prune -exec rm -r {} +

clean-local:
	rm -rf bench-symbols

noinst_LIBRARIES = libptop.a
libptop_a_SOURCES = \
	src/base/bell.c \
	src/base/clock.c \
	src/base/failure.c \
	src/base/figure.c \
	src/base/file.c \
	src/base/interner.c \
	src/base/memory.c \
	src/base/pool.c \
	src/base/punctual.c \
	src/base/random.c \
	src/base/seccomp.c \
	src/base/shelter.c \
	src/base/short_name.c \
	src/base/sort.c \
	src/base/text.c \
	src/base/thread.c \
	src/cli/batch.c \
	src/cli/collector.c \
	src/cli/editor.c \
	src/cli/gate.c \
	src/cli/messages.c \
	src/cli/options.c \
	src/cli/outputs.c \
	src/cli/relay.c \
	src/cli/requests.c \
	src/cli/saver.c \
	src/cli/screen.c \
	src/cli/session.c \
	src/cli/signals.c \
	src/count/entries.c \
	src/count/flow.c \
	src/count/locator.c \
	src/count/match.c \
	src/count/match_functions.c \
	src/count/match_lines.c \
	src/count/meter.c \
	src/count/stopwatch.c \
	src/count/where.c \
	src/format/call_graph.c \
	src/format/callgrind.c \
	src/format/draft.c \
	src/format/folded.c \
	src/format/folded_read.c \
	src/format/format.c \
	src/format/gmon.c \
	src/format/gmon_layout.c \
	src/format/gmon_read.c \
	src/format/gmon_symbols.c \
	src/format/gzip.c \
	src/format/import.c \
	src/format/json.c \
	src/format/open.c \
	src/format/pprof_read.c \
	src/format/pprof_read_names.c \
	src/format/pprof_read_samples.c \
	src/format/pprof_record.c \
	src/format/pprof_write.c \
	src/format/pprof_write_names.c \
	src/format/pprof_write_samples.c \
	src/format/svg.c \
	src/format/text.c \
	src/format/units.c \
	src/format/wire.c \
	src/image/debug_file.c \
	src/image/elf_file.c \
	src/image/go_table.c \
	src/image/image.c \
	src/image/memory_map.c \
	src/image/origin.c \
	src/image/sweep.c \
	src/profile/call_tree.c \
	src/profile/catalog.c \
	src/profile/counts.c \
	src/profile/diff.c \
	src/profile/idle.c \
	src/profile/marker.c \
	src/profile/outline.c \
	src/profile/profile.c \
	src/profile/query.c \
	src/profile/reading.c \
	src/profile/reading_words.c \
	src/profile/snapshot.c \
	src/profile/stacks.c \
	src/profile/tally.c \
	src/profile/taming.c \
	src/profile/thinning.c \
	src/profile/window.c \
	src/sample/board.c \
	src/sample/breakpoints.c \
	src/sample/capture.c \
	src/sample/caution.c \
	src/sample/debug_registers.c \
	src/sample/event.c \
	src/sample/fallbacks.c \
	src/sample/first_argument.c \
	src/sample/follow.c \
	src/sample/inject.c \
	src/sample/inject_aarch64.c \
	src/sample/inject_x86.c \
	src/sample/jitter.c \
	src/sample/ledger.c \
	src/sample/ledger_clocks.c \
	src/sample/ledger_gaps.c \
	src/sample/lookout.c \
	src/sample/mechanism.c \
	src/sample/mend.c \
	src/sample/perf.c \
	src/sample/perf_counter.c \
	src/sample/perf_events.c \
	src/sample/perf_pace.c \
	src/sample/perf_plan.c \
	src/sample/perf_records.c \
	src/sample/perf_rings.c \
	src/sample/perf_solo.c \
	src/sample/placements.c \
	src/sample/probe.c \
	src/sample/probe_set.c \
	src/sample/queue.c \
	src/sample/queueing.c \
	src/sample/refusal.c \
	src/sample/sampler.c \
	src/sample/seizer.c \
	src/sample/shift.c \
	src/sample/sleep_stack.c \
	src/sample/stop_weight.c \
	src/sample/stopped.c \
	src/sample/stopped_aarch64.c \
	src/sample/stopped_x86.c \
	src/sample/stops.c \
	src/sample/timers.c \
	src/sample/toll.c \
	src/sample/trace_wait.c \
	src/sample/tracer.c \
	src/sample/tracer_mechanism.c \
	src/sample/transfer.c \
	src/sample/uprobe_program.c \
	src/sample/uprobes.c \
	src/sample/waits.c \
	src/symbol/code_ranges.c \
	src/symbol/debug_info.c \
	src/symbol/debug_search.c \
	src/symbol/demangle.c \
	src/symbol/detailer.c \
	src/symbol/die.c \
	src/symbol/disassembly.c \
	src/symbol/download.c \
	src/symbol/jit_map.c \
	src/symbol/line_program.c \
	src/symbol/line_table.c \
	src/symbol/module_reader.c \
	src/symbol/namebook.c \
	src/symbol/plt.c \
	src/symbol/reclaimer.c \
	src/symbol/resolver.c \
	src/symbol/scopes.c \
	src/symbol/source.c \
	src/symbol/split_unit.c \
	src/symbol/symbol_table.c \
	src/symbol/unwind_ranges.c \
	src/symbol/wait_names.c \
	src/target/attach.c \
	src/target/candidates.c \
	src/target/census.c \
	src/target/keeper.c \
	src/target/launch.c \
	src/target/mappings.c \
	src/target/memory.c \
	src/target/procfs.c \
	src/target/scan.c \
	src/target/target.c \
	src/ui/app.c \
	src/ui/assembly_view.c \
	src/ui/canvas.c \
	src/ui/commands.c \
	src/ui/cost_table.c \
	src/ui/detail_pane.c \
	src/ui/diff_view.c \
	src/ui/flame_view.c \
	src/ui/footer.c \
	src/ui/frame.c \
	src/ui/function_view.c \
	src/ui/functions_view.c \
	src/ui/header.c \
	src/ui/help_view.c \
	src/ui/history_view.c \
	src/ui/keys.c \
	src/ui/list.c \
	src/ui/output_view.c \
	src/ui/picker.c \
	src/ui/prompt.c \
	src/ui/readings_pane.c \
	src/ui/scene.c \
	src/ui/source_view.c \
	src/ui/terminal.c \
	src/ui/threads_view.c \
	src/ui/tree_view.c \
	src/ui/view.c \
	src/unwind/aarch64_effect.c \
	src/unwind/aarch64_shapes.c \
	src/unwind/architecture.c \
	src/unwind/epilogue.c \
	src/unwind/expression.c \
	src/unwind/frame_size.c \
	src/unwind/lost_base.c \
	src/unwind/lost_link.c \
	src/unwind/rules.c \
	src/unwind/tableless.c \
	src/unwind/unwinder.c \
	src/unwind/x86_effect.c \
	src/unwind/x86_instruction.c \
	src/unwind/x86_shapes.c

noinst_HEADERS = \
	include/ptop/base/bell.h \
	include/ptop/base/clock.h \
	include/ptop/base/cursor.h \
	include/ptop/base/failure.h \
	include/ptop/base/figure.h \
	include/ptop/base/file.h \
	include/ptop/base/interner.h \
	include/ptop/base/memory.h \
	include/ptop/base/pool.h \
	include/ptop/base/punctual.h \
	include/ptop/base/random.h \
	include/ptop/base/seccomp.h \
	include/ptop/base/shelter.h \
	include/ptop/base/short_name.h \
	include/ptop/base/text.h \
	include/ptop/base/thread.h \
	include/ptop/cli/batch.h \
	include/ptop/cli/collector.h \
	include/ptop/cli/editor.h \
	include/ptop/cli/gate.h \
	include/ptop/cli/messages.h \
	include/ptop/cli/options.h \
	include/ptop/cli/outputs.h \
	include/ptop/cli/relay.h \
	include/ptop/cli/requests.h \
	include/ptop/cli/saver.h \
	include/ptop/cli/screen.h \
	include/ptop/cli/session.h \
	include/ptop/cli/signals.h \
	include/ptop/count/entries.h \
	include/ptop/count/flow.h \
	include/ptop/count/locator.h \
	include/ptop/count/match.h \
	include/ptop/count/meter.h \
	include/ptop/count/stopwatch.h \
	include/ptop/count/where.h \
	include/ptop/format/call_graph.h \
	include/ptop/format/draft.h \
	include/ptop/format/format.h \
	include/ptop/format/gmon_layout.h \
	include/ptop/format/gzip.h \
	include/ptop/format/import.h \
	include/ptop/format/open.h \
	include/ptop/format/pprof.h \
	include/ptop/format/pprof_reader.h \
	include/ptop/format/pprof_writer.h \
	include/ptop/format/units.h \
	include/ptop/format/wire.h \
	include/ptop/image/aarch64.h \
	include/ptop/image/debug_file.h \
	include/ptop/image/elf_file.h \
	include/ptop/image/go_table.h \
	include/ptop/image/image.h \
	include/ptop/image/memory_map.h \
	include/ptop/image/origin.h \
	include/ptop/image/sweep.h \
	include/ptop/profile/call_tree.h \
	include/ptop/profile/catalog.h \
	include/ptop/profile/counts.h \
	include/ptop/profile/diff.h \
	include/ptop/profile/idle.h \
	include/ptop/profile/profile.h \
	include/ptop/profile/query.h \
	include/ptop/profile/reading.h \
	include/ptop/profile/reading_words.h \
	include/ptop/profile/sample.h \
	include/ptop/profile/snapshot.h \
	include/ptop/profile/stacks.h \
	include/ptop/profile/tally.h \
	include/ptop/profile/taming.h \
	include/ptop/profile/thinning.h \
	include/ptop/profile/wait_number.h \
	include/ptop/profile/window.h \
	include/ptop/sample/backend.h \
	include/ptop/sample/board.h \
	include/ptop/sample/capture.h \
	include/ptop/sample/caution.h \
	include/ptop/sample/debug_registers.h \
	include/ptop/sample/event.h \
	include/ptop/sample/first_argument.h \
	include/ptop/sample/follow.h \
	include/ptop/sample/inject.h \
	include/ptop/sample/jitter.h \
	include/ptop/sample/ledger.h \
	include/ptop/sample/ledger_books.h \
	include/ptop/sample/lookout.h \
	include/ptop/sample/mechanism.h \
	include/ptop/sample/mend.h \
	include/ptop/sample/perf_counter.h \
	include/ptop/sample/perf_events.h \
	include/ptop/sample/perf_pace.h \
	include/ptop/sample/perf_plan.h \
	include/ptop/sample/perf_records.h \
	include/ptop/sample/perf_rings.h \
	include/ptop/sample/perf_solo.h \
	include/ptop/sample/placements.h \
	include/ptop/sample/probe.h \
	include/ptop/sample/probe_set.h \
	include/ptop/sample/queue.h \
	include/ptop/sample/queueing.h \
	include/ptop/sample/refusal.h \
	include/ptop/sample/sampler.h \
	include/ptop/sample/seizer.h \
	include/ptop/sample/shift.h \
	include/ptop/sample/sleep_stack.h \
	include/ptop/sample/stop_weight.h \
	include/ptop/sample/stopped.h \
	include/ptop/sample/stops.h \
	include/ptop/sample/timers.h \
	include/ptop/sample/toll.h \
	include/ptop/sample/trace_wait.h \
	include/ptop/sample/tracer.h \
	include/ptop/sample/transfer.h \
	include/ptop/sample/uprobe_program.h \
	include/ptop/sample/waits.h \
	include/ptop/symbol/code_ranges.h \
	include/ptop/symbol/debug_info.h \
	include/ptop/symbol/debug_search.h \
	include/ptop/symbol/debug_units.h \
	include/ptop/symbol/demangle.h \
	include/ptop/symbol/detailer.h \
	include/ptop/symbol/die.h \
	include/ptop/symbol/disassembly.h \
	include/ptop/symbol/download.h \
	include/ptop/symbol/jit_map.h \
	include/ptop/symbol/line_table.h \
	include/ptop/symbol/module_reader.h \
	include/ptop/symbol/namebook.h \
	include/ptop/symbol/reclaimer.h \
	include/ptop/symbol/resolver.h \
	include/ptop/symbol/scopes.h \
	include/ptop/symbol/source.h \
	include/ptop/symbol/split_unit.h \
	include/ptop/symbol/symbol_table.h \
	include/ptop/symbol/wait_names.h \
	include/ptop/target/attach.h \
	include/ptop/target/candidates.h \
	include/ptop/target/census.h \
	include/ptop/target/keeper.h \
	include/ptop/target/launch.h \
	include/ptop/target/mappings.h \
	include/ptop/target/memory.h \
	include/ptop/target/procfs.h \
	include/ptop/target/scan.h \
	include/ptop/target/target.h \
	include/ptop/ui/app.h \
	include/ptop/ui/canvas.h \
	include/ptop/ui/commands.h \
	include/ptop/ui/cost_table.h \
	include/ptop/ui/footer.h \
	include/ptop/ui/header.h \
	include/ptop/ui/keys.h \
	include/ptop/ui/list.h \
	include/ptop/ui/picker.h \
	include/ptop/ui/prompt.h \
	include/ptop/ui/readings_pane.h \
	include/ptop/ui/scene.h \
	include/ptop/ui/terminal.h \
	include/ptop/ui/view.h \
	include/ptop/unwind/architecture.h \
	include/ptop/unwind/code_shapes.h \
	include/ptop/unwind/effect.h \
	include/ptop/unwind/epilogue.h \
	include/ptop/unwind/expression.h \
	include/ptop/unwind/frame_size.h \
	include/ptop/unwind/lost_link.h \
	include/ptop/unwind/rules.h \
	include/ptop/unwind/stack_memory.h \
	include/ptop/unwind/unwinder.h \
	include/ptop/unwind/walk.h \
	include/ptop/unwind/x86_instruction.h
