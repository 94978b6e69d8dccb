import gzip
import json
import os
from urllib.parse import quote

import pytest

from onetake.masking import mask_command, mask_config, mask_data, mask_text, stands_for
from tests.support.credentials import PROVIDERS, drawn, hex_key
from tests.support.processes import sample

CERTAIN = [
    *("api_key", "apiKey", "API-KEY", "OPENAI_API_KEY", "hf_token", "auth_token", "db.passwd"),
    *("client_secret", "aws_secret_access_key", "Authorization", "x-api-key", "api_key_2"),
    *("PGPASSWORD", "Ocp-Apim-Subscription-Key"),
]
LIKELY = ["password", "token", "secret", "auth", "pwd", "db_pass"]
POSSIBLE = ["acme_token", "OPENAI_API_KEY_PROD", "api_token_backup"]
IN_SETTINGS_ONLY = ["acme_key", "key", "github_pat"]
SETTINGS = [
    *("eos_token", "max-token", "stop-token", "answer-key", "max_tokens", "padToken", "sort_key"),
    *("tokenizer", "keyword", "monkey", "token_limit", "api_key_file", "pass_rate", "key"),
    *("yes-token", "model-key", "token_id", "password_prompt", "dataset_key", "session_key"),
]


@pytest.mark.parametrize("name", CERTAIN + LIKELY + POSSIBLE + IN_SETTINGS_ONLY)
def test_a_credential_in_settings_is_masked_however_it_is_given(name):
    def key(way):
        return "Hunter2" if name in CERTAIN + LIKELY else drawn(f"{name}{way}")

    assert mask_config({"a": [{name: key(1)}]}) == {"a": [{name: "***"}]}
    assert mask_command(["x", f"--{name}", key(2), "y"]) == ["x", f"--{name}", "***", "y"]
    assert mask_command([f"--{name}={key(3)}"]) == [f"--{name}=***"]
    assert mask_text(f"model=m,{name}={key(4)},top_p=1") == f"model=m,{name}=***,top_p=1"
    assert mask_text(f"run --{name} {key(5)} -v") == f"run --{name} *** -v"
    assert mask_text(f'{{"{name}": "{key(6)}", "n": 1}}') == f'{{"{name}": "***", "n": 1}}'


def test_a_password_is_masked_in_settings_whatever_it_looks_like():
    assert mask_config({"password": "word", "api_key": 1234}) == {
        "password": "***",
        "api_key": "***",
    }
    assert mask_command(["--password=two words"]) == ["--password=***"]
    assert mask_text("run --password 'two words' -v") == "run --password *** -v"


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize(
    "value", ["Value-12345", "gpt-4o-mini-2024-07-18", "<|reserved_special_token_0|>", "gsm8k"]
)
def test_a_setting_is_never_masked(name, value):
    config = {name: value, "argv": [f"--{name}", value, f"a=b,{name}={value}"]}
    assert mask_config(config) == config


@pytest.mark.parametrize(
    "config",
    [
        {"use_auth_token": True, "api_key": None, "token": "", "args": "api_key=None"},
        {"token": 5, "good_token": "True", "argv": ["-u", "1000:1000"]},
        {"wait_token": "<|wait|>", "budget_token": 500, "key": "question", "join_key": "task_id"},
        {"prompt": "The secret: a key. Bearer of news, task-list-for-the-whole-of-this-week"},
        {"prompt": "The API key is lost. Authorization: ask first.\nCookie: chocolate chip"},
        {"prompt": "Use sorted(rows, key=itemgetter(1)), and connect(password=password)."},
        {"secret": "crane", "token": "the", "stop": ["password", "end"]},
        {"auth": {"region": "us-east-1"}, "s3_key": f"runs/{hex_key('run')}/all.jsonl"},
        {"cache_key": hex_key("cache"), "revision": hex_key("revision")},
    ],
)
def test_a_value_that_cannot_be_a_credential_is_kept(config):
    assert mask_config(config) == config


