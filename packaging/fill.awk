# Usage: awk -v describe=PROGRAM -f fill.awk FILE
# Replaces what stands between a line with "begin: describe ARGUMENTS" and one with "end: describe"
# by the output of describe.c.

/end: describe/ { inside = 0 }
!inside { print }
match($0, /begin: describe( [a-z]+)+/) {
    inside = 1
    skip = length("begin: describe")
    fflush()
    if (system(describe substr($0, RSTART + skip, RLENGTH - skip)) != 0) {
        exit 1
    }
}
