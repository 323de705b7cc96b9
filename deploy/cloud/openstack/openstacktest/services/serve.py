"""serve.py NAME: all parts of one service in one process, with no periodic tasks.

The other services reach it at its usual port, and the tests at /run/NAME.sock.
"""

import gc

import eventlet

# Importing makes a great many objects and no garbage.
gc.disable()
eventlet.monkey_patch()

import functools
import logging
import socket
import sys
from collections.abc import Callable, Iterable

import eventlet.wsgi
import sqlalchemy

App = Callable[..., Iterable[bytes]]


def keystone() -> App:
    from keystone.server import wsgi

    return wsgi.initialize_public_application()


def placement() -> App:
    from placement import wsgi

    return wsgi.init_application()


def glance() -> App:
    from glance.common import wsgi_app

    return wsgi_app.init_app()


def neutron() -> App:
    from sqlalchemy.orm import RelationshipProperty, strategies

    # The same rows are loaded, but without building a new query for every relation of every read.
    RelationshipProperty.strategy_for(lazy="subquery")(strategies.SelectInLoader)
    from neutron import server
    from neutron.common import config

    server._init_configuration()
    return config.load_paste_app("neutron")


def cinder() -> App:
    from cinder import objects

    objects.register_all()
    from cinder import service
    from cinder.wsgi import wsgi

    app = wsgi.initialize_application()
    idle = {"report_interval": 10**6, "periodic_interval": 10**6}
    service.Service.create(binary="cinder-volume", host="localhost@hollow", service_name="hollow", **idle).start()
    service.Service.create(binary="cinder-scheduler", **idle).start()
    return app


def nova() -> App:
    from nova import config, objects, service
    from nova.api import wsgi

    objects.register_all()
    config.parse_args(sys.argv)
    for topic in ("conductor", "scheduler", "compute"):
        service.Service.create(binary=f"nova-{topic}", topic=topic, periodic_enable=False).start()
    return wsgi.Loader().load_app("osapi_compute")


def main() -> None:
    name = sys.argv.pop()
    load, port = {
        "keystone": (keystone, 5000),
        "placement": (placement, 8778),
        "glance": (glance, 9292),
        "neutron": (neutron, 9696),
        "cinder": (cinder, 8776),
        "nova": (nova, 8774),
    }[name]
    # Those who start sooner wait in the queue.
    inner = eventlet.listen(("127.0.0.1", port))
    logging.basicConfig()
    logging.disable(logging.WARNING)
    # The default cache is too small for Neutron's statements.
    sqlalchemy.create_engine = functools.partial(sqlalchemy.create_engine, query_cache_size=10_000)
    app = load()
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    eventlet.spawn(eventlet.wsgi.server, inner, app, log_output=False)
    eventlet.wsgi.server(eventlet.listen(f"/run/{name}.sock", family=socket.AF_UNIX), app, log_output=False)


main()