@pytest.mark.parametrize(
    "value",
    [
        ["curl", "-H", "Authorization: Bearer hunter2"],
        {"header": "Bearer hunter2abc"},
        {"url": "https://me:hunter2@example.invalid/?token=hunter2&n=1"},
        {"api_keys": ["hunter2", "hunter2"], "credentials": {"user": "hunter2"}},
        {"keys": {"together": f"hunter2{drawn(1)}"}, "auth": ["me", "hunter2"]},
        {"headers": [["x-api-key", "hunter2"]], "env": [{"name": "API_KEY", "value": "hunter2"}]},
        [f"https://hunter2{drawn(2)}@example.invalid", "-u", "me:hunter2", "api_key: hunter2"],
        {"judge": "sk" + "-proj-hunter2" + drawn(3)},
        ["--model_args", "api_key=hunter2,model=m"],
        {"url": f"https://example.invalid/hunter2{drawn(4)}/", "api_key": f"hunter2{drawn(4)}"},
    ],
)
def test_a_credential_is_found_by_its_form_and_masking_twice_changes_nothing(value):
    assert "hunter2" not in str(masked := mask_config(value))
    assert mask_config(masked) == masked


def test_a_setting_that_follows_a_credential_in_one_word_stays():
    assert mask_command(["api_key=k-1,temperature=0"]) == ["api_key=***,temperature=0"]


@pytest.mark.parametrize(
    "text",
    [
        '{"api_key":"KEY","temperature":0}',
        "{'api_key':'KEY','temperature':0}",
        '{"args":"api_key=KEY","temperature":0}',
        r'{"args":"{\"api_key\":\"KEY\"}","temperature":0}',
    ],
)
def test_compact_json_loses_only_its_credential(text):
    masked = mask_command([f"gen={text}".replace("KEY", "Jj81kq")])
    assert masked == mask_command(masked) == [f"gen={text}".replace("KEY", "***")]


@pytest.mark.parametrize("name", ["password", "Password", "token", "secret", "SECRET_KEY"])
def test_what_a_puzzle_may_ask_for_is_masked_only_beside_other_fields_or_in_a_url(name):
    key = hex_key("puzzle")
    texts = [f"{name}: {key}", json.dumps({name: key}), f'{name} = "{key}"']
    answers = [*texts, {name: key}, {"cost": 1, "reply": {name: key}}]
    assert [mask_data(answer, is_answer=True) for answer in answers] == answers
    for stored in ({name: key, "timeout": 5}, f"GET /v1?{name}={key}"):
        assert json.dumps(mask_data(stored, is_answer=True)) == json.dumps(stored).replace(
            key, "***"
        )


def test_what_is_left_of_a_base64_key_that_was_cut_short_is_masked(monkeypatch):
    monkeypatch.setenv("GATEWAY_TOKEN", key := drawn("cut", 24) + "+/" + drawn("end", 6) + "==")
    assert mask_data(f"input_value='{key[:4]}...{key[12:]}'") == f"input_value='{key[:4]}...***'"


@pytest.mark.parametrize("name", CERTAIN + LIKELY + POSSIBLE)
@pytest.mark.parametrize(
    "text",
    [
        "NAME=KEY",
        "Client(NAME='KEY', timeout=5)",
        'NAME = "KEY"\n',
        "headers={'NAME': 'KEY'}",
        "{b'NAME': b'KEY'}",
        r'{"body": "{\"NAME\": \"KEY\"}"}',
        "NAME: Bearer KEY\r\n",
        'os.environ["NAME"] = "KEY"',
        "GET https://example.invalid/v1?NAME=KEY&alt=json",
        "tool --NAME KEY -v",
    ],
)
def test_a_key_under_a_credentials_name_is_masked_in_data(name, text):
    text = text.replace("KEY", "VALUE").replace("NAME", name)
    for key in (hex_key("named"), drawn("named", 40) + "+/a="):
        assert mask_data(text.replace("VALUE", key)) == text.replace("VALUE", "***")
        assert mask_data({"a": [{name: key}], "n": 1}) == {"a": [{name: "***"}], "n": 1}


