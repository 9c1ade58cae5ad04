# Starts a relay, waits until it listens, and becomes the command.
#
# A relay takes sockets named PORT.sock, and joins each to that port of the loopback. It prints
# "ready" and closes its output once it listens. The work is done in a subshell, so that the command
# inherits no variable and no child.
(
    here=${0%/*}
    PATH=/usr/local/bin:/usr/bin:/bin:$PATH

    # Settings that no variable can carry. Each command may have homes of its own.
    place() {
        [ -f "$1" ] && [ ! -e "$2" ] && mkdir -p "${2%/*}" && cat "$1" >"$2"
    } 2>/dev/null
    for file in "$here"/home/.[!.]* "$here"/home/.[!.]*/*; do
        place "$file" "$HOME${file#"$here/home"}"
    done
    place "$here/cargo/config.toml" "${CARGO_HOME:-$HOME/.cargo}/config.toml"

    said="it needs perl, python3 or node; add one of them to the image"
    relay() {
        program=$(command -v "$1") || return
        shift
        said=$(env -i PATH="$PATH" "$program" "$@" "$here"/*.sock </dev/null 2>&1 &)
        [ "$said" = ready ]
    }
    # The quickest to start comes first.
    relay perl "$here/relay.pl" || relay python3 -I -S "$here/relay.py" ||
        relay node "$here/relay.js" || {
        echo "sandbox: its network did not start: $said"
        exit 1
    }
) || exit 125
exec "$@"
