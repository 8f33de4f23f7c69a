import json
import tarfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from graphstore.builders import build_canonical, machine
from graphstore.builders.machine import dpkg
from graphstore.builders.machine.survey import Survey
from graphstore.builders.validations import validate
from graphstore.graph import GraphBuilder
from tests.graphstore.builders.fake_machine import SECRETS, SHARED, facts


def tails(graph, head, relation):
    return {fact[2] for fact in facts(graph) if fact[:2] == (head, relation)}


@pytest.fixture
def as_live(monkeypatch):
    """Treats a root as the running machine, with these (name, parent, terminal) processes."""

    def build(root, *processes):
        class Live(Survey):
            def __init__(self, *arguments):
                super().__init__(*arguments)
                self.live = True

        table = [
            SimpleNamespace(pid=pid, info={"name": name, "ppid": parent, "terminal": terminal})
            for pid, (name, parent, terminal) in enumerate(processes, 100)
        ]
        monkeypatch.setattr(machine, "Survey", Live)
        monkeypatch.setattr(psutil, "process_iter", lambda _: table)
        return build_canonical(root)

    return build


@pytest.mark.parametrize(
    ("head", "relation", "expected"),
    [
        ("web", "depends on", {"mawk", "awk", "libc6"}),
        ("dpkg", "pre-depends on", {"libc6"}),
        ("mawk", "provides", {"awk"}),
        ("game:i386", "depends on", {"libc6:i386", "python3"}),
        ("libc6:i386", "depends on", {"tzdata"}),
        ("libc6", "is built from", {"src:glibc"}),
        ("dpkg", "ships binary", {"/usr/bin/dpkg"}),
        ("web", "has config file", {"/etc/default/web"}),
        ("web", "ships unit", {"web.service"}),
        ("web.service", "starts after", {"db.service", "sync@.service"}),
        ("multi-user.target", "starts after", {"db.service"}),
        ("multi-user.target", "wants", {"web.service", "sync@.service"}),
        ("web.socket", "activates", {"web.service"}),
        ("web.service", "runs", {"/usr/bin/webd"}),
        ("web.service", "reads settings from", {"/etc/default/web"}),
        ("db.service", "requires", {"web.socket"}),
        ("db.service", "runs", set()),
        ("db.service", "wants", set()),
        ("module:gpu", "is loaded into", {"Linux kernel"}),
        ("mount:/scratch", "has the file system", {"fs:ext4"}),
        ("module:ext4", "uses module", {"module:jbd2"}),
        ("module:ext4", "is built into", set()),
        ("module:printk", "is built into", {"Linux kernel"}),
        ("module:snd_dummy", "is loaded at boot into", {"Linux kernel"}),
        ("mount:/", "is stored on", {"/dev/dm-0"}),
        ("/dev/dm-0", "is stacked on", {"/dev/sda2"}),
        ("/dev/sda2", "is a partition of", {"/dev/sda"}),
        ("mount:/boot/efi", "is mounted under", {"mount:/"}),
        ("net:adapter1", "is driven by", {"module:r8152"}),
        ("app:web", "launches", {"/usr/bin/webd"}),
        ("package management", "is implemented by", {"dpkg"}),
        ("service management", "is implemented by", {"systemd", "/bin/systemctl", "multi-user.target"}),
    ],
)
def test_the_graph_says_what_the_machine_does(canonical, head, relation, expected):
    assert head in {node.name for node in canonical.nodes}
    assert tails(canonical, head, relation) == expected


def test_an_edge_keeps_the_clause_that_qualifies_it(canonical):
    declared = {fact: claim.attributes.get("declared") for fact, claim in facts(canonical).items()}
    assert declared["web", "depends on", "awk"] == "mawk | awk | absent"
    assert declared["libc6", "breaks", "web"] == "web (<< 0.5)"
    assert declared["web", "depends on", "libc6"] is None
    assert len(declared) == len(canonical.edges)


def test_the_boot_chain_runs_from_firmware_to_the_default_target(canonical):
    chain = ["UEFI firmware"]
    while following := tails(canonical, chain[-1], "hands over to"):
        chain += following
    assert chain[1:] == [
        "GRUB boot loader",
        "/boot/vmlinuz-6.1",
        "/boot/initrd.img-6.1",
        "/sbin/init",
        "multi-user.target",
    ]


