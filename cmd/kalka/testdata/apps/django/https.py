"""Serves the project over HTTPS, where Django also checks Origin and Referer."""
import ssl

from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from project.wsgi import application


def over_https(environ, start_response):
    environ["wsgi.url_scheme"] = "https"
    return application(environ, start_response)


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("cert.pem", "key.pem")
server = ThreadedWSGIServer(("127.0.0.1", 8443), WSGIRequestHandler)
server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.set_app(over_https)
print("READY", flush=True)
server.serve_forever()
