"""The explorer's API: sessions, what it shows, and what it must never do."""

import json
import re
import urllib.parse

import pytest
from harness import REPOSITORY, gate, wait_until

CONFIG = """
inline_wait = "5s"
[accounts.viewer]
tools = ["status", "new_sandbox"]
"""
READS = ["", "/facts", "/steps", "/code?step=1", "/figure?step=1", "/outputs", "/file?path=a.txt"]
ACTIONS = ["/interrupt", "/hibernate", "/end", "/restore"]


class Browser:
    """Signs in, and then asks as the page does."""

    def __init__(self, site, token):
        self.site = site
        reply = site.request("POST", "/api/session", token=token)
        assert reply.status == 200, reply
        self.greeting, self.set_cookie = reply.json(), reply.headers["Set-Cookie"]
        self.key, self.cookie = self.greeting["key"], self.set_cookie.partition(";")[0]

    def request(self, method, path, **headers):
        target = f"/api/{path}{'&' if '?' in path else '?'}key={self.key}"
        return self.site.request(method, target, headers={"Cookie": self.cookie} | headers)

    def get(self, path):
        reply = self.request("GET", path)
        assert reply.status == 200, reply
        return reply.json()

    def output(self, box, path, endpoint="file", **headers):
        query = urllib.parse.urlencode({"path": path})
        return self.request("GET", f"sandboxes/{box.id}/{endpoint}?{query}", **headers)


@pytest.fixture(scope="module")
def browser(site):
    return Browser(site, site.first_token)


@pytest.fixture(scope="module")
def analysis(site, server):
    box = server.client().sandbox(name="analysis")
    box.wait_for_step(box.bash("echo 0123456789 > /outputs/a.txt").meta["step"])
    return box


def run(box, code):
    assert box.wait_for_step(box.python(code).meta["step"]).status == "ok"


def test_the_page_is_served_from_the_program_under_a_strict_policy(site):
    page = site.request("GET", "/")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    for name in re.findall(r'"(page/[^"]+)"', page.body.decode()):
        assert site.request("GET", f"/{name}").body == (REPOSITORY / "src/web" / name).read_bytes()
    assert site.request("GET", "/", headers={"If-None-Match": page.headers["ETag"]}).status == 304
    assert site.request("GET", "/page/CMakeLists.txt").status == 404


def test_a_session_needs_both_of_its_halves(site, browser):
    assert "; HttpOnly; SameSite=Strict" in browser.set_cookie
    assert browser.get("session")["account"] == browser.greeting["account"]
    cookie = {"Cookie": browser.cookie}
    assert site.request("GET", "/api/sandboxes", headers=cookie).status == 401
    assert site.request("GET", f"/api/sandboxes?key={browser.key}").status == 401
    assert browser.request("POST", "session").status == 401
    assert site.request("POST", "/api/session", token="wrong").status == 401


def test_a_session_ends_with_signing_out_and_with_its_token(site, server):
    token = site.token("leaver")
    first, second = Browser(site, token), Browser(site, token)
    assert first.request("DELETE", "session").status == 204
    assert first.request("GET", "sandboxes").status == 401
    assert second.request("GET", "sandboxes").status == 200
    server.cli("token", "revoke", token)
    assert second.request("GET", "sandboxes").status == 401


def test_an_account_keeps_only_its_latest_sessions(site, browser):
    token = site.token("many")
    sessions = [Browser(site, token) for _ in range(33)]
    statuses = [each.request("GET", "session").status for each in (*sessions[:2], browser)]
    assert statuses == [401, 200, 200]


def test_another_site_cannot_act(browser, analysis):
    path = f"sandboxes/{analysis.id}/end"
    assert browser.request("POST", path, Origin="http://127.0.0.1:1").status == 403
    assert browser.request("GET", path).status == 405
    assert "expires_at" in browser.get(f"sandboxes/{analysis.id}")


def test_others_get_nothing(site, analysis):
    stranger = Browser(site, site.token("stranger"))
    assert stranger.get("sandboxes") == {"live": [], "closed": [], "more": False}
    for method, path in [("GET", each) for each in READS] + [("POST", each) for each in ACTIONS]:
        theirs = stranger.request(method, f"sandboxes/{analysis.id}{path}")
        unknown = stranger.request(method, f"sandboxes/sb-unknown{path}")
        assert (theirs.status, theirs.body) == (404, unknown.body)
        assert site.request(method, f"/api/sandboxes/{analysis.id}{path}").status == 401


def test_an_account_is_held_to_its_tools_and_audited(site, server):
    token = site.token("viewer")
    viewer, box = Browser(site, token), site.client(token).sandbox()
    assert viewer.greeting["actions"] == ["restore"]
    assert viewer.get(f"sandboxes/{box.id}/steps") == {"steps": []}
    assert viewer.output(box, "", "outputs").status == viewer.output(box, "a").status == 403
    statuses = [viewer.request("POST", f"sandboxes/{box.id}{each}").status for each in ACTIONS]
    assert statuses == [403, 403, 403, 200]
    entries = server.json("audit", "--sandbox", box.id)[-4:]
    assert [(each["account"], each["action"], each["outcome"]) for each in entries] == [
        ("viewer", "interrupt", "denied"),
        ("viewer", "hibernate", "denied"),
        ("viewer", "end_sandbox", "denied"),
        ("viewer", "restore", "ok"),
    ]


