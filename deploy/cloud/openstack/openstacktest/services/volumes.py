"""A Cinder driver whose volumes hold nothing, as Nova's fake hypervisor runs nothing."""

from cinder.tests.fake_driver import FakeLoggingVolumeDriver


class Hollow(FakeLoggingVolumeDriver):
    def clone_image(self, *_: object) -> tuple[None, bool]:
        return None, True

    def _update_volume_stats(self) -> None:
        self._stats = {
            "volume_backend_name": "hollow",
            "vendor_name": "none",
            "driver_version": "1",
            "storage_protocol": "iSCSI",
            "total_capacity_gb": "infinite",
            "free_capacity_gb": "infinite",
            "reserved_percentage": 0,
        }
