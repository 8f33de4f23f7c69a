"""This module maps storage and network interfaces, under the kernel's own names.

Labels, volume groups, UUIDs and remote shares are never read: a volume group is often named for its host.
"""

import re

from graphstore.builders.cluster import Cluster
from graphstore.builders.machine import boot
from graphstore.builders.machine.survey import Survey
from graphstore.graph import Relation

# The kernel makes these names up. It lets an administrator name others, such as a RAID array. Loop devices come and go.
KERNEL_DISK = re.compile(
    r"(sd|vd|xvd|hd|dasd)[a-z]{1,2}\d*|(nvme\d+n|mmcblk|md|dm-|sr|fd|zram|zd|pmem|bcache|drbd|rbd)\d+(p\d+)?"
)
# Any deeper mount point may be a person's, or come and go with a login, a container or a USB stick.
DISK_MOUNTS = """/boot /boot/efi /data /efi /home /opt /scratch /srv /usr /usr/local /var /var/cache /var/lib /var/log
/var/tmp"""
SYSTEM_MOUNTS = {"/", "/dev", "/proc", "/run", "/sys", "/tmp"}
LOCAL_DISK = ("/dev/", "UUID=", "LABEL=", "PARTUUID=", "PARTLABEL=")
# Not enx… or wlx…, which spell out the MAC address, and not the veth… of each container.
KERNEL_INTERFACE = re.compile(
    r"lo|(eth|wlan|bond|br|virbr|docker|ib)\d{1,3}|(en|wl|ww|ib)[opsP]\d+((np|[psfdvuicn])\d+)*"
)

DEVICE, MOUNT, INTERFACE = ("block device",), ("mount",), ("interface",)
PARTITION_OF = Relation("is a partition of", "has the partition", DEVICE, DEVICE, hierarchy=True)
STACKED_ON = Relation("is stacked on", "underlies", DEVICE, DEVICE, hierarchy=True)
STORED_ON = Relation("is stored on", "stores", MOUNT, DEVICE)
MOUNTED_UNDER = Relation("is mounted under", "has the submount", MOUNT, MOUNT, hierarchy=True)
FORMATTED = Relation("has the file system", "is the file system of", MOUNT, ("file system",))
MEMBER_OF = Relation("is a port of", "has the port", INTERFACE, INTERFACE, hierarchy=True)
DEVICE_OF = Relation("is a device of", "has the device", DEVICE + INTERFACE, ("kernel",))
DRIVEN_BY = Relation("is driven by", "drives", DEVICE + INTERFACE, ("kernel module",))


def add_storage(survey: Survey) -> None:
    cluster = survey.cluster("system", "storage", "storage", "/sys/block, /proc/mounts and /etc/fstab.")
    devices: dict[str, str] = {}  # by the path that a mount table gives

    def device(name: str) -> str:
        return devices.setdefault(f"/dev/{name}", cluster.node("block device", f"/dev/{name}"))

    for disk in survey.listing("sys/block"):
        if not KERNEL_DISK.fullmatch(disk):
            continue
        folder = f"sys/block/{disk}"
        _attach(survey, cluster, device(disk), folder)
        for part in survey.listing(folder):
            if part.startswith(disk) and KERNEL_DISK.fullmatch(part):
                cluster.edge(device(part), PARTITION_OF, device(disk))
        for lower in filter(KERNEL_DISK.fullmatch, survey.listing(f"{folder}/slaves")):
            cluster.edge(device(disk), STACKED_ON, device(lower))

    table = {
        row[1]: (row[0], row[2].partition(".")[0])  # A program chooses what follows "fuse.".
        for row in survey.rows("etc/fstab") + survey.rows("proc/mounts")
        if len(row) > 2 and _is_standard(*row[:2])
    }
    mounts = {point: cluster.node("mount", f"mount:{point}", key=f"mount:{point}") for point in table}
    for point, (origin, system) in table.items():
        cluster.edge(mounts[point], FORMATTED, cluster.node("file system", f"fs:{system}"))
        if stored := devices.get(origin) or devices.get(f"/dev/{survey.link_name(origin)}"):
            cluster.edge(mounts[point], STORED_ON, stored)
        if above := [other for other in table if other != point and point.startswith(other.rstrip("/") + "/")]:
            cluster.edge(mounts[point], MOUNTED_UNDER, mounts[max(above, key=len)])


def _is_standard(origin: str, point: str) -> bool:
    on_disk = origin.startswith(LOCAL_DISK) and not origin.startswith("/dev/loop")
    return point in SYSTEM_MOUNTS or (on_disk and point in DISK_MOUNTS.split())


def add_network(survey: Survey) -> None:
    cluster = survey.cluster("system", "network", "network", "The interfaces in /sys/class/net.")
    keys: dict[str, str] = {}
    unnamed = 0
    for name in survey.listing("sys/class/net"):
        if KERNEL_INTERFACE.fullmatch(name):
            keys[name] = cluster.node("interface", f"net:{name}")
        elif "device" in survey.listing(f"sys/class/net/{name}"):
            unnamed += 1
            keys[name] = cluster.node("interface", f"net:adapter{unnamed}")
    for name, key in keys.items():
        _attach(survey, cluster, key, f"sys/class/net/{name}")
        if master := keys.get(survey.link_name(f"sys/class/net/{name}/master")):
            cluster.edge(key, MEMBER_OF, master)


def _attach(survey: Survey, cluster: Cluster, key: str, folder: str) -> None:
    cluster.edge(key, DEVICE_OF, boot.kernel(survey))
    if (driver := survey.link_name(f"{folder}/device/driver/module")) in boot.known_modules(survey):
        cluster.edge(key, DRIVEN_BY, boot.module(survey, driver))
