#!/usr/bin/env bash
# usage: bash stacks.sh STATUS COMMAND...
# Runs a command, which must end with this status, and prints each report's stack on one line:
#
#     [send] < pack [first] < main [start]
#
# A place is shown by the `@tag` in a comment on its line, by its file's name if that has none, and not at all without a line.
set -euo pipefail
status=0
"${@:2}" 2>stderr.log || status=$?
((status == $1)) || { cat stderr.log >&2; exit 1; }
awk -F: '
  function place(   text, number) {
    if ($2 !~ /^[0-9]+$/) return ""
    while (number < $2 + 0 && (getline text <$1) > 0) number++
    close($1)
    if (match(text, /(\/\/|!).* @[a-z]+/)) sub(/.*@/, "", text); else { text = $1; sub(/.*\//, "", text) }
    sub(/ .*/, "", text)
    return " [" text "]"
  }
  /:0: / { print "a line or column is 0: " $0 }
  /\[typeart:/ { printf "%s%s", separator, substr(place(), 2); separator = "\n" }
  /note: called from / { name = $0; sub(/.*called from /, "", name); sub(/ \(rank.*/, "", name); printf " < %s%s", name, place() }
  /note: the library / { printf ", inside%s", place() }
  /note: compile with -g/ { printf ", hint" }
  /reached its limit/ { printf ", limit" }
  END { printf "%s", separator }
' stderr.log