def test_steps_are_shown_as_they_run(browser, box):
    long_code = "x = 1\n" * 5000
    run(box, long_code)
    box.start("bash", command=f"echo so far; {gate('go')}")
    box.wait_at_gate("go")
    box.start("run_script", code="x")

    def steps(query=""):
        return browser.get(f"sandboxes/{box.id}/steps{query}")["steps"]

    wait_until(lambda: [step["output"] for step in steps()] == ["", "so far\n", ""])
    assert [step["status"] for step in steps()] == ["ok", "running", "running"]
    assert [step["step"] for step in steps("?before=3&limit=1")] == [2]
    assert (len(steps()[0]["code"]), steps()[0]["code_cut"]) == (20_000, True)
    assert browser.request("GET", f"sandboxes/{box.id}/code?step=1").body.decode() == long_code
    assert b"step is running" in browser.request("POST", f"sandboxes/{box.id}/hibernate").body
    assert browser.request("POST", f"sandboxes/{box.id}/interrupt").status == 200
    wait_until(lambda: [step["status"] for step in steps()[1:]] == ["interrupted"] * 2)


@pytest.mark.parametrize("query", ["limit=101", "limit=-1", "before=x", "before=" + "9" * 30])
def test_a_bad_number_is_refused(browser, analysis, query):
    reply = browser.request("GET", f"sandboxes/{analysis.id}/steps?{query}")
    assert (reply.status, "must be a whole number" in reply.json()["error"]) == (400, True)


def test_looking_neither_wakes_a_sandbox_nor_counts_as_use(browser, server, box):
    def state_after_looking():
        for path in READS:
            browser.request("GET", f"sandboxes/{box.id}{path}")
        return browser.get(f"sandboxes/{box.id}")["state"]

    # After a wake there is no standby, so it is the kernel that is asked for its variables.
    run(box, "x = 1")
    assert browser.request("POST", f"sandboxes/{box.id}/hibernate").status == 200
    before = server.json("show", box.id)
    assert state_after_looking() == "hibernated"
    assert server.json("show", box.id)["expires_at"] == before["expires_at"]
    box.bash("true")
    server.configure(f'hibernate_after = "1s"\n{CONFIG}')
    try:
        wait_until(lambda: state_after_looking() == "hibernated")
    finally:
        server.configure(CONFIG)


def test_outputs_outlive_their_sandbox(browser, server, client):
    server.configure(f'grace = "1ms"\n{CONFIG}')
    box = client.sandbox(name="gone")
    server.configure(CONFIG)
    box.wait_for_step(box.bash("echo kept > /outputs/result.txt").meta["step"])
    assert browser.request("POST", f"sandboxes/{box.id}/end").status == 200
    wait_until(lambda: "restorable_until" not in browser.get(f"sandboxes/{box.id}"))
    assert browser.get("sandboxes")["closed"][0]["name"] == "gone"
    assert browser.output(box, "result.txt").body == b"kept\n"
    assert str(server.state) not in json.dumps(browser.get(f"sandboxes/{box.id}/facts"))


def test_earlier_analyses_come_a_page_at_a_time(site):
    token = site.token("busy")
    owner, client = Browser(site, token), site.client(token)
    for _ in range(51):
        assert owner.request("POST", f"sandboxes/{client.sandbox().id}/end").status == 200
    listings = [owner.get(f"sandboxes?pages={pages}") for pages in (1, 2)]
    assert [(len(each["closed"]), each["more"]) for each in listings] == [(50, True), (51, False)]


def test_a_download_honours_range(browser, analysis):
    reply = browser.output(analysis, "a.txt", Range="bytes=2-4")
    assert (reply.status, reply.body) == (206, b"234")


def test_a_file_is_never_served_as_a_page_or_a_script(browser, analysis):
    names = ["x.html", "x.js", "x.css", "x.svg", 'a"\r\nSet-Cookie: b.txt']
    run(analysis, f"for name in {names}: open('/outputs/' + name, 'w').close()")
    for name in names:
        headers = browser.output(analysis, name).headers
        kind = "image/svg+xml" if name == "x.svg" else "application/octet-stream"
        assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == (kind, "nosniff")
        assert headers["Content-Disposition"].startswith("attachment;")
        assert headers["Content-Disposition"].endswith(urllib.parse.quote(name))
        assert "sandbox" in headers["Content-Security-Policy"]


def test_links_and_special_files_are_listed_and_never_opened(browser, server, analysis):
    secret = server.folder / "secret.txt"
    secret.write_text("secret")
    made = analysis.bash(
        f"mkdir /outputs/traps; cd /outputs/traps; ln -s {secret} file; ln -s {server.folder} up;"
        "ln -s ../a.txt near; mkfifo pipe; cd /workspace"
    )
    analysis.wait_for_step(made.meta["step"])
    entries = browser.output(analysis, "traps", "outputs").json()["entries"]
    assert [entry["kind"] for entry in entries] == ["other"] * 4
    escapes = ["traps/file", "traps/up/secret.txt", "traps/near", "../../../secret.txt", secret]
    for path in escapes:
        assert browser.output(analysis, path).status == 404
        assert browser.output(analysis, path, "outputs").status == 404
    for path in ["traps/pipe", "traps", "a.txt\0"]:
        assert browser.output(analysis, path).status == 400


def test_a_large_folder_is_paged_and_bounded(browser, analysis):
    run(
        analysis,
        "import os; os.mkdir('/outputs/many'); os.chdir('/outputs/many'); open('0', 'w').close()\n"
        "for number in range(1, 20_000): os.link('0', str(number))",
    )
    listing = browser.get(f"sandboxes/{analysis.id}/outputs?path=many&page=1")
    assert [entry["name"] for entry in listing["entries"]] == [str(n) for n in range(100, 200)]
    assert (listing["total"], listing["cut"]) == (20_000, False)
    run(analysis, "os.link('0', 'one more')")
    listing = browser.get(f"sandboxes/{analysis.id}/outputs?path=many&page=999")
    assert (listing["offset"], listing["total"], listing["cut"]) == (19_900, 20_000, True)
