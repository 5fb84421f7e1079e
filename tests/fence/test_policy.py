import re
from pathlib import Path

import pytest

from fence import claude, seatbelt
from fence.policy import Policy, admits

STATE = Path("/home/me/state")
ODD = Path('/home/me/a "b") (allow default')
POLICY = Policy(
    copy=STATE / "job/copy",
    temp=Path("/tmp/night/a"),
    cache=STATE / "job/cache",
    hidden=(STATE, STATE / "inner", ODD, ODD / "tools/key"),
    lent=(ODD / "tools", Path("/usr/bin")),
)


def test_the_inner_path_decides_and_a_path_that_changes_nothing_is_left_out():
    assert list(POLICY.layers(hide_sockets=False).items()) == [
        (ODD, "hidden"),
        (ODD / "tools", "read"),
        (ODD / "tools/key", "hidden"),
        (STATE, "hidden"),
        (POLICY.cache, "write"),
        (POLICY.copy, "write"),
        (POLICY.copy / ".git", "read"),
        (POLICY.temp, "write"),
    ]


@pytest.mark.parametrize(
    ("host", "port", "admitted"),
    [
        ("Example.com.", 443, True),
        ("a.b.example.org", 80, True),
        ("127.0.0.1", 5432, True),
        ("a.example.com", 443, False),
        ("example.org", 443, False),
        ("badexample.org", 443, False),
        ("example.com.evil.invalid", 443, False),
        ("127.0.0.1", 432, False),
    ],
)
def test_destinations(host, port, admitted):
    assert admits(["example.com", "*.example.org", "127.0.0.1:5432"], host, port) == admitted


def test_web_tools_come_only_with_hosts():
    online = Policy(**vars(POLICY) | {"hosts": ("example.com",)})
    assert "Web" not in str((claude.arguments(POLICY), claude.settings(POLICY, guard=["guard"])))
    assert "WebFetch" in " ".join(claude.arguments(online))
    assert "WebFetch(domain:example.com)" in claude.settings(online, guard=["guard"])["permissions"]["allow"]


def test_file_tools_get_no_lent_folder_that_holds_a_secret():
    assert "tools" not in str(claude.settings(POLICY, guard=["guard"])["permissions"]["allow"])


def test_the_seatbelt_profile_is_well_formed_and_keeps_paths_out_of_its_text():
    _, profile, *definitions, _ = seatbelt.arguments(POLICY)
    paths = dict(definition.removeprefix("-D").split("=", 1) for definition in definitions)
    assert "allow default" not in profile
    assert set(re.findall(r'\(param "(\w+)"\)', profile)) == set(paths)
    bare = re.sub(r'"[^"]*"|;.*', "", profile)
    assert bare.count("(") == bare.count(")")
    filled = re.sub(r'\(param "(\w+)"\)', lambda use: paths[use[1]], profile)
    in_order = [
        "(deny default)",
        f"(deny file-read* file-write* (subpath {STATE}))",
        f"(allow file-read* file-write* (subpath {POLICY.copy}))",
        f"(deny file-write* (subpath {POLICY.copy}/.git))",
    ]
    assert sorted(in_order, key=filled.index) == in_order


def test_the_seatbelt_profile_opens_the_network_for_setup_alone():
    setup = Policy(**vars(POLICY) | {"open_network": True})
    for opening in ('(remote ip "*:*")', "SecurityServer", "trustd"):
        assert opening in seatbelt.arguments(setup)[1]
        assert opening not in seatbelt.arguments(POLICY)[1]
