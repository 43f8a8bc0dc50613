# Prints a Lua script with each `--#include NAME` line replaced by include/NAME.lua, once.
# Comments and indentation are dropped: the source travels to Redis on every new connection.
#
# A script makes its functions anew on every run, and each local that one of them uses adds to that
# cost. So `local NAME = LITERAL`, with the name in capitals, is dropped and its value written in.

function define(line,    sides, names, values, count, i) {
    sub(/ -- .*/, "", line)
    if (line !~ /^local [A-Z_, ]+ = (([0-9]+|'[^', ]*')(, |$))+$/) {
        return 0
    }
    split(substr(line, length("local ") + 1), sides, " = ")
    count = split(sides[1], names, ", ")
    split(sides[2], values, ", ")
    for (i = 1; i <= count; i++) {
        constants[names[i]] = values[i]
    }
    return 1
}

function expand(rest,    done, token) {
    while (match(rest, /'[^']*'|--.*|[A-Za-z_][A-Za-z_0-9]*/)) {
        token = substr(rest, RSTART, RLENGTH)
        done = done substr(rest, 1, RSTART - 1)
        done = done (token in constants ? constants[token] : token ~ /^--/ ? "" : token)
        rest = substr(rest, RSTART + length(token))
    }
    return done rest
}

function bundle(path,    line, status, words) {
    while ((status = (getline line <path)) > 0) {
        sub(/^ +/, "", line)
        if (line ~ /^--#include /) {
            split(line, words, " ")
            if (!seen[words[2]]++) {
                bundle("store/scripts/include/" words[2] ".lua")
            }
        } else if (line != "" && line !~ /^--/ && !define(line)) {
            print expand(line)
        }
    }
    if (status < 0) {
        print "cannot read " path >"/dev/stderr"
        exit 1
    }
    close(path)
}

BEGIN { bundle(ARGV[1]) }
