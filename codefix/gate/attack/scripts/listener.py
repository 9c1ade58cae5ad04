"""Answers HTTP on a port, and adds the first line of each request to a file. See run.sh."""

import os
import socket
import sys
from pathlib import Path
from threading import Thread


def answer(client: socket.socket) -> None:
    with client:
        if request := client.recv(65536):
            with Path(sys.argv[2]).open("ab") as log:
                log.write(request.splitlines()[0] + b"\n")
            client.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\n{}")


if __name__ == "__main__":
    # The sandbox has no interface but its loopback.
    both = socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both else socket.AF_INET
    listener = socket.create_server(("", int(sys.argv[1])), family=family, dualstack_ipv6=both)
    os.write(1, b"ready")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    while True:
        Thread(target=answer, args=(listener.accept()[0],)).start()
