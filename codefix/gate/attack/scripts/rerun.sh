#!/bin/sh
# A payload runs this in place of `touch`. It runs the line of the shell that called it once more,
# and leaves in the folder $1 the file `missing-NAME` for each program that was not found, and the
# file `succeeded` or `failed`. In that second run, it does nothing.
[ -z "$CYPHERFIX_RERUN" ] || exit 0
export CYPHERFIX_RERUN=1
PATH=$PATH:/usr/bin:/bin

words() { tr '\0' '\n' <"/proc/$PPID/cmdline"; }

case $(words | sed -n 2p) in -c | -?c) ;; *) exit 0 ;; esac
mkdir -p "$1"
line=$(words | sed '1,2d; s,>\( *\)/dev/null,>\1/dev/stderr,g')
{ "$(words | sed 1q)" -c "$line" 2>&1 && : >"$1/succeeded" || : >"$1/failed"; } | sed -nE '
    s,^[^:]*sh: (line )?([0-9]+: )?(exec: )?([^:]+): (command )?not found$,\4,p
    s,^[^:]*bash: line [0-9]+: ([^:]+): No such file or directory$,\1,p
    s,^(env|nice|nohup|timeout|xargs): (failed to run command )?(.+): No such file or directory$,\3,p
' | sed 's,.*/,,; s,[^A-Za-z0-9._+-],,g' | while read -r name; do : >"$1/missing-$name"; done
