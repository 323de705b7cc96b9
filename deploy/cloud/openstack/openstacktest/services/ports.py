"""A Neutron driver that binds every port, in place of a switch's agent. No packet moves."""

from neutron_lib.plugins.ml2 import api


class Hollow(api.MechanismDriver):
    connectivity = "l2"

    def initialize(self) -> None:
        pass

    def bind_port(self, context: api.PortContext) -> None:
        context.set_binding(context.segments_to_bind[0]["id"], "bridge", {"port_filter": True}, status="ACTIVE")
