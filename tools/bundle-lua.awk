# Prints a Lua script with each `--#include NAME` line replaced by include/NAME.lua, once.
# Comments and indentation are dropped: the source travels to Redis on every new connection.

function bundle(path,    line, status, words) {
    while ((status = (getline line <path)) > 0) {
        sub(/^ +/, "", line)
        if (line ~ /^--#include /) {
            split(line, words, " ")
            if (!seen[words[2]]++) {
                bundle("store/scripts/include/" words[2] ".lua")
            }
        } else if (line != "" && line !~ /^--/) {
            print line
        }
    }
    if (status < 0) {
        print "cannot read " path >"/dev/stderr"
        exit 1
    }
    close(path)
}

BEGIN { bundle(ARGV[1]) }
