import json
from http.client import HTTPConnection

from ops.rehearsal.model import Turn, closing
from pm.closing import read_closing, says_blocked
from tests.models import ScriptedModel


def ask(model, prompt, key="a-key"):
    connection = HTTPConnection(*model.server_address)
    body = {"model": "claude-sonnet-5-5", "messages": [{"role": "user", "content": prompt}]}
    connection.request("POST", "/v1/messages", json.dumps(body), {"x-api-key": key})
    return json.load(connection.getresponse())["content"][0]["text"]


def test_turns_are_used_up_in_order_by_the_conversations_that_they_match():
    with ScriptedModel() as model:
        model.script("lamp", Turn("one"), Turn("theirs", login="their-key"), Turn("two"))
        model.script("door", Turn("again", repeat=True))

        said = [ask(model, prompt) for prompt in ("a lamp", "a door", "a lamp", "a door", "the lamp")]

        assert said == ["one", "again", "two", "again", "Ready."]
        assert ask(model, "a lamp", "their-key") == "theirs"
        assert model.prompts("lamp") == ["a lamp", "the lamp"]


def test_a_turn_can_act_as_its_request_arrives():
    with ScriptedModel() as model:
        logins = []
        model.script("lamp", Turn("one", when=lambda: logins.append(model.requests[-1].login)))

        ask(model, "a lamp")

        assert logins == ["a-key"]


def test_the_closing_lines_are_those_that_a_night_reads():
    read = read_closing(message := closing("Lit it.", "More oil?", blocked=True))

    assert (read.did, read.need, says_blocked(message)) == ("Lit it.", "More oil?", True)
