import pytest

from onetake.masking import mask_command, mask_json, mask_text

CREDENTIALS = [
    *("api_key", "apiKey", "API-KEY", "OPENAI_API_KEY", "hf_token", "token", "auth_token"),
    *("password", "db.passwd", "client_secret", "aws_secret_access_key", "Authorization"),
    *("x-api-key", "acme_key", "acme_token", "key", "api_key_2", "PGPASSWORD"),
    *("OPENAI_API_KEY_PROD", "api_token_backup", "auth", "pwd", "db_pass", "github_pat"),
]
SETTINGS = [
    *("eos_token", "max-token", "stop-token", "answer-key", "max_tokens", "padToken", "sort_key"),
    *("tokenizer", "keyword", "monkey", "token_limit", "api_key_file", "pass_rate"),
    *("yes-token", "model-key", "token_id", "password_prompt"),
]


@pytest.mark.parametrize("name", CREDENTIALS)
def test_a_credential_is_masked_however_it_is_given(name):
    assert mask_json({"a": [{name: "Hunter2"}]}) == {"a": [{name: "***"}]}
    assert mask_command(["x", f"--{name}", "Hunter2", "y"]) == ["x", f"--{name}", "***", "y"]
    assert mask_command([f"--{name}=Hunter 2"]) == [f"--{name}=***"]
    assert mask_text(f"model=m,{name}=Hunter2,top_p=1") == f"model=m,{name}=***,top_p=1"
    assert mask_text(f"run --{name} 'Hunter 2' -v") == f"run --{name} *** -v"
    assert mask_text(f'{{"{name}": "Hunter2", "n": 1}}') == f'{{"{name}": "***", "n": 1}}'


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_is_never_masked(name):
    config = {name: "Value-12345", "argv": [f"--{name}", "Value-12345", f"a=b,{name}=Value-12345"]}
    assert mask_json(config) == config


@pytest.mark.parametrize(
    "config",
    [
        {"use_auth_token": True, "api_key": None, "token": ""},
        {"token": 5, "good_token": "True", "s3_key": "runs/v1.jsonl", "argv": ["-u", "1000:1000"]},
        {"wait_token": "<|wait|>", "budget_token": 500, "key": "question", "join_key": "task_id"},
        {"prompt": "The secret: a key. Bearer of news, task-list-for-the-whole-of-this-week"},
    ],
)
def test_a_value_that_cannot_be_a_credential_is_kept(config):
    assert mask_json(config) == config


@pytest.mark.parametrize(
    "value",
    [
        ["curl", "-H", "Authorization: Bearer hunter2"],
        {"header": "Bearer hunter2abc"},
        {"url": "https://me:hunter2@example.invalid/?key=hunter2&n=1"},
        {"api_keys": ["hunter2", "hunter2"], "credentials": {"user": "hunter2"}},
        {"keys": {"together": "hunter2"}, "tokens": ["hunter2"], "auth": ["me", "hunter2"]},
        {"headers": [["x-api-key", "hunter2"]], "env": [{"name": "API_KEY", "value": "hunter2"}]},
        ["https://hunter2abcdef@example.invalid", "-u", "me:hunter2", "api_key: hunter2"],
        {"judge": "sk-proj-hunter2AB34567890123456789"},
        ["--model_args", "api_key=hunter2,model=m"],
    ],
)
def test_a_credential_is_found_by_its_form_and_masking_twice_changes_nothing(value):
    assert "hunter2" not in str(masked := mask_json(value))
    assert mask_json(masked) == masked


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
    masked = mask_command([f"gen={text}".replace("KEY", "Jj81kqPw93")])
    assert masked == mask_command(masked) == [f"gen={text}".replace("KEY", "***")]