@pytest.mark.parametrize("secret", SECRETS)
def test_nothing_private_is_stored(canonical, secret):
    assert secret not in json.dumps(canonical.to_json())


def test_only_packaged_units_and_their_declared_aliases_are_kept(canonical):
    units = {node.name: node.aliases for node in canonical.nodes if node.kind == "unit"}
    assert units == {
        "db.service": (),
        "multi-user.target": ("default.target",),
        "sync@.service": (),
        "web.service": ("httpd.service",),
        "web.socket": (),
    }


def test_a_package_keeps_its_name_when_a_concept_has_it_too(canonical):
    names = [node.name for node in canonical.nodes]
    assert len(set(names)) == len(names)
    assert canonical.nodes[canonical.index["concept:insight"]].name == "insight (concept)"


def test_passing_things_do_not_change_the_hash(root, as_live):
    before = as_live(root, ("webd", 1, None)).graph
    assert tails(before, "process:webd", "is started by") == {"web.service"}
    with (root / "proc/mounts").open("a") as mounts:
        mounts.write("tmpfs /run/user/1000 tmpfs rw 0 0\n/dev/loop3 /snap/core/7 squashfs ro 0 0\n")
    (root / "sys/class/net/veth99").mkdir()
    passing = [("python3", 1, None), ("dpkg", 1, None), ("init", 50, None), ("init", 1, "/dev/pts/0")]
    assert as_live(root, *passing, ("webd", 1, None), ("webd", 1, None)).graph.hash == before.hash
    assert as_live(root).graph.hash != before.hash


def test_links_never_lead_out_of_the_root(root, tmp_path):
    (tmp_path / "outside").write_text("outside")
    (root / "absolute").symlink_to(tmp_path / "outside")
    (root / "relative").symlink_to("../outside")
    (root / "loop").symlink_to("loop")
    survey = Survey(GraphBuilder(), root)
    assert survey.lines("absolute") == survey.lines("relative") == survey.lines("loop") == []
    assert survey.lines("lib/systemd/system/multi-user.target") == ["[Unit]"]


def test_without_dpkg_the_python_packages_stand_in(tmp_path, monkeypatch, as_live):
    texts = {"My_App": "Requires-Dist: base>=1\nRequires-Dist: plots; extra == 'x'\n", "base": "", "plots": ""}
    for name, text in (texts | {"alices_thesis": "Requires-Dist: base\n"}).items():
        (folder := tmp_path / f"{name}-1.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nClassifier: Topic :: Utilities\n{text}")
    (folder / "direct_url.json").write_text('{"url": "file:///work"}')
    installed = list(metadata.distributions(path=[str(tmp_path)]))
    monkeypatch.setattr(metadata, "distributions", lambda: installed)
    graph, notes = as_live(tmp_path)
    assert "no dpkg" in notes[0]
    assert "alice" not in json.dumps(graph.to_json())
    assert (tails(graph, "my-app", "depends on"), tails(graph, "my-app", "can use")) == ({"base"}, {"plots"})
    assert all(result.passed for result in validate(graph))


@pytest.mark.parametrize(("status", "cause"), [(None, "no readable"), (b"\x00\xff junk", "no installed package")])
def test_a_root_without_packages_is_refused_and_nothing_is_made(kg, tmp_path, status, cause):
    if status:
        (tmp_path / dpkg.STATUS).parent.mkdir(parents=True)
        (tmp_path / dpkg.STATUS).write_bytes(status)
    ran = kg("graph", "build", "--root", tmp_path)
    assert (ran.code, cause in ran.err) == (2, True)
    assert not Path("experiments.sqlite").exists()


def test_ubuntu_is_mapped_and_what_it_lacks_is_reported(kg, tmp_path):
    if not (archive := SHARED / "ubuntu-20.04/root.tar.gz").exists():
        pytest.skip("../shared/data is absent")
    with tarfile.open(archive) as files:
        files.extractall(tmp_path / "ubuntu", filter="data")
    graph = build_canonical(tmp_path / "ubuntu").graph
    assert sum(node.kind == "package" for node in graph.nodes) == 221
    assert "libapt-pkg6.0" in tails(graph, "apt", "depends on")
    ran = kg("graph", "build", "--root", tmp_path / "ubuntu", "--json")
    built = json.loads(ran.out)
    assert (ran.code, built["hash"]) == (0, graph.hash)
    assert "systemd units; running daemons; kernel modules" in built["notes"][0]
