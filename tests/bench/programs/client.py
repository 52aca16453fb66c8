"""client.py PORT_FILE: keeps the memcached that wrote that file busy, on eight connections."""
import socket
import sys
import time
from pathlib import Path

ports = Path(sys.argv[1])
while not ports.exists():
    time.sleep(0.01)
port = int(ports.read_text().split()[2])
requests = b"".join(b"set key%d 0 0 64 noreply\r\n%64d\r\nget key%d\r\n" % (i, i, i * 7 % 900)
                    for i in range(500)) + b"mn\r\n"
connections = [socket.create_connection(("127.0.0.1", port)) for _ in range(8)]
while True:
    for connection in connections:
        connection.sendall(requests)
    for connection in connections:
        tail = b""
        while tail != b"MN\r\n":
            tail = (tail + (connection.recv(1 << 20) or sys.exit()))[-4:]
