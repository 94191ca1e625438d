#!/bin/sh
# Prints the 40 commonest shapes of the lines in the given files or stdin, each with its count and first line.
LC_ALL=C awk '
{
    line = substr($0, 1, 300)
    shape = line
    gsub(/[0-9a-fA-F]*[0-9][0-9a-fA-F]*/, "#", shape)
    gsub(/#([-.:]#)+/, "#", shape)
    if (!count[shape]++) first[shape] = line
}
END { for (shape in count) printf "%7d  %s\n", count[shape], first[shape] }
' "$@" | LC_ALL=C sort -rn | head -n 40
