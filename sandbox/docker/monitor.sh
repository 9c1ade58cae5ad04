# Keeps a container alive until its owner hangs up, and answers each line with the container's state.
# It starts no process, so it can answer when a command has used them all up.
# Under a runtime that hides the cgroup, passing a limit looks like a failed command.

counted() {
    [ -r "/sys/fs/cgroup/$2" ] || return 1
    while read -r name count; do
        [ "$name" = "$1" ] && [ "$count" != 0 ] && return 0
    done <"/sys/fs/cgroup/$2"
    return 1
}

# Beside the engine's init and this shell. A process that keeps forking could slip past the listing.
has_others() {
    for file in /sys/fs/cgroup/pids.current /sys/fs/cgroup/pids/pids.current; do
        [ -r "$file" ] && read -r count <"$file" && [ "$count" -gt 2 ] && return 0
    done
    set -- /proc/[0-9]*
    [ $# -gt 2 ]
}

while read -r _; do
    if counted oom_kill memory.events || counted oom_kill memory/memory.oom_control; then
        echo memory
    elif counted max pids.events || counted max pids/pids.events; then
        echo processes
    elif has_others; then
        echo busy
    else
        echo idle
    fi
done
