"""Runs a little program on many inputs, inside a sandbox. A fork for each is quick.

The program is Python whose last expression is printed. It gets the input as `x` and as `data`.
"""

import ast
import importlib
import os
import pickle
import resource
import shutil
import socket
import sys
import traceback
from pathlib import Path

MODULES = (
    "ast base64 html io json logging os pickle re shlex sqlite3 subprocess sys tarfile unicodedata"
    " urllib.parse urllib.request zipfile"
)
STREAMS = (Path("/tmp/stdout"), Path("/tmp/stderr"))


def run_child(program, names, data):
    status = 0
    try:
        for number, path in enumerate(STREAMS, 1):
            os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
        resource.setrlimit(resource.RLIMIT_CPU, (1, 1) if names["TIMED"] else (20, 20))
        names |= {"data": data, "x": data.decode(errors="replace")}
        *statements, last = ast.parse(program).body
        exec(compile(ast.Module(statements, []), "program", "exec"), names)
        print(eval(compile(ast.Expression(last.value), "program", "eval"), names))
    except BaseException:
        traceback.print_exc(limit=0)
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def serve(port, log):
    listener = socket.create_server(("", port))  # the sandbox has only its loopback
    if os.fork():
        return
    os.close(1)
    os.close(2)
    while True:
        with listener.accept()[0] as client:
            log.write_bytes(client.recv(65536)[:20])
            client.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\n{}")


def observe(program, names, data, files, log):
    folder, root = Path(names["RUN_FOLDER"]), names["ROOT"]
    shutil.rmtree(folder, ignore_errors=True)
    log.write_bytes(b"")
    for path, content in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content)
    if not (child := os.fork()):
        run_child(program, names, data)
    _, status, usage = os.wait4(child, 0)
    after = {str(path): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    changed = [path for path in {*files, *after} if files.get(path) != after.get(path)]
    return (
        os.waitstatus_to_exitcode(status),
        *(path.read_bytes().decode(errors="replace") for path in STREAMS),
        usage.ru_utime + usage.ru_stime,
        False,
        tuple(path for path in changed if not path.startswith(f"{root}/")),
        tuple(log.read_text("latin-1").splitlines()),
    )


def main():
    setup, programs, names, port, inputs = pickle.loads(Path("job").read_bytes())
    for module in MODULES.split():
        importlib.import_module(module)
        names[module.partition(".")[0]] = sys.modules[module.partition(".")[0]]
    exec(setup, names)
    serve(port, log := Path("/tmp/requests"))
    results = []
    for program in programs:
        results.append(runs := [])
        for data, files in inputs:
            runs.append(observe(program, names, data, files, log))
            if runs[-1][0] < 0:  # it used up its time, and so would many more
                break
    Path("results").write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main()