@pytest.mark.parametrize("key", PROVIDERS)
@pytest.mark.parametrize("text", ["{}", "Wrong key: {}.", "'a\\n{}'", "a%20{}", "密钥{}无效"])
def test_a_providers_key_is_masked_wherever_it_stands(key, text):
    assert mask_data([text.format(key)]) == [text.format("***")]


@pytest.mark.parametrize(
    "value",
    [
        {"host": "db", "password": "XX"},
        {"headers": [["x-api-key", "XX"]]},
        {"argv": ["tool", "--api-key", "XX"]},
        {"env": [{"name": "API_KEY", "value": "XX"}]},
        {"api_keys": {"vendor": "XX"}},
        {"exception_message": "Incorrect API key provided: XX. Check it"},
        {"error": "could not reach postgresql://me:XX@db/results"},
        {"llm_config": {"api_key": "XX"}, "message": "401: XX is wrong", "usage": {"XX": 1}},
    ],
)
def test_a_credential_in_data_is_all_that_is_masked(value):
    def with_key(key):
        return json.loads(json.dumps(value).replace("XX", key))

    assert mask_data(with_key("hunter2again2")) == with_key("***")
    assert (
        mask_data("hunter2again2 is another item's answer")
        == "hunter2again2 is another item's answer"
    )


@pytest.mark.parametrize(
    "name", ["AZURE_OPENAI_API_KEY", "HF_TOKEN", "ACME_KEY", "SLACK_BOT_TOKEN", "PGPASSWORD"]
)
def test_the_value_of_a_credential_variable_is_masked_though_it_is_set_late(name, monkeypatch):
    key = hex_key(name) + "+/"
    assert mask_data(key) == key
    monkeypatch.setenv(name, key)
    said = [f"bad{key}!", f"?k={quote(key, safe='')}", f"'{key[:12]}...{key[-14:-2]}' == 1"]
    assert mask_data(said)[:2] == ["bad***!", "?k=***"]
    assert mask_data(said)[2].startswith("'***...")
    assert mask_config({"judge": key}) == {"judge": "***"}
    monkeypatch.delenv(name)
    assert mask_data(key) == "***"


