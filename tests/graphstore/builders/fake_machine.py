"""A small made-up machine with a little of everything, and with secrets that must never reach a graph."""

from pathlib import Path

SHARED = Path(__file__).parents[4] / "shared/data"
SECRETS = ("alice", "lab-pc", "hunter2", "10.1.2.3", "a0b1c2d3e4f5", "a0:b1", "Secret words", "bhaskar", "10-1-2-3")
UNITS = "usr/lib/systemd/system"


def package(name, architecture="amd64", status="install ok installed", **fields):
    extra = "".join(f"{field.replace('_', '-')}: {value}\n" for field, value in fields.items())
    return f"Package: {name}\nStatus: {status}\nArchitecture: {architecture}\nVersion: 1\n{extra}\n"


STATUS = "".join(
    [
        package("dpkg", Pre_Depends="libc6 (>= 2)", Section="admin", Maintainer="alice <alice@lab-pc>"),
        package("libc6", Multi_Arch="same", Source="glibc (2.36)", Depends="tzdata", Breaks="web (<< 0.5)"),
        package("libc6", "i386", Multi_Arch="same", Source="glibc", Depends="tzdata"),
        package("tzdata", "all", Multi_Arch="foreign"),
        package("game", "i386", Depends="libc6, python3:any, mawk"),
        package("python3", Multi_Arch="allowed", status="install ok triggers-pending"),
        package("mawk", Provides="awk"),
        package("insight", Depends="absent"),
        package("removed", status="deinstall ok config-files"),
        package("systemd"),
        package("linux-image-6.1"),
        package(
            "web",
            Depends="mawk | awk | absent, libc6, libc6 | mawk, removed",
            Description="a web server\n with a long story",
            Conffiles="\n /etc/default/web 0123\n /etc/old 4567 obsolete",
        ),
    ]
)
FILES = {
    "var/lib/dpkg/status": STATUS,
    "var/lib/dpkg/info/dpkg.list": "/usr/bin\n/usr/bin/dpkg\n/usr/share/doc/dpkg\n",
    "var/lib/dpkg/info/systemd.list": "/sbin/init\n/bin/systemctl\n/lib/systemd/system/multi-user.target\n"
    + "".join(f"/{UNITS}/{unit}\n" for unit in ("web.socket", "db.service", "sync@.service", "masked.service")),
    "var/lib/dpkg/info/python3.list": "/usr/bin/python3\n",
    "var/lib/dpkg/info/linux-image-6.1.list": "/boot/vmlinuz-6.1\n/lib/modules/6.1/kernel/snd-dummy.ko.xz\n"
    "/lib/modules/6.1/kernel/r8152.ko\n/usr/src/gpu-5.0/dkms.conf\n",
    "var/lib/dpkg/info/web:amd64.list": "/usr/bin/webd\n/lib/systemd/system/web.service\n"
    "/usr/share/applications/web.desktop\n",
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nalice:x:1000:1000::/home/alice:/bin/sh\n",
    "etc/hostname": "lab-pc\n",
    "etc/default/web": "PASSWORD=hunter2\n",
    f"{UNITS}/web.service": "[Unit]\nDescription=Secret words\n#Wants=masked.service\nAfter=db.service \\\n"
    "  sync@alice.service\n[Service]\nEnvironment=KEY=hunter2\nEnvironmentFile=-/etc/default/web\n"
    "ExecStart=-/bin/webd --listen 10.1.2.3 --password hunter2\n[Install]\nAlias=httpd.service\n",
    f"{UNITS}/web.socket": "[Socket]\nListenStream=10.1.2.3:80\n",
    f"{UNITS}/db.service": "[Unit]\nBefore=multi-user.target\nWants=masked.service\n[Service]\nExecStart=/bin/dpkg\n",
    f"{UNITS}/sync@.service": "[Service]\nExecStart=/usr/bin/python3 /home/alice/sync.py\n",
    f"{UNITS}/masked.service": "[Unit]\nAfter=db.service\n",
    f"{UNITS}/multi-user.target": "[Unit]\n",
    "etc/systemd/system/db.service.d/local.conf": "[Unit]\nRequires=web.socket\n[Service]\nExecStart=\n",
    "etc/systemd/system/backup.service": "[Unit]\nAfter=db.service\n",
    "etc/systemd/system/backup-alice.service": "[Unit]\nAfter=db.service\n",
    # A cluster's directory service knows this user, who is in no file of the machine and has no folder in /home.
    "etc/systemd/system/jupyter-bhaskar.service": "[Unit]\nAfter=db.service\n",
    "etc/systemd/system/tunnel-10-1-2-3.service": "[Unit]\nAfter=db.service\n",
    "etc/fstab": "UUID=1 /scratch ext4 rw 0 0\nUUID=2 /scratch/bhaskar ext4 rw 0 0\nUUID=3 /opt fuse.bhaskar rw 0 0\n",
    "etc/modules-load.d/local.conf": "bhaskar-probe\n",
    "sys/module/bhaskar_probe/initstate": "live",
    "sys/block/md_bhaskar/slaves/sda2": "",
    "sys/block/dm-0/slaves/md_bhaskar": "",
    "sys/class/net/eno1bhaskar/address": "",
    "boot/vmlinuz-6.3-bhaskar": "",
    f"{UNITS}/tunnel-10.1.2.3.service": "[Unit]\nAfter=db.service\n",
    "usr/share/applications/web.desktop": "[Desktop Entry]\nExec=env KEY=hunter2 webd %U\n",
    "usr/share/applications/alice.desktop": "[Desktop Entry]\nExec=webd\n",
    "proc/modules": "jbd2 100 1 ext4, Live 0x0\next4 200 1 bhaskar_probe, Live 0x0\n"
    "bhaskar_probe 1 0 - Live 0x0 (OE)\ngpu 1 0 - Live 0x0 (POE)\n",
    "proc/mounts": "/dev/mapper/lab-pc-root / ext4 rw 0 0\n/dev/sda1 /boot/efi vfat rw 0 0\n"
    "/dev/sdb1 /media/alice/stick vfat rw 0 0\n/dev/sdc1 /data/alice ext4 rw 0 0\n10.1.2.3:/x /srv nfs rw 0 0\n",
    "etc/modules": "# at boot\nsnd-dummy\n",
    "sys/module/printk/parameters/time": "Y",
    "sys/module/ext4/initstate": "live",
    "sys/block/sda/sda1/partition": "1",
    "sys/block/sda/sda2/partition": "2",
    "sys/block/dm-0/slaves/sda2": "",
    "sys/block/loop0/size": "0",
    "sys/class/net/lo/address": "00:00:00:00:00:00",
    "sys/class/net/enxa0b1c2d3e4f5/device/address": "a0:b1:c2:d3:e4:f5",
    "sys/class/net/veth12ab/address": "a0:b1:c2:d3:e4:f6",
    "sys/firmware/efi/runtime": "",
    "boot/grub/grub.cfg": "password hunter2",
    "boot/vmlinuz-6.1": "",
    "boot/vmlinuz-6.2-alice": "",
    "boot/initrd.img-6.1": "",
}
LINKS = {
    "lib": "/usr/lib",
    "dev/mapper/lab-pc-root": "../dm-0",
    "etc/systemd/system/masked.service": "/dev/null",
    "etc/systemd/system/httpd.service": f"/{UNITS}/web.service",
    "etc/systemd/system/bhaskar-site.service": f"/{UNITS}/web.service",
    "sys/class/net/lo/device/driver/module": "../../module/bhaskar_probe",
    "etc/systemd/system/default.target": f"/{UNITS}/multi-user.target",
    "etc/systemd/system/multi-user.target.wants/web.service": f"/{UNITS}/web.service",
    "etc/systemd/system/multi-user.target.wants/sync@alice.service": f"/{UNITS}/sync@.service",
    "sys/class/net/enxa0b1c2d3e4f5/device/driver/module": "../../module/r8152",
}


def write_machine(root):
    for name in FILES | LINKS:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in FILES.items():
        (root / name).write_text(text)
    for name, target in LINKS.items():
        (root / name).symlink_to(target)
    return root


def facts(graph):
    return {(edge.head.name, edge.relation.name, edge.tail.name): edge.claim for edge in graph.each_edge()}
