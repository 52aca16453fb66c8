"""debuginfod.py DIRECTORY [silent]: serves DIRECTORY/BUILD_ID on loopback, as a debuginfod server.

Writes its URL to url.txt and each request to requests.txt. A silent one never answers.
"""
import http.server
import pathlib
import sys
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open("requests.txt", "a") as log:
            print(self.path, file=log)
        if sys.argv[2:]:
            threading.Event().wait()
        file = pathlib.Path(sys.argv[1], self.path.split("/")[2])
        if not file.is_file():
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", file.stat().st_size)
        self.end_headers()
        self.wfile.write(file.read_bytes())


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
pathlib.Path("url.txt").write_text(f"http://127.0.0.1:{server.server_port}")
server.serve_forever()
