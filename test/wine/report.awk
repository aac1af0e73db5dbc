# Shortens the output of go test -v to what the failed tests printed, each skip with its reason, and the counts.
# Of a script it keeps the commands of the last part, and what the last of them printed. With ALL=1 it keeps everything.
ENVIRON["ALL"] { print; next }
/^=== (RUN|CONT|NAME|PAUSE) / { name = $3; next }
/^ *--- (PASS|FAIL|SKIP): / {
	if ($2 == "FAIL:") printf "%s\n%s%s%s", $0, commands[$3], printed[$3], after[$3]
	if ($2 == "SKIP:") print "skipped " $3 ":" reason[$3]
	count[$2]++
	name = ""
	next
}
/^(ok  |FAIL\t)/ {
	print $0 "\t" count["PASS:"] + 0 " passed, " count["FAIL:"] + 0 " failed, " count["SKIP:"] + 0 " skipped"
	split("", count)
	name = ""
	next
}
/^(panic|fatal error): / { name = "" }
name == "" { if (!/^(PASS|FAIL)$/) print; next }
/^        # .*\([0-9.]+s\)$/ { commands[name] = $0 "\n"; printed[name] = after[name] = ""; next }
/^        > / {
	after[name] = after[name] $0 "\n"
	if (sub(/.* skip '/, " ")) reason[name] = substr($0, 1, length($0) - 1)
	next
}
/^        \[stdout\]$/ || /^        \[stderr\]$/ && after[name] != "" {
	commands[name] = commands[name] after[name]
	printed[name] = after[name] = ""
}
after[name] != "" { after[name] = after[name] $0 "\n"; next }
# JSON goes on one line.
sub(/^          +/, " ") { sub(/\n$/, "", printed[name]) }
{
	printed[name] = printed[name] $0 "\n"
	if (sub(/^    [a-z_]+\.go:[0-9]+:/, "")) reason[name] = $0
}
