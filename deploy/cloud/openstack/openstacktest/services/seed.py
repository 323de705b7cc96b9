"""What the cloud's operator has set up: the catalogue, and then the stock of images, flavours and addresses."""

import sys

from keystoneauth1 import identity, session

KEYSTONE = "http://127.0.0.1:5000/v3"
GLANCE = "http://127.0.0.1:9292"
NOVA = "http://127.0.0.1:8774/v2.1"
NEUTRON = "http://127.0.0.1:9696"
ENDPOINTS = {
    "image": GLANCE,
    "compute": NOVA,
    "network": NEUTRON,
    "placement": "http://127.0.0.1:8778",
    "volumev3": "http://127.0.0.1:8776/v3/%(project_id)s",
}
# Name, vCPUs, MiB of memory, GiB of disk. No host has room for the last.
FLAVOURS = [("small", 2, 2048, 20), ("large", 4, 8192, 40), ("diskless", 2, 4096, 0), ("gpu", 8, 32768, 80), ("vast", 5000, 1024, 20)]

admin = session.Session(
    auth=identity.Password(
        KEYSTONE, username="admin", password="lab", project_name="admin", user_domain_id="default", project_domain_id="default"
    )
)


def make(url: str, kind: str, /, **fields: object) -> str:
    return admin.post(f"{url}/{kind}s", json={kind: fields}).json()[kind]["id"]


def catalogue() -> None:
    for kind, url in ENDPOINTS.items():
        service = make(KEYSTONE, "service", type=kind, name=kind)
        for interface in ("public", "internal"):
            make(KEYSTONE, "endpoint", service_id=service, interface=interface, region_id="RegionOne", url=url)
    make(KEYSTONE, "user", name="tester", password="lab", domain_id="default")
    # Nova may detach volumes only in this role.
    role = make(KEYSTONE, "role", name="service")
    admin.put(f"{KEYSTONE}/projects/{admin.get_project_id()}/users/{admin.get_user_id()}/roles/{role}")


def stock() -> None:
    for name, distro, version in [("Debian 12", "debian", "12"), ("Debian 11", "debian", "11"), ("Ubuntu 24.04", "ubuntu", "24.04")]:
        fields = {"name": name, "os_distro": distro, "os_version": version, "visibility": "public"}
        image = admin.post(f"{GLANCE}/v2/images", json=fields | {"disk_format": "raw", "container_format": "bare"}).json()
        admin.put(GLANCE + image["file"], data=bytes(1024), headers={"Content-Type": "application/octet-stream"})
    for name, vcpus, ram, disk in FLAVOURS:
        make(NOVA, "flavor", id=f"id-{name}", name=name, vcpus=vcpus, ram=ram, disk=disk)
    admin.post(f"{NOVA}/flavors/id-gpu/os-extra_specs", json={"extra_specs": {"resources:VGPU": "2"}})
    public = make(f"{NEUTRON}/v2.0", "network", name="public", **{"router:external": True})
    make(f"{NEUTRON}/v2.0", "subnet", network_id=public, cidr="198.18.240.0/20", ip_version=4, enable_dhcp=False)


{"catalogue": catalogue, "stock": stock}[sys.argv[1]]()
