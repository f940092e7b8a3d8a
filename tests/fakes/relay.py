"""Passes TCP connections on, as socat or a tunnel does.

usage: relay.py PORT TARGET_HOST TARGET_PORT [PID]      calls the target from PID's network

A PORT that starts with a slash is a Unix socket.
"""

import contextlib
import ctypes
import socket
import sys
import threading

CLONE_NEWNET = 0x40000000


def copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def connect(host, port):
    if port[0] != "/":
        return socket.create_connection((host, port))
    server = socket.socket(socket.AF_UNIX)
    server.connect(port)
    return server


def serve(client, target, pid):
    if pid:  # only this thread moves
        with open(f"/proc/{pid}/ns/net") as network:
            assert ctypes.CDLL(None).setns(network.fileno(), CLONE_NEWNET) == 0
    with client, contextlib.suppress(OSError), connect(*target) as server:
        back = threading.Thread(target=copy, args=(server, client))
        back.start()
        copy(client, server)
        back.join()


def main(port, host, target_port, pid=None, *_):
    if port[0] == "/":
        listener = socket.create_server(port, family=socket.AF_UNIX)
    else:
        listener = socket.create_server(("127.0.0.1", int(port)))
    print("ready", flush=True)
    while True:
        target = (host, target_port)
        threading.Thread(target=serve, args=(listener.accept()[0], target, pid)).start()


main(*sys.argv[1:])
