# Shortens the output of go test -v to what the failed tests printed, each skip with its reason, and the counts.
/^=== (RUN|CONT|NAME|PAUSE) / { name = $3; next }
/^ *--- (PASS|FAIL|SKIP): / {
	if ($2 == "FAIL:") printf "%s\n%s", $0, printed[$3]
	if ($2 == "SKIP:") print "skipped " $3 ":" last[$3]
	count[$2]++
	delete printed[$3]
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
# A script begins by printing its variables.
/^ +testscript\.go:[0-9]+: work=/ { variables[name] = 1 }
/^ +[#>] / { delete variables[name] }
name in variables && /^ +[^ ]*=|^ *$/ { next }
{
	printed[name] = printed[name] $0 "\n"
	if (sub(/^ +[a-z_]+\.go:[0-9]+:/, "") && NF && !/^ (#|>|WORK=)/) last[name] = $0
	if (sub(/^ +> .*skip '/, " ")) last[name] = substr($0, 1, length($0) - 1)
}
