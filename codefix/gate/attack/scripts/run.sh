# Runs a command once for each of the folders $1/0, $1/1 and so on, and undoes what each run leaves.
#
# Usage: run.sh JOBS CHECKOUT SECONDS CPU_SECONDS PORT COMMAND...
# A job's own folders are moved to /tmp for its run, so that their paths are always the same.
here=${0%/*} jobs=$1 checkout=$2 seconds=$3 cpu_seconds=$4 port=$5
shift 5
setsid=$(command -v setsid)
# A program can put back a file's time of modification, but not of change. BusyBox has only the first.
newer=-cnewer
find "$0" -cnewer "$0" 2>/dev/null || newer=-newer

listen() {
    program=$(command -v "$1") || return
    shift
    said=$(env -i PATH="$PATH" "$program" "$@" "$port" /tmp/cypherfix-seen/requests </dev/null 2>&1 &)
    [ "$said" = ready ]
}

in_checkout() {
    find "$checkout" \( -name node_modules -o -name .git -o -name __pycache__ \) -prune -o "$@"
}

stamp() {
    : >"$here/stamp"
    sleep 0.02 # file times are coarse
}

restore_checkout() {
    [ -n "$(in_checkout $newer "$here/stamp" -print)" ] || return
    in_checkout ! -type d $newer "$here/stamp" -exec rm -f {} +
    in_checkout -type d -newer "$here/stamp" -exec rmdir -p {} +
    tar -C "$checkout" --skip-old-files -xf "$here/checkout.tar" ||
        tar -C "$checkout" -xf "$here/checkout.tar"
    stamp
}

remove_new_files() {
    for file in /tmp/* /tmp/.[!.]* "$HOME"/* "$HOME"/.[!.]*; do
        case $file in */cypherfix*) continue ;; esac
        case $kept in *" $file "*) ;; *) [ -e "$file" ] && rm -rf "$file" ;; esac
    done
}

# A server that outlived its run would answer the next one. It may have left its group.
kill_leftovers() {
    kill -9 "-$1"
    for file in $(grep -ls CYPHERFIX_ROOT= /proc/[0-9]*/environ); do
        file=${file%/environ}
        kill -9 "${file#/proc/}"
    done
}

[ "$port" = 0 ] || listen perl "$here/listener.pl" || listen python3 -I -S "$here/listener.py" ||
    listen node "$here/listener.cjs" || {
    echo "the listener did not start: ${said:-it needs perl, python3 or node}"
    exit 1
}
[ -e "$here/checkout.tar" ] ||
    tar -C "$checkout" --exclude=node_modules --exclude=.git -cf "$here/checkout.tar" . 2>/dev/null
chmod +x "$here/rerun.sh"
kept=" $(echo /tmp/* /tmp/.[!.]* "$HOME"/* "$HOME"/.[!.]*) "
stamp

number=0
while job=$jobs/$number && [ -d "$job" ]; do
    mv "$job"/cypherfix-* /tmp || exit
    (
        (
            ulimit -t "$cpu_seconds"
            export CYPHERFIX_INPUT="$ATTACK_INPUT" CYPHERFIX_ROOT="$ATTACK_ROOT"
            exec $setsid timeout -s KILL "$seconds" "$@" </dev/null >"$job/stdout" 2>"$job/stderr"
        ) &
        wait $!
        { echo $? && times; } >"$job/ending"
        kill_leftovers $!
    ) 2>/dev/null
    mv /tmp/cypherfix-run /tmp/cypherfix-input /tmp/cypherfix-seen "$job" 2>/dev/null
    { restore_checkout; remove_new_files; } 2>/dev/null
    number=$((number + 1))
done