def test_each_key_of_a_list_and_the_password_of_a_url_are_known(monkeypatch):
    one, two, three = (hex_key(f"listed {n}") for n in range(3))
    monkeypatch.setenv("ACME_API_KEYS", f"{one},{two}")
    monkeypatch.setenv("DATABASE_URL", f"postgresql://me:{three}@db/results")
    assert mask_data(f"{one} {two} {three}") == "*** *** ***"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("POSTGRES_PASSWORD", word) for word in ("postgres", "password123", "12345678")),
        *(("OPENAI_API_KEY", word) for word in ("EMPTY", "not-needed", "$AZURE_OPENAI_API_KEY")),
        ("MODEL_KEY", "meta-llama/Llama-3.1-8B-Instruct"),
        ("MAX_TOKENS", "4096"),
        ("GITHUB_SHA", hex_key("commit")),
        ("PWD", "/home/me/run-2024"),
        ("GOOGLE_APPLICATION_CREDENTIALS", os.__file__),
    ],
)
def test_a_variable_that_holds_no_key_hides_nothing(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    assert mask_data(f"it is {value}") == f"it is {value}"


INNOCENT = [
    *("sorted(rows, key=itemgetter(1))", "connect(user=user, password=password)", "max_tokens=512"),
    *("pip install sk-learn", "sk-learn-is-a-library-for-machine-learning-in-python", "sk-..."),
    *("hf_hub_download(repo_id=name, token=hf_token)", "sk-1234567890abcdef", "ghp_xxxx"),
    *('api_key = os.environ["OPENAI_API_KEY"]', 'api_key="your-api-key-here"', "api_key=args.key2"),
    *("secret_key = base64.urlsafe_b64encode(raw)", "private_key = Ed25519PrivateKey.generate()"),
    *('{"Authorization": f"Bearer {token}"}', "Authorization: Bearer <token>", "Bearer of news"),
    *("postgresql://user:password@localhost/db", "https://me:${PASS_2}@host", "git@host:a/b.git"),
    *("The password is hunter2.", "password: hxbxxyzz", 'password = "password123"', "token: 12"),
    *("AKIA" + "IOSFODNN7EXAMPLE", f"task-{hex_key('task')}", f"commit {hex_key('commit')}"),
    *(f"key = '{hex_key('aes')}'", "-----\n***bold***", "\ud800 \0 ..."),
    *({"key": "C major"}, {"token": "the"}, {"max_tokens": 512}, {"tokens": ["a1", "b2"]}),
    *({"password": word} for word in ("swordfish", "f77a0e6e", "Tr0ub4dor&3", "open sesame")),
    *(
        {"secret": 42},
        {"secret": "flag{n0t_a_k3y}"},
        {"secret_key": "LEMON"},
        {"private_key": 2753},
    ),
    *({"cookie": "chocolate chip"}, {"credentials": "PhD, MD"}, {"authorization": "approved"}),
    *({"key": hex_key("aes")}, {"row_key": hex_key("row")}, {"next_page_token": drawn("page")}),
    *({"api_key": None}, {"api_key": ""}, {"pass": True}, {"api_key_id": hex_key("id")}),
    {"logprobs": [{"token": " key", "logprob": -0.1}, {"token": "internationalization"}]},
]


@pytest.mark.parametrize("answer", INNOCENT, ids=ascii)
def test_an_answer_that_holds_no_credential_stays_as_it_is(answer):
    for value in (answer, {"answer": answer}, json.dumps(answer)):
        assert mask_data(value) == value


def test_humaneval_stays_as_it_is():
    with gzip.open(sample("HumanEval.jsonl.gz")) as file:
        rows = list(map(json.loads, file))
    assert len(rows) == 164
    assert mask_data(rows) == rows


def test_what_stands_in_the_item_is_left():
    own, other = PROVIDERS[:2]
    answer = {"api_key": own, "found": f"{own} and {other}", "authorization": f"Bearer {own}"}
    masked = mask_data(answer, lambda: f"Find the key in: client({own})")
    assert masked == answer | {"found": f"{own} and ***"}


@pytest.mark.parametrize(
    "unit",
    ["a", "key=", "api_key=", "token: ", "://", "://a:", "sk-", "\\", " ", '"key":"', "1a", "a..."],
)
def test_a_long_run_of_one_thing_is_masked_in_linear_time(unit):
    """In quadratic time this would meet the suite's timeout."""
    text = "token=" + unit * (2**19 // len(unit))
    assert mask_data({"token": f"{text} {PROVIDERS[0]}"})["token"].endswith("***")
    assert mask_text(f"{text} {PROVIDERS[0]}").endswith("***")


def test_many_keys_in_one_text_are_masked_in_linear_time():
    text = " ".join(f"api_key=a1b2c3d4e5{n:010}" for n in range(50_000))
    assert mask_data(text) == " ".join(["api_key=***"] * 50_000)


@pytest.mark.parametrize(
    ("stored", "given", "same"),
    [
        ({"eos_token": "***"}, {"eos_token": "<eos>"}, True),
        ({"max_token": "***"}, {"max_token": 5}, True),
        (["key=***"], ["key=C major"], True),
        ("sorted(a, key=*** first", "sorted(a, key=itemgetter(1)) first", True),
        ("--key *** -v", "--key 'a -b' -v", True),
        ({"eos_token": "***", "n": 1}, {"eos_token": "<eos>", "n": 2}, False),
        ({"eos_token": "***"}, {"eos_token": "<eos>", "n": 2}, False),
        ({"eos_token": "<eos>"}, {"eos_token": "***"}, False),
        ("api_key=***", "api_key=***,temperature=1", False),
        ("run --api-key ***", "run --api-key *** other.txt", False),
        ("run --key ***", "run --key a --fast", False),
        ("Be ***brief***.", "Be long and not brief at all.", False),
        ("One\n***\nTwo", "One\n---\nTwo", False),
        ({"n": 1}, {"n": True}, False),
    ],
)
def test_a_mask_stands_for_one_value(stored, given, same):
    assert stands_for(stored, given) is same
