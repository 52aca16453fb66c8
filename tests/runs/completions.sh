# shellcheck shell=bash
# The installed completions, in each shell's own line editor.

# completes TYPED RESULT: Tab turns the one into the other. The % shows where the cursor ended.
completes() {
	screen_keys C-u
	screen_keys -l "ptop $1"$'\t%'
	screen_await "^ready> ptop $2%"
}

# A real pid may share its first digits with others.
make_up_pids() {
	cat >prefix/bin/ps <<-'END'
		#!/bin/sh
		case $* in
		*tid=,comm=*) echo ' 7654322 worker' ;;
		*tid=*) echo ' 7654322' ;;
		*pid=,comm=*) echo ' 7654321 server' ;;
		*pid=*) echo ' 7654321' ;;
		*) exec /bin/ps "$@" ;;
		esac
	END
	chmod +x prefix/bin/ps
}

# start_shell COMMAND: in a home of its own, with nothing but the prefix to tell it about ptop.
start_shell() {
	make -s -C "$BUILD" install-data prefix="$PWD/prefix" >/dev/null
	mkdir prefix/bin
	ln -s "$PTOP" prefix/bin/ptop
	make_up_pids
	screen_start 200 50 "env -i HOME=$PWD TERM=screen LANG=C.UTF-8 PATH=$PWD/prefix/bin:/usr/bin:/bin \
		XDG_DATA_DIRS=$PWD/prefix/share $1"
	screen_await '^ready>'
}

check_options() {
	local option
	for option in $("$PTOP" --help | grep -oE '^ (-., |    )--[a-z-]+' | grep -oE -- '--.*'); do
		completes "$option" "${option}[ =]"
	done
	completes --half '--half-life[ =]'
}

check_arguments() {
	mkdir symbols
	touch saved.pb.gz symbols.txt
	completes '--backend t' '--backend timer '
	completes '-b --backend=pt' '-b --backend=ptrace '
	completes '--format call' '--format callgrind '
	completes '-e page' '-e page-faults '
	completes '-o sav' '-o saved.pb.gz '
	completes '--wall sav' '--wall saved.pb.gz '
	completes '--debug-dir sym' '--debug-dir symbols/'
	completes '--duration sav' '--duration sav'
	completes '-b -- sha512s' '-b -- sha512sum '
	completes '-- cat sav' '-- cat saved.pb.gz '
	completes '-- ptop --backend t' '-- ptop --backend timer '
}

check_processes() {
	cp /bin/sleep "nap$$x"
	background "./nap$$x" 100
	eventually has_begun "$PID" "nap$$x"
	completes '-p 76' '-p 7654321 '
	completes '--pid 1,76' '--pid 1,7654321 '
	completes '-t 76' '-t 7654322 '
	completes "-p nap$$" "-p nap$$x "
}

check_shell() {
	start_shell "$1"
	check_processes
	check_options
	check_arguments
}

test_bash() {
	printf '%s\n' '. /usr/share/bash-completion/bash_completion' 'PS1="ready> "' >.bashrc
	check_shell bash
}

test_zsh() {
	# shellcheck disable=SC2016
	printf '%s\n' 'fpath+=($HOME/prefix/share/zsh/site-functions)' 'autoload compinit && compinit -u -D' \
		'PS1="ready> "' >.zshrc
	check_shell 'zsh --no-globalrcs'
}

test_fish() {
	mkdir -p .config/fish .local/share/fish/generated_completions # or fish sets about making them
	printf '%s\n' 'function fish_prompt; echo "ready> "; end' 'set fish_autosuggestion_enabled 0' \
		>.config/fish/config.fish
	check_shell fish
}
