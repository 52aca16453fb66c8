# awk -f generate.awk SOURCE.c... SHELL.in: copies the template, with its line @OPTIONS@ replaced
# by the rows of option_table. It reads the sources, since a cross-built ptop could not be run.

function die(message) {
	print "generate.awk: " message >"/dev/stderr"
	exit 1
}

# Cuts the next string literal from `rest`, and returns its text.
function take_string(    text) {
	if (!match(rest, /"[^"]*"/))
		die("a row of option_table lacks a string: " rest)
	text = substr(rest, RSTART + 1, RLENGTH - 2)
	rest = substr(rest, RSTART + RLENGTH)
	return text
}

# The first string of each row in a table, with spaces between them.
function row_names(table,    names) {
	for (rest = tables[table]; match(rest, /[{](\.name = )?"/);) {
		rest = substr(rest, RSTART)
		names = names (names == "" ? "" : " ") take_string()
		sub(/\.patterns = [{]/, "", rest)
	}
	if (names == "")
		die("cannot find the table " table)
	return names
}

# Sets `kind` and `choices` from the word that stands for the argument in --help.
function classify() {
	choices = ""
	if (name in choice_tables) {
		choices = row_names(choice_tables[name])
	} else if (argument ~ /^[a-z]+(\|[a-z]+)+$/) {
		choices = argument
		gsub(/\|/, " ", choices)
	}
	kind = choices != "" ? "choice" : argument in kinds ? kinds[argument] : "text"
}

function quote(text) {
	gsub(/'/, "'\"'\"'", text)
	return "'" text "'"
}

function print_bash() {
	printf "\t\t[--%s]=%s", name, quote(kind (choices == "" ? "" : " " choices))
	print letter == "" ? "" : " [-" letter "]=" quote(kind (choices == "" ? "" : " " choices))
}

function print_zsh(    tail, label, repeats) {
	tail = help
	label = argument
	gsub(/\[|\]|:/, "\\\\&", tail)
	gsub(/:/, "\\\\&", label)
	tail = "[" tail "]"
	if (kind != "switch")
		tail = tail ":" label ":" (kind == "choice" ? "(" choices ")" : zsh_actions[kind])
	repeats = help ~ /repeatable/ ? "*" : ""
	if (letter != "")
		print "\t" quote(repeats "-" letter (kind == "switch" ? "" : "+") tail)
	print "\t" quote(repeats "--" name (kind == "switch" ? "" : "=") tail)
}

function print_fish() {
	print "complete -c ptop -n 'not __ptop_in_command'" (letter == "" ? "" : " -s " letter) \
		" -l " name " -d " quote(help) (kind == "choice" ? " -xa " quote(choices) : fish_actions[kind])
}

function print_options(shell,    count, rows, i) {
	count = split(tables["option_table"], rows, /[{]"/)
	if (count < 2)
		die("cannot find option_table")
	for (i = 2; i <= count; i++) {
		rest = "\"" rows[i]
		name = take_string()
		letter = rest ~ /^, *'/ ? substr(rest, index(rest, "'") + 1, 1) : ""
		argument = rest ~ /^,[^,]*, *NULL/ ? "" : take_string()
		help = take_string()
		classify()
		if (shell == "bash")
			print_bash()
		else if (shell == "zsh")
			print_zsh()
		else
			print_fish()
	}
}

BEGIN {
	choice_tables["format"] = "formats"
	choice_tables["event"] = "named"

	kinds[""] = "switch"
	kinds["FILE"] = "file"
	kinds["DIR"] = "directory"
	kinds["PID[,PID...]|NAME"] = "process"
	kinds["TID"] = "thread"

	zsh_actions["file"] = "_files"
	zsh_actions["directory"] = "_directories"
	zsh_actions["process"] = "_ptop_processes"
	zsh_actions["thread"] = "_ptop_threads"
	zsh_actions["text"] = " "

	fish_actions["file"] = " -rF"
	fish_actions["directory"] = " -xa '(__fish_complete_directories)'"
	fish_actions["process"] = " -xa '(__ptop_processes)'"
	fish_actions["thread"] = " -xa '(__ptop_threads)'"
	fish_actions["text"] = " -x"
}

FILENAME ~ /\.c$/ {
	if (/^[}];/)
		table = ""
	if (table != "") {
		gsub(/\t/, " ")
		tables[table] = tables[table] $0
	}
	if (/^[a-z}].*\[\] = [{]$/ && match($0, /[a-z_]+\[/))
		table = substr($0, RSTART, RLENGTH - 1)
	next
}

/^@OPTIONS@$/ {
	match(FILENAME, /[a-z]+\.in$/)
	print_options(substr(FILENAME, RSTART, RLENGTH - length(".in")))
	next
}

{ print }
